"""The training loop of one stack of splits."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby, pairwise
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from adbench.contracts.method import Train
from adbench.methods.cuda import cuda_graphed
from adbench.methods.neural.objective import Inputs, Objective, Outputs, Tensors
from adbench.methods.neural.optimiser import Optimiser
from adbench.methods.neural.randomness import Request, SplitRng, draws, placed

if TYPE_CHECKING:
    from adbench.methods.neural.base import Neural

Gradient = Callable[[Sequence[Request], Inputs], Outputs]


@dataclass(frozen=True, eq=False)
class Fit:
    """A method with its settings, and the split that it learns from."""

    method: Neural
    train: Train

    @property
    def seed(self) -> int:
        return self.train.seed + self.method.seed_offset

    @property
    def pool(self) -> np.ndarray:
        return self.train.unlabelled if len(self.train.unlabelled) else self.train.x

    def new_network(self) -> nn.Module:
        torch.default_generator.manual_seed(self.seed)
        return build_network(self.method, self.train.x.shape[1], self.train.n_classes)


def build_network(method: Neural, n_features: int, n_classes: int) -> nn.Module:
    """Tensors that it holds as plain attributes become buffers, to be stacked and saved with it."""
    net = method.network(n_features, n_classes)
    for module in net.modules():
        for name, value in list(vars(module).items()):
            if isinstance(value, Tensor) and not value.requires_grad:
                delattr(module, name)
                module.register_buffer(name, value)
    return net.to(method.float_type)


def phases(method: Neural) -> list[tuple[Hashable, range]]:
    """Each run of steps that has one phase."""
    runs = [(phase, list(run)) for phase, run in groupby(range(method.steps), method.phase)]
    return [(phase, range(run[0], run[-1] + 1)) for phase, run in runs]


def named_tensors(net: nn.Module) -> Tensors:
    return dict(net.named_parameters()) | dict(net.named_buffers())


class Stack:
    """Every tensor here has the splits on its first axis. The loss reads `varying` as tensors."""

    def __init__(self, objective: Objective, fits: Sequence[Fit], varying: Sequence[str] = ()):
        self.objective, self.fits = objective, fits
        self.methods = [fit.method for fit in fits]
        method, train = fits[0].method, fits[0].train
        # An empty tensor that carries the stack's device and precision.
        self.like = torch.empty(0, dtype=method.float_type, device=train.device)

        # All splits' rows are in one table, and each split draws its batches from its own range.
        self.x, labelled = self._table([fit.train.x for fit in fits])
        self.u, unlabelled = self._table([fit.pool for fit in fits])
        self.rngs = list(
            map(SplitRng, [fit.seed for fit in fits], labelled, unlabelled, strict=True)
        )
        labels = [one_hot(torch.tensor(s.train.y).long(), train.n_classes).double() for s in fits]
        self.y = placed(torch.cat(labels), self.like)
        self.prior = placed(torch.stack([y.mean(0) for y in labels]), self.like)

        self.nets = [fit.new_network() for fit in fits]
        self.buffers = self._stacked([named_tensors(net) for net in self.nets])
        weights = objective.flatten(self.buffers.pop(name) for name in objective.shapes)
        weight_decay, clip = self._setting("weight_decay"), self._setting("clip")
        self.optimiser = Optimiser(weights, weight_decay[:, None], clip[:, None])
        self.state = self._stacked([each.initial_state(train.n_classes) for each in self.methods])
        self.settings = {name: self._setting(name) for name in varying}

    def train(self, gradients: Mapping[Hashable, Gradient]) -> list[nn.Module]:
        """Each split's moving-average network, on the CPU, as it was after its own last step."""
        if not self.objective.stacked:
            torch.manual_seed(self.fits[0].seed)  # the loss may use torch's own random numbers
        longest = max(self.methods, key=lambda method: method.steps)
        ends = {method.steps for method in self.methods}
        schedule = self._schedule(longest.steps)
        with ThreadPoolExecutor(4) as threads:  # one thread cannot draw as fast as a GPU trains
            each = threads.map if self.like.is_cuda else map
            for phase, steps in phases(longest):
                requests, is_pure = self._record_draws(phase, schedule[steps.start])
                # The first two requests choose the batches, and the rest are the loss's own.
                step = partial(self._step, partial(gradients[phase], requests[0][2:]))
                run = cuda_graphed(step) if is_pure else step
                streams = [
                    draws(self.rngs, r, self.like, each) for r in zip(*requests, strict=True)
                ]
                for t, *drawn in zip(steps, *streams, strict=False):
                    run(schedule[t], *drawn)
                    if t + 1 in ends:
                        self._finish(t + 1)
        return self.nets

    def _step(self, gradient: Callable[[Inputs], Outputs], now: Tensor, *drawn: Tensor) -> None:
        """`now` is this step's row of the schedule, and `drawn` its random numbers."""
        outputs = gradient(self._inputs(now, *drawn))
        _, decay, learning_rate = now[..., None]
        self.optimiser.step(outputs.grad, learning_rate, decay)
        for old, new in (self.buffers, outputs.buffers), (self.state, outputs.state):
            for name, value in new.items():
                old[name].copy_(value)

    def _inputs(self, now: Tensor, labelled: Tensor, unlabelled: Tensor, *drawn: Tensor) -> Inputs:
        t, decay, _ = now
        x, y, u = _rows(self.x, labelled), _rows(self.y, labelled), _rows(self.u, unlabelled)
        batch = {"x": x, "y": y, "u": u, "prior": self.prior, "t": t.long(), "decay": decay}
        weights, average = self.optimiser.weights, self.optimiser.average
        return Inputs(weights, average, self.buffers, self.state, self.settings, batch, [*drawn])

    def _record_draws(self, phase: Hashable, now: Tensor) -> tuple[list[list[Request]], bool]:
        """Each split's requests, and whether a CUDA graph may replay the loss.

        A graph would freeze any random numbers that the loss does not take from its step.
        """
        method = self.methods[0]
        sizes = {"labelled": method.batch, "unlabelled": method.unlabelled_batch}
        batches = [Request(kind, (size,)) for kind, size in sizes.items()]  # type: ignore[arg-type]
        first_rows = [placed(batch.empty(1).zero_(), self.like) for batch in batches]
        trial = partial(self.objective.trial, phase=phase, inputs=self._inputs(now, *first_rows))
        trials = {id(each): trial(each) for each in _distinct(self.methods)}
        may_replay = self.like.is_cuda and self.objective.stacked
        is_pure = may_replay and torch.equal(trial(method)[0], trials[id(method)][0])
        return [batches + trials[id(each)][1] for each in self.methods], is_pure

    def _schedule(self, steps: int) -> Tensor:
        """Steps × (the step's number, the average's decay, the learning rate) × splits."""
        t = torch.arange(steps, dtype=self.like.dtype)
        own = {
            id(method): torch.stack([t, method.decay(t), method.learning_rates(t)], 1)
            for method in _distinct(self.methods)
        }
        return placed(torch.stack([own[id(method)] for method in self.methods], 2), self.like)

    def _finish(self, steps: int) -> None:
        """Copy the moving average into the networks of the splits that end here."""
        final = self.objective.unflatten(self.optimiser.average) | self.buffers
        final = {name: tensor.cpu() for name, tensor in final.items()}
        for i, (method, net) in enumerate(zip(self.methods, self.nets, strict=True)):
            if method.steps == steps:
                for name, tensor in named_tensors(net.eval()).items():
                    tensor.detach().copy_(final[name][i])

    def _setting(self, name: str) -> Tensor:
        values = np.array([getattr(method, name) for method in self.methods])
        return placed(torch.from_numpy(values), self.like)

    def _stacked(self, each: Sequence[Tensors]) -> Tensors:
        return {
            name: placed(torch.stack([tensors[name].detach() for tensors in each]), self.like)
            for name in each[0]
        }

    def _table(self, parts: Sequence[np.ndarray]) -> tuple[Tensor, list[range]]:
        table = torch.from_numpy(np.concatenate(parts, dtype=np.float64))
        bounds = accumulate(map(len, parts), initial=0)
        return placed(table, self.like), [range(*pair) for pair in pairwise(bounds)]


def _distinct(methods: Sequence[Neural]) -> Iterator[Neural]:
    return iter({id(method): method for method in methods}.values())


def _rows(table: Tensor, index: Tensor) -> Tensor:
    return table.index_select(0, index.flatten()).view(*index.shape, -1)
