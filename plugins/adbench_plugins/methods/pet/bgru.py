"""CNN+BGRU (Liu, Cheng and Yan 2018): a 2D network per group of slices, and GRUs across groups."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import adbench
from adbench_plugins.methods.pet import costs, gpu, layers
from adbench_plugins.methods.pet.base import NetworkMethod, Shape
from adbench_plugins.methods.pet.layers import SPACE
from adbench_plugins.methods.pet.training import (
    Arrays,
    Network,
    Trainer,
    arrays_of,
    held_out,
    seeded,
    tensors_of,
)

WIDTHS = (1, 2, 2, 4, 4)  # each layer's channels, in multiples of the first's
FEATURES = 128
UNITS = 64
CACHED_VALUES = 1_500_000  # a CPU takes a few slices at a time, whose maps stay in its cache
COMPILED_VALUES = 5_000_000  # in a group's largest map; above this, compiling pays on a GPU


@dataclass(frozen=True)
class CnnBgru(NetworkMethod):
    epochs: PositiveInt = 30  # of the slice networks
    patience: NonNegativeInt = 2000
    optimiser: Literal["sgd", "adam"] = "adam"
    learning_rate: PositiveFloat = 1e-3
    gru_epochs: PositiveInt = 30
    filters: PositiveInt = 16  # channels of the first layer; the others scale with it
    group_size: NonNegativeInt = 0  # slices; 0 is 15, or 7 on a small grid
    group_step: NonNegativeInt = 0  # slices between groups' starts; 0 is 9, or 4 on a small grid

    about = adbench.About(
        "Slice networks joined by bidirectional GRUs in three views (layer sizes approximate)",
        "Liu, Cheng and Yan 2018, doi:10.3389/fninf.2018.00035",
        twin=False,
        inputs="volume",
        validation=True,
        gpu="whole",
        extras=("maps",),
    )

    def network(self, grid: Shape, n_classes: int) -> BgruNetwork:
        return BgruNetwork(self.groups(grid), n_classes, self)

    def fit(self, train: adbench.Train) -> adbench.Predictor:
        return self.trained(train, train.stage(learn_views, self))

    def groups(self, grid: Shape) -> list[list[slice]]:
        """For each axis, the overlapping runs of slices, centred on it."""
        size, step = (15, 9) if min(grid) >= 60 else (7, 4)
        size, step = min(self.group_size or size, *grid), self.group_step or step
        starts = [range((length - size) % step // 2, length - size + 1, step) for length in grid]
        return [[slice(start, start + size) for start in axis] for axis in starts]

    def cost(self, shape: Shape, device: str) -> float:
        """The GRUs see only short vectors, and cost little beside the slice networks."""
        widths = [1, *(self.filters * multiple for multiple in WIDTHS)]
        convolutions = []
        for side, runs in zip(shape[1:], self.groups(shape[1:]), strict=True):
            pixels = math.prod(shape[1:]) / side * (runs[0].stop - runs[0].start)
            each = [(pixels / 4 ** (i // 2), 9 * widths[i], widths[i + 1]) for i in range(5)]
            convolutions += each * len(runs)
        return costs.seconds(shape[0] * self.epochs, device, convolutions)


def learn_slices(train: adbench.Train, checkpoint: adbench.Checkpoint, settings: CnnBgru) -> Arrays:
    with seeded(train.device, train.seed):
        network = settings.network(train.x.grid, train.n_classes)
    return Trainer(network.cnns, settings, train.device).fit(train, checkpoint)


def learn_views(train: adbench.Train, checkpoint: adbench.Checkpoint, settings: CnnBgru) -> Arrays:
    """The whole network's weights. The slice networks are frozen, so each scan passes them once."""
    with seeded(train.device, train.seed):
        network = settings.network(train.x.grid, train.n_classes)
    network.cnns.load_state_dict(tensors_of(train.stage(learn_slices, settings)))
    encoder = Trainer(network.cnns, settings, train.device)

    def encoded(part: adbench.Train) -> adbench.Train:
        features, held = encoder.apply(part.x, "features").numpy(), held_out(part)
        return replace(part, x=features, validation=held and encoded(held))

    train = encoded(train)
    network.views.standardise_to(torch.tensor(train.x))
    schedule = replace(settings, epochs=settings.gru_epochs, mixed_precision=False)
    Trainer(network.views, schedule, train.device).fit(train, checkpoint)
    return arrays_of(network.state_dict())


