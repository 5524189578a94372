"""A stack's weights, with Adam and the moving average applied to all of them in one pass."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam

LANES = 64  # padding to whole vectors, since a scalar tail would round its splits differently


class Weights:
    """`live` and `average` are views of two flat tensors; each has the splits on its first axis."""

    def __init__(self, initial: Mapping[str, Tensor]) -> None:
        first = next(iter(initial.values()))
        sizes = [tensor.numel() for tensor in initial.values()]
        self.padding = first.new_zeros(-sum(sizes) % LANES)
        self.flat = self._joined(list(initial.values()))
        self.flat_average = self.flat.clone()
        self.moments = torch.zeros_like(self.flat), torch.zeros_like(self.flat)
        self.count = torch.zeros((), device=first.device)

        def views(flat: Tensor) -> dict[str, Tensor]:
            parts = zip(initial.items(), flat[: sum(sizes)].split(sizes), strict=True)
            return {name: part.view_as(tensor).detach() for (name, tensor), part in parts}

        self.live = {name: view.requires_grad_() for name, view in views(self.flat).items()}
        self.average = views(self.flat_average)

    def descend(self, losses: Tensor, learning_rate: float, clip: float, decay: Tensor) -> None:
        """One step on each split's loss."""
        slopes = torch.autograd.grad(losses.sum(), list(self.live.values()), materialize_grads=True)
        if clip:
            rows = [slope.reshape(len(slope), -1) for slope in slopes]
            norms = torch.stack([row.norm(dim=1) for row in rows], 1).norm(dim=1, keepdim=True)
            scale = (clip / (norms + 1e-6)).clamp(max=1)
            slopes = tuple(row * scale for row in rows)
        means, squares = self.moments
        adam(
            [self.flat], [self._joined(slopes)], [means], [squares], [], [self.count],
            lr=learning_rate, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0,
            fused=True, amsgrad=False, maximize=False,
        )  # fmt: skip
        self.flat_average.lerp_(self.flat, 1 - decay)

    def _joined(self, tensors: Sequence[Tensor]) -> Tensor:
        return torch.cat([*(tensor.flatten() for tensor in tensors), self.padding])
