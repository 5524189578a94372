"""ADCNN (Liu, Yadav, Fernandez-Granda and Razavian 2020): wide, shallow, and able to use age."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import adbench
from adbench_plugins.methods.pet import costs, layers
from adbench_plugins.methods.pet.base import NetworkMethod, Shape, about_scans
from adbench_plugins.methods.pet.layers import SPACE
from adbench_plugins.methods.pet.training import Arrays, Fraction, Network, Trainer

# The shortest sides that leave two voxels for the last normalisation.
PUBLISHED_SIDE = 71  # with the published padding
SHORTEST_SIDE = 31  # with size-preserving padding; smaller scans are padded with zeros


@dataclass(frozen=True)
class Adcnn(NetworkMethod):
    epochs: PositiveInt = 200
    momentum: Fraction = 0.0
    widening: PositiveInt = 8
    age: bool = False
    blur: NonNegativeFloat = 1.0  # the largest σ of the random blur, in voxels
    shift: NonNegativeInt = 4  # the largest random shift, in voxels

    @property
    def about(self) -> adbench.About:
        return about_scans(
            "Wide, shallow 3D network made for MRI (more padding under 71 voxels a side)",
            "Liu, Yadav, Fernandez-Granda and Razavian 2020, PMLR 116:184",
            requires=("age",) if self.age else (),
            gpu="whole",
        )

    def network(self, grid: Shape, n_classes: int) -> AdcnnNetwork:
        return AdcnnNetwork(grid, n_classes, self)

    def fit(self, train: adbench.Train) -> adbench.Predictor:
        return self.trained(train, train.stage(learn, self))

    def cost(self, shape: Shape, device: str) -> float:
        voxels, f = math.prod(shape[1:]), self.widening
        third = max(voxels / 210, 800)  # the third layer's voxels; small grids are padded more
        if device == "cpu" and f >= 4:
            third = 1000  # the equivalent number under Winograd's algorithm
        convolutions = [
            (voxels, 27, 2),  # stands for the augmentation and the first pool
            (voxels / 10, 54, 32 * f),
            (third, 125 * 32 * f, 64 * f),
            (30, 27 * 64 * f, 64 * f),
        ]
        return costs.seconds(shape[0] * self.epochs, device, convolutions)


def learn(train: adbench.Train, checkpoint: adbench.Checkpoint, settings: Adcnn) -> Arrays:
    network = settings.untrained(train)
    if settings.age:
        ages = np.asarray(train.x.covariates["age"], float)
        known = ages[~np.isnan(ages)]
        network.get_buffer("age.typical").fill_(known.mean() if len(known) else 0)
    return Trainer(network, settings, train.device).fit(train, checkpoint)


class AgeEncoder(nn.Sequential):
    """Age in half-years as sines and cosines, mapped to the size of the image features."""

    typical: Tensor

    def __init__(self, typical: float = 0.0) -> None:
        super().__init__(nn.Linear(512, 512), nn.LayerNorm(512), nn.Linear(512, 1024))
        self.register_buffer("typical", torch.tensor(typical))  # stands in for a missing age

    def forward(self, input: Tensor) -> Tensor:
        half_years = (2 * torch.where(input.isnan(), self.typical, input)).floor().clamp(0, 239)
        periods = 10_000 ** (torch.arange(0, 512, 2, device=input.device, dtype=input.dtype) / 512)
        angles = half_years[:, None] / periods
        return super().forward(torch.stack([angles.sin(), angles.cos()], -1).flatten(1))


class AdcnnNetwork(Network):
    def __init__(self, grid: Shape, n_classes: int, settings: Adcnn) -> None:
        super().__init__()
        self.settings, f = settings, settings.widening
        padding = (0, 2, 1) if min(grid) >= PUBLISHED_SIDE else (2, 4, 2)
        self.conv1 = nn.Conv3d(1, 4 * f, 1)
        self.conv2 = nn.Conv3d(4 * f, 32 * f, 3, padding=padding[0], dilation=2)
        self.conv3 = nn.Conv3d(32 * f, 64 * f, 5, padding=padding[1], dilation=2)
        self.conv4 = nn.Conv3d(64 * f, 64 * f, 3, padding=padding[2], dilation=2)
        voxels = math.prod(_last_side(max(side, SHORTEST_SIDE), padding) for side in grid)
        self.image = nn.Linear(64 * f * voxels, 1024)
        self.age = AgeEncoder() if settings.age else None
        self.covariates = ("age",) if settings.age else ()
        self.head = nn.Sequential(nn.Linear(1024, 512), nn.Linear(512, n_classes))
        for name, parameter in self.head.named_parameters():
            nn.init.normal_(parameter, std=0.01 if name.endswith("weight") else 0)

    def maps(self, scans: Tensor) -> Tensor:
        parts, gains = layers.signed_parts(scans, self.conv1)
        runs = layers.convolve_parts(layers.max_pool(parts, 3), gains, self.conv2)
        maps = torch.cat([layers.normalise_pooled(run, layers.max_pool(run, 3)) for run in runs])
        maps = layers.convolve(maps, self.conv3)
        maps = layers.normalise_pooled(maps, layers.max_pool(maps, 5))
        maps = layers.convolve(maps, self.conv4)
        return layers.normalise_pooled(maps, maps).movedim(-1, 1)

    def forward(self, scans: Tensor, age: Tensor | None = None) -> Tensor:
        low, high = scans.amin(SPACE, keepdim=True), scans.amax(SPACE, keepdim=True)
        scans = (scans - low) / (high - low).clamp_min(1e-12)
        short = [max(0, SHORTEST_SIDE - side) for side in reversed(scans.shape[1:])]
        scans = F.pad(scans, [width for missing in short for width in (0, missing)])
        if self.training:
            scans = augment(scans, self.settings.blur, self.settings.shift)
        maps = self.maps(scans)
        with layers.full_precision(maps):
            features = self.image(maps.flatten(1))
            if self.age:
                features = F.dropout(features + self.age(age), 0.1, self.training)
            return self.head(features)


def _last_side(side: int, padding: tuple[int, ...]) -> int:
    for pool, kernel, pad in zip((3, 3, 5), (3, 5, 3), padding, strict=True):
        side = (side - pool) // 2 + 1 + 2 * pad - 2 * (kernel - 1)
    return side


def augment(scans: Tensor, blur: float, shift: int) -> Tensor:
    """Blur and move each scan by its own random amounts, with zeros beyond its edges."""
    n, device = len(scans), scans.device
    sigma = (blur * torch.rand(n, 1, 1, device=device)).clamp_min(1e-3)
    with layers.full_precision(scans):
        for _ in SPACE:  # each pass does the last axis and moves it to the front
            places = torch.arange(scans.shape[-1], device=device, dtype=scans.dtype)
            moved = torch.randint(-shift, shift + 1, (n, 1, 1), device=device)
            total = _gaussian(places - len(places) // 2, sigma).sum(-1, keepdim=True)
            matrix = _gaussian(places[:, None] - places - moved, sigma) / total
            scans = torch.einsum("nij,nxyj->nixy", matrix, scans)
    return scans


def _gaussian(distance: Tensor, sigma: Tensor) -> Tensor:
    """A Gaussian cut off at 4σ."""
    z = (distance / sigma).abs()
    return torch.exp(-0.5 * z.square()) * (z <= 4)
