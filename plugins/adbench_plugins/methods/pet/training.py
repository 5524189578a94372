"""The training loop of every network here: resumable, and reading a few batches at a time."""

import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

import adbench
from adbench_plugins.methods.pet.gpu import cudnn_settings

Arrays = dict[str, np.ndarray]
Inputs = adbench.Volumes | np.ndarray  # scans, or features computed from them
Fraction = Annotated[float, Field(ge=0, lt=1)]
Update = Callable[[Iterator[Sequence[Tensor]], Tensor], Tensor]  # batches and labels to their loss
READ_AHEAD = 4  # batches


@dataclass(frozen=True)
class Schedule:
    """How a network is trained."""

    epochs: PositiveInt = 100
    patience: NonNegativeInt = 0  # updates without a lower validation loss; 0 never stops early
    batch_size: PositiveInt = 4
    accumulate: PositiveInt = 1  # batches averaged in one update
    optimiser: Literal["sgd", "adam"] = "sgd"
    learning_rate: PositiveFloat = 0.01
    momentum: Fraction = 0.9  # of SGD
    weight_decay: NonNegativeFloat = 0.0
    label_smoothing: Fraction = 0.0
    clip: NonNegativeFloat = 0.0  # the largest gradient norm; 0 does not clip
    mixed_precision: bool = True  # bfloat16 convolutions, on GPUs that have them

    @classmethod
    def within(cls, method: Schedule) -> Self:
        """Only this class's settings, from a subclass's, so that both can share a stage."""
        return cls(**{field.name: getattr(method, field.name) for field in fields(cls)})


class Network(nn.Module):
    """Maps scans and the named `covariates` to logits of shape (scan, class, ...)."""

    covariates: tuple[str, ...] = ()


def held_out(train: adbench.Train) -> adbench.Train | None:
    """The validation part, unless a very small cohort leaves it empty."""
    return train.validation if train.validation and len(train.validation.y) else None


@contextmanager
def seeded(device: str, *seeds: int) -> Iterator[None]:
    """Seed torch inside the block, and restore the caller's random state after it."""
    with torch.random.fork_rng([device] if device.startswith("cuda") else []):
        torch.manual_seed(int(np.random.SeedSequence(seeds).generate_state(1)[0]))
        yield


def arrays_of(tensors: Mapping[str, Tensor], prefix: str = "") -> Arrays:
    return {prefix + name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}


def tensors_of(arrays: Arrays, prefix: str = "") -> dict[str, Tensor]:
    named = (name for name in arrays if name.startswith(prefix))
    return {name.removeprefix(prefix): torch.tensor(arrays[name]) for name in named}