class SliceCnn(nn.Module):
    def __init__(self, n_classes: int, settings: CnnBgru) -> None:
        super().__init__()
        widths = [settings.filters * multiple for multiple in WIDTHS]
        sizes = zip([1, *widths], widths, strict=False)
        self.convs = nn.ModuleList(nn.Conv2d(*size, 3, padding=1) for size in sizes)
        self.batch_size = settings.batch_size
        self.largest = widths[1]  # values per pixel, in the last map before a pool
        self.dense = nn.Linear(widths[-1] * 4 * 4, FEATURES)
        self.head = nn.Sequential(nn.Dropout(0.5), nn.Linear(FEATURES, n_classes))
        # He's scale: with no normalisation, torch's default lets the signal fade layer by layer.
        for layer in (*self.convs, self.dense):
            nn.init.kaiming_normal_(layer.get_parameter("weight"), nonlinearity="relu")
            nn.init.zeros_(layer.get_parameter("bias"))

    def forward(self, slices: Tensor) -> tuple[Tensor, Tensor]:
        """Each slice's features and logits, from (scan, slice, height, width)."""
        maps = slices.flatten(0, 1)[..., None].contiguous().movedim(-1, 1)
        values = self.largest * maps.numel()
        runs = maps.chunk(math.ceil(values / CACHED_VALUES)) if maps.is_cpu else [maps]
        convolve: gpu.Function = SliceCnn._convolved
        # Each shape is compiled anew, so an epoch's short last batch is left out.
        full = self.training and len(slices) == self.batch_size
        if maps.is_cuda and full and values > COMPILED_VALUES:
            convolve = gpu.compiled(convolve)
        features = self.dense(torch.cat([convolve(self, run) for run in runs]))
        features = features.relu().unflatten(0, slices.shape[:2])
        return features, self.head(features)

    def _convolved(self, maps: Tensor) -> Tensor:
        for layer, conv in enumerate(self.convs, 1):
            maps = conv(maps)
            if layer in (2, 4) and min(maps.shape[2:]) > 1:
                maps = F.max_pool2d(maps, 2)  # before the ReLU, which then has less to do
            maps = maps.relu_()
        return F.adaptive_avg_pool2d(maps, 4).flatten(1)


class SliceCnns(Network):
    """Every group's network. Each slice is classified alone, against its scan's label."""

    def __init__(self, groups: list[list[slice]], n_classes: int, settings: CnnBgru) -> None:
        super().__init__()
        self.groups = [(axis, run) for axis, runs in enumerate(groups, 1) for run in runs]
        self.cnns = nn.ModuleList(SliceCnn(n_classes, settings) for _ in self.groups)

    def _each(self, scans: Tensor) -> list[tuple[Tensor, Tensor]]:
        centred = scans - scans.mean(SPACE, keepdim=True)
        scans = centred / centred.square().mean(SPACE, keepdim=True).sqrt().clamp_min(1e-12)
        return [
            cnn(scans.movedim(axis, 1)[:, run])
            for cnn, (axis, run) in zip(self.cnns, self.groups, strict=True)
        ]

    def features(self, scans: Tensor) -> Tensor:
        """(scan, group, feature): the mean over each group's slices."""
        return torch.stack([features for features, _ in self._each(scans)], 1).float().mean(2)

    def forward(self, scans: Tensor) -> Tensor:
        return torch.cat([logits for _, logits in self._each(scans)], 1).mT


class ViewGru(nn.Module):
    """The GRU over one axis's groups of slices: the sagittal, coronal or axial view."""

    def __init__(self, groups: int, n_classes: int) -> None:
        super().__init__()
        self.gru = nn.GRU(FEATURES, UNITS, num_layers=2, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(
            nn.Flatten(), nn.Linear(groups * 2 * UNITS, 64), nn.ReLU(), nn.Linear(64, n_classes)
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.head(self.gru(features)[0])


class Views(Network):
    """From the groups' features to logits as (scan, class, view)."""

    centre: Tensor
    spread: Tensor

    def __init__(self, groups: list[list[slice]], n_classes: int) -> None:
        super().__init__()
        self.lengths = [len(runs) for runs in groups]
        self.views = nn.ModuleList(ViewGru(length, n_classes) for length in self.lengths)
        self.register_buffer("centre", torch.zeros(sum(self.lengths), FEATURES))
        self.register_buffer("spread", torch.ones(sum(self.lengths), 1))

    def train(self, mode: bool = True) -> Self:
        """cuDNN differentiates a GRU only in training mode. With no dropout, the modes agree."""
        return super().train(True)

    def standardise_to(self, features: Tensor) -> None:
        """Scans' features share far more than they differ, and the GRUs need the differences."""
        self.centre = features.mean(0)
        self.spread = features.var(0, correction=0).mean(1, keepdim=True).sqrt().clamp_min(1e-6)

    def forward(self, features: Tensor) -> Tensor:
        features = (features - self.centre) / self.spread
        each = zip(self.views, features.split(self.lengths, 1), strict=True)
        return torch.stack([view(groups) for view, groups in each], -1)


class BgruNetwork(Network):
    def __init__(self, groups: list[list[slice]], n_classes: int, settings: CnnBgru) -> None:
        super().__init__()
        self.cnns, self.views = SliceCnns(groups, n_classes, settings), Views(groups, n_classes)

    def forward(self, scans: Tensor) -> Tensor:
        features = self.cnns.features(scans)
        with layers.full_precision(features):
            return self.views(features)
