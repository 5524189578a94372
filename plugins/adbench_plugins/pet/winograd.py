"""Winograd's convolution along the first axis, which halves the arithmetic of a wide 3D layer.

A tile of four output planes under a kernel k planes deep takes k + 3 two-dimensional convolutions
in place of 4k. Both are evaluated at that many points, as polynomials, and multiplied there.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

TILE = 4
POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)  # and infinity


def convolve(maps: Tensor, conv: nn.Conv3d) -> Tensor:
    """`conv`, without its bias, of maps that hold their channels last."""
    padding, dilation = int(conv.padding[0]), conv.dilation[0]
    matrices = _matrices(maps.shape[1], conv.kernel_size[0], padding, dilation)
    spread, evaluate, gather = (torch.tensor(matrix, dtype=maps.dtype) for matrix in matrices)
    tiles = (spread @ maps.flatten(2)).view(len(maps), len(evaluate), -1, *maps.shape[2:])
    kernels = torch.tensordot(evaluate, conv.weight.permute(2, 0, 3, 4, 1), 1).movedim(-1, 2)
    products = []
    for planes, kernel in zip(tiles.unbind(1), kernels, strict=True):
        product = F.conv2d(planes.flatten(0, 1).movedim(-1, 1), kernel, None, 1, padding, dilation)
        products.append(product.movedim(1, -1).unflatten(0, planes.shape[:2]))
    joined = torch.cat(products, 1)
    return (gather @ joined.flatten(2)).unflatten(2, joined.shape[2:])


@cache
def _matrices(length: int, depth: int, padding: int, dilation: int) -> tuple[np.ndarray, ...]:
    """From input planes to (point, tile), from kernel planes to points, and back to outputs."""
    n = TILE + depth - 1

    def powers(terms: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS[: n - 1], terms, increasing=True), np.eye(terms)[-1]])

    outputs = length + 2 * padding - dilation * (depth - 1)
    starts = np.array([start for start in range(outputs) if start // dilation % TILE == 0])
    places = starts[:, None, None] + dilation * np.arange(n)[:, None]
    reads, writes = places - padding == np.arange(length), places[:, :TILE] == np.arange(outputs)
    spread = np.einsum("jp,tjx->ptx", np.linalg.inv(powers(n)), reads)
    gather = np.einsum("pj,tjx->xpt", powers(TILE), writes)
    return spread.reshape(-1, length), powers(depth), gather.reshape(outputs, -1)