@dataclass(frozen=True)
class Trainer[Net: Network]:
    network: Net
    schedule: Schedule
    device: str

    def __post_init__(self) -> None:
        self.network.to(self.device)

    def fit(self, train: adbench.Train, checkpoint: adbench.Checkpoint) -> Arrays:
        """Train, and return the weights of the epoch with the lowest validation loss.

        Without a validation part that is the last epoch. The network is left holding them.
        """
        optimiser, schedule = self.optimiser(), self.schedule
        updates = math.ceil(len(train.y) / (schedule.batch_size * schedule.accumulate))
        patience = math.ceil(schedule.patience / updates) or schedule.epochs
        held, update = held_out(train), self.updater(optimiser)
        epoch, best_epoch, lowest = 0, 0, math.inf
        best: dict[str, Tensor] = {}
        if saved := checkpoint.load():
            epoch, best_epoch, lowest = (saved[n].item() for n in ("epoch", "best_epoch", "lowest"))
            best = tensors_of(saved, "best.")
            self._restore(optimiser, saved)

        while epoch < min(schedule.epochs, best_epoch + patience):
            epoch += 1
            with seeded(self.device, train.seed, epoch):
                loss = self._epoch(update, train)
            if held:
                loss = self._held_loss(held)
            if not math.isfinite(loss):
                raise FloatingPointError(f"the loss diverged in epoch {epoch}: lower learning_rate")
            if not held or loss < lowest:
                best_epoch, lowest = epoch, loss
                best = {name: value.clone() for name, value in self.network.state_dict().items()}
            progress = {"epoch": epoch, "best_epoch": best_epoch, "lowest": lowest}
            counters = {name: np.array(value) for name, value in progress.items()}
            checkpoint.save(counters | arrays_of(best, "best.") | self._state(optimiser))

        self.network.load_state_dict(best)
        return arrays_of(best)

    def optimiser(self) -> torch.optim.Optimizer:
        s, parameters = self.schedule, self.network.parameters()
        shared: dict[str, Any] = {"lr": s.learning_rate, "weight_decay": s.weight_decay}
        if s.optimiser == "adam":
            return torch.optim.Adam(parameters, fused=True, **shared)
        return torch.optim.SGD(parameters, momentum=s.momentum, **shared)

    def updater(self, optimiser: torch.optim.Optimizer) -> Update:
        """A function that makes one update. A GPU replays each batch as a graph of its kernels."""
        total = torch.zeros((), device=self.device)

        @adbench.cuda_graphed
        def accumulate(labels: Tensor, share: Tensor, *inputs: Tensor) -> None:
            loss = self.loss(inputs, labels) * share
            loss.backward()
            total.add_(loss.detach())

        def update(batches: Iterator[Sequence[Tensor]], labels: Tensor) -> Tensor:
            optimiser.zero_grad(set_to_none=self.device == "cpu")  # a graph keeps its addresses
            total.zero_()
            with cudnn_settings():
                for batch in labels.split(self.schedule.batch_size):
                    share = torch.full_like(total, len(batch) / len(labels))
                    accumulate(batch, share, *next(batches))
            if self.schedule.clip:
                nn.utils.clip_grad_norm_(self.network.parameters(), self.schedule.clip)
            optimiser.step()
            return total.clone()

        return update

    def loss(self, inputs: Sequence[Tensor], labels: Tensor) -> Tensor:
        with self._precision():
            return self._cross_entropy(self.network(*inputs), labels)

    @torch.no_grad()
    def apply(self, x: Inputs, method: str = "forward") -> Tensor:
        """Call the network's `method` on every row, in batches."""
        compute = getattr(self.network.eval(), method)
        with cudnn_settings(), self._precision():
            outputs = [compute(*inputs) for inputs in self._batches(x, np.arange(len(x)))]
        return torch.cat(outputs).float().cpu()

    def _epoch(self, update: Update, train: adbench.Train) -> float:
        self.network.train()
        order = torch.randperm(len(train.y)).numpy()
        labels = torch.as_tensor(train.y[order], dtype=torch.long, device=self.device)
        size = self.schedule.batch_size * self.schedule.accumulate
        with closing(self._batches(train.x, order)) as batches:
            return torch.stack([update(batches, each) for each in labels.split(size)]).sum().item()

    def _held_loss(self, held: adbench.Train) -> float:
        return self._cross_entropy(self.apply(held.x), torch.tensor(held.y).long()).item()

    def _cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        logits = logits.reshape(*logits.shape[:2], -1)
        labels = labels[:, None].expand(-1, logits.shape[2])
        return F.cross_entropy(logits, labels, label_smoothing=self.schedule.label_smoothing)

    def _precision(self) -> torch.autocast:
        mixed = (
            self.schedule.mixed_precision
            and self.device != "cpu"
            and torch.cuda.is_bf16_supported(including_emulation=False)
        )
        return torch.autocast(torch.device(self.device).type, torch.bfloat16, enabled=mixed)

    def _batches(self, x: Inputs, order: np.ndarray) -> Generator[list[Tensor]]:
        """The network's inputs, in this order. Threads read ahead while the device computes."""
        covariates = x.covariates if isinstance(x, adbench.Volumes) else {}

        def read(rows: np.ndarray) -> list[Tensor]:
            arrays = [x[rows], *(covariates[name][rows] for name in self.network.covariates)]
            tensors = [torch.as_tensor(array, dtype=torch.float32) for array in arrays]
            return tensors if self.device == "cpu" else [t.pin_memory() for t in tensors]

        size = self.schedule.batch_size
        batches = np.split(order, range(size, len(order), size))
        with ThreadPoolExecutor(READ_AHEAD) as pool:
            for tensors in pool.map(read, batches, buffersize=READ_AHEAD):
                yield [tensor.to(self.device, non_blocking=True) for tensor in tensors]

    def _state(self, optimiser: torch.optim.Optimizer) -> Arrays:
        state = arrays_of(self.network.state_dict(), "network.")
        for index, moments in optimiser.state_dict()["state"].items():
            state |= arrays_of(moments, f"optimiser.{index}.")
        return state

    def _restore(self, optimiser: torch.optim.Optimizer, saved: Arrays) -> None:
        self.network.load_state_dict(tensors_of(saved, "network."))
        state = optimiser.state_dict()
        for index in state["param_groups"][0]["params"]:
            if moments := tensors_of(saved, f"optimiser.{index}."):
                state["state"][index] = moments
        optimiser.load_state_dict(state)
