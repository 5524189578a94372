"""The base class of neural methods for tables."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from adbench.contracts.method import About, Predictor, Train
from adbench.files import Arrays
from adbench.methods.neural.network import ConvNet, Perceptron
from adbench.methods.neural.stacking import train_in_stacks, train_one
from adbench.methods.neural.step import Step
from adbench.methods.neural.trainer import Fit, build_network, named_tensors


@dataclass(frozen=True)
class Neural:
    """Write `loss` for one split. The harness owns the loop, Adam, the average and the stacking."""

    about = About(
        gpu="shared",
        space={
            "steps": (50, 100, 200, 400),
            "learning_rate": (3e-4, 1e-3, 3e-3),
            "weight_decay": (0.0, 1.0, 3.0, 10.0),
            "noise": (0.1, 0.4, 0.8, 1.2),
            ("architecture", "max_columns"): (("conv", 15), ("mlp", 15), ("mlp", 60), ("mlp", 0)),
        },
    )

    steps: PositiveInt = 1000
    batch: PositiveInt = 16
    unlabelled_batch: PositiveInt = 48
    learning_rate: PositiveFloat = 1e-3
    ema: Annotated[float, Field(ge=0, lt=1)] = 0.999  # 0 predicts with the live weights
    ema_warmup: bool = True
    clip: NonNegativeFloat = 0.0  # the largest gradient norm; 0 is no limit
    noise: NonNegativeFloat = 0.1  # the weak view's standard deviation
    mixup: PositiveFloat = 0.75  # the strong view's α
    precision: Literal["float32", "bfloat16", "float64"] = "float32"
    seed_offset: NonNegativeInt = 0  # other weights and batches on the same splits
    weight_decay: NonNegativeFloat = 0.0  # decoupled from the gradient, as in AdamW
    lr_schedule: Literal["constant", "cosine"] = "constant"
    architecture: Literal["conv", "mlp"] = "conv"
    hidden_units: PositiveInt = 64  # the size of the encoder's output
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0  # between the encoder and the head
    max_columns: NonNegativeInt = 15  # how many of the strongest columns it takes; 0 is all

    def loss(self, step: Step) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define loss(self, step)")

    def network(self, n_features: int, n_classes: int) -> nn.Module:
        kind = Perceptron if self.architecture == "mlp" else ConvNet
        return kind(n_features, n_classes, hidden_units=self.hidden_units, dropout=self.dropout)

    def probabilities(self, net: Any, rows: Tensor) -> Tensor:
        """The prediction, given the final moving average."""
        return net(rows).softmax(-1)

    def initial_state(self, n_classes: int) -> dict[str, Tensor]:
        """`step.state` at the first step. Its shapes never change."""
        return {}

    def phase(self, t: int) -> Hashable:
        """`step.phase`: a plain value for the loss to branch on, with few distinct values."""
        return None

    def extra(self, kind: str, net: Any, train: Train, rows: Tensor) -> dict[str, Tensor]:
        """An extra output of one of the kinds in `about.extras`, by label."""
        raise NotImplementedError(f"{type(self).__name__} must define extra(...) for '{kind}'")

    def learning_rates(self, t: Tensor) -> Tensor:
        """The learning rate at each of these steps."""
        if self.lr_schedule == "cosine":
            return self.learning_rate * (1 + torch.cos(torch.pi * t / self.steps)) / 2
        return torch.full_like(t, self.learning_rate)

    def decay(self, t: Tensor) -> Tensor:
        """The moving average's decay at each of these steps."""
        if self.ema_warmup:
            return ((1 + t) / (10 + t)).clamp(max=self.ema)
        return torch.full_like(t, self.ema)

    def cost(self, shape: tuple[int, ...], device: str) -> float:
        """Seconds, from the time that one row of one step takes."""
        columns = min(shape[1], self.max_columns or shape[1])
        per_row = 4e-7 + 1e-8 * columns if self.architecture == "mlp" else 3e-7 * max(15, columns)
        rows = self.steps * (self.batch + self.unlabelled_batch)
        return rows * per_row / (15 if device == "cuda" else 1)

    @property
    def float_type(self) -> torch.dtype:
        """That of the weights, which stay in float32 when the products are in bfloat16."""
        return torch.float64 if self.precision == "float64" else torch.float32

    def fit(self, train: Train) -> Predictor:
        return FittedNetwork.of(self, train_one(Fit(self, train)), train)

    @property
    def stackable(self) -> bool:
        """A subclass with a `fit` of its own is fitted through that."""
        return type(self).fit is Neural.fit

    def fit_stack(self, trains: Sequence[Train]) -> list[Predictor]:
        return self.fit_variants([self] * len(trains), trains)

    def fit_variants(self, methods: Sequence[Self], trains: Sequence[Train]) -> list[Predictor]:
        fits = [Fit(method, train) for method, train in zip(methods, trains, strict=True)]
        nets = train_in_stacks(fits)
        return [FittedNetwork.of(fit.method, nets[fit], fit.train) for fit in fits]


@dataclass(frozen=True, eq=False)
class FittedNetwork:
    """A trained network as plain state."""

    method: Neural
    n_features: int
    n_classes: int
    weights: Arrays  # every parameter and buffer, by name
    train: Train | None = None  # for extra outputs; never saved or pickled

    @classmethod
    def of(cls, method: Neural, net: nn.Module, train: Train) -> FittedNetwork:
        weights = {name: tensor.detach().numpy() for name, tensor in named_tensors(net).items()}
        fitted = cls(method, train.x.shape[1], train.n_classes, weights, train)
        vars(fitted)["net"] = net
        return fitted

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in ("train", "net")}

    @cached_property
    def net(self) -> nn.Module:
        with torch.random.fork_rng([]):
            net = build_network(self.method, self.n_features, self.n_classes)
        for name, tensor in named_tensors(net).items():
            tensor.data = torch.tensor(self.weights[name])
        return net.eval()

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            batches = self._tensor(rows).split(4096)
            return torch.cat([self.method.probabilities(self.net, b) for b in batches]).numpy()

    def extra(self, kind: str, rows: np.ndarray) -> Arrays:
        if self.train is None:
            raise ValueError("extra outputs need the training rows, which a saved network lacks")
        with torch.no_grad():
            outputs = self.method.extra(kind, self.net, self.train, self._tensor(rows))
        return {label: output.numpy() for label, output in outputs.items()}

    def _tensor(self, rows: np.ndarray) -> Tensor:
        return torch.tensor(np.ascontiguousarray(rows), dtype=self.method.float_type)
