"""The 3DCNN of Huang, Sun and Guo (2021), with channel attention."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

import adbench
from adbench_plugins.methods.pet import costs, layers
from adbench_plugins.methods.pet.base import NetworkMethod, Shape, about_scans
from adbench_plugins.methods.pet.layers import SPACE
from adbench_plugins.methods.pet.training import Arrays, Fraction, Network, Trainer

WIDTHS = (1, 2, 2, 4, 4, 8)  # each layer's channels, in multiples of the first's
REDUCTION = 16  # of the attention's hidden layer


@dataclass(frozen=True)
class Cnn(NetworkMethod):
    patience: NonNegativeInt = 1000
    accumulate: PositiveInt = 4
    weight_decay: NonNegativeFloat = 1e-4
    label_smoothing: Fraction = 0.1
    width: PositiveInt = 32  # channels of the first layer; the others scale with it
    attention: bool = True
    norm: Literal["instance", "batch"] = "instance"
    dropout: Fraction = 0.5

    about = about_scans(
        "3D convolutional network with channel attention",
        "Huang, Sun and Guo 2021, doi:10.1155/2021/9121770",
        shares="3dcnn",
        gpu="whole",
    )

    def network(self, grid: Shape, n_classes: int) -> Cnn3d:
        return Cnn3d(n_classes, self)

    def fit(self, train: adbench.Train) -> adbench.Predictor:
        train = train.only(range(train.n_classes))  # drops the pool, so the SVMs share this stage
        return self.trained(train, train.stage(learn, self))

    def cost(self, shape: Shape, device: str) -> float:
        voxels = math.prod(shape[1:])
        channels = [self.width * multiple for multiple in WIDTHS]
        if self.norm == "instance":
            channels[0] = 2  # the scan's positive and negative parts
        convolutions = [(voxels / 8**i, 27 * channels[i], channels[i + 1]) for i in range(5)]
        return costs.seconds(shape[0] * self.epochs, device, convolutions)


def learn(train: adbench.Train, checkpoint: adbench.Checkpoint, settings: Cnn) -> Arrays:
    return Trainer(settings.untrained(train), settings, train.device).fit(train, checkpoint)


class Attention(nn.Sequential):
    """Channel weights σ(M(avg F) + M(max F)), with one perceptron M."""

    def __init__(self, channels: int) -> None:
        hidden = max(1, channels // REDUCTION)
        super().__init__(
            nn.Linear(channels, hidden, bias=False),
            nn.ReLU(),
            nn.Linear(hidden, channels, bias=False),
        )

    def weights(self, average: Tensor, peak: Tensor) -> Tensor:
        with layers.full_precision(average):  # scans' averages differ by only about 1%
            return self(torch.stack([average, peak])).sum(0).sigmoid()


class Block(nn.Module):
    """Convolution, normalisation, ReLU, attention if asked, then pooling or the global average."""

    def __init__(self, inputs: int, outputs: int, norm: str, attention: bool, last: bool) -> None:
        super().__init__()
        self.conv = nn.Conv3d(inputs, outputs, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm3d(outputs, affine=False) if norm == "batch" else None
        self.attention = Attention(outputs) if attention else None
        self.last = last

    def forward(self, maps: Tensor) -> Tensor:
        return self.activate(layers.convolve(maps, self.conv))

    def activate(self, maps: Tensor) -> Tensor:
        """All that follows the convolution. Positive factors are applied after the pooling."""
        if self.norm:
            active = self.norm(maps.movedim(-1, 1)).movedim(1, -1).relu()
            scale = torch.ones((1,) * 5, device=maps.device)
        elif self.attention or self.last:
            shift, scale = layers.moments(maps)
            active = (maps - shift).relu_()
        else:
            return layers.normalise_pooled(maps, _pool(maps))

        dtype = torch.promote_types(active.dtype, scale.dtype)
        average = active.mean(SPACE, keepdim=True, dtype=dtype)
        pooled = active if self.last else _pool(active)
        if self.attention:
            cropped = any(length % 2 for length in active.shape[1:4])
            peak = (active if cropped else pooled).amax(SPACE, keepdim=True)
            scale = scale * self.attention.weights(average * scale, peak * scale)
        return (average if self.last else pooled) * scale


def _pool(maps: Tensor) -> Tensor:
    """Small maps are kept whole: normalising a single voxel would erase it."""
    return layers.max_pool(maps) if min(maps.shape[1:4]) >= 4 else maps


class Cnn3d(Network):
    def __init__(self, n_classes: int, settings: Cnn) -> None:
        super().__init__()
        widths = [settings.width * multiple for multiple in WIDTHS]
        self.pointwise = nn.Conv3d(1, widths[0], 1, bias=False)
        self.norm = nn.BatchNorm3d(widths[0], affine=False) if settings.norm == "batch" else None
        self.second, *others = (
            Block(*pair, settings.norm, settings.attention and layer > 2, layer == len(widths))
            for layer, pair in enumerate(pairwise(widths), 2)
        )
        self.others = nn.Sequential(*others)
        self.head = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(widths[-1], n_classes))

    def features(self, scans: Tensor) -> Tensor:
        if self.norm:
            maps = self.norm(layers.convolve(scans[..., None], self.pointwise).movedim(-1, 1))
            maps = maps.relu().contiguous(memory_format=torch.channels_last_3d)
            maps = self.second(maps.movedim(1, -1))
        else:
            parts, gains = layers.signed_parts(scans, self.pointwise)
            runs = layers.convolve_parts(parts, gains, self.second.conv)
            maps = torch.cat([self.second.activate(run) for run in runs])
        return self.others(maps).flatten(1)

    def forward(self, scans: Tensor) -> Tensor:
        features = self.features(scans)
        with layers.full_precision(scans):
            return self.head(features)
