"""Training many splits as one tensor program."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from copy import deepcopy
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state
from torch.nn.functional import one_hot
from torch.optim.adam import adam

from adbench.method import Train
from adbench.neural.backends import fast_products, replayed
from adbench.neural.chance import Dice, Rehearsal, Replay, Request, draw
from adbench.neural.step import Step

if TYPE_CHECKING:
    from adbench.neural.base import Neural

AHEAD = 25  # steps whose random numbers are drawn together

Tensors = dict[str, Tensor]


class Unstackable(Exception):
    """vmap cannot take this loss."""


def fit_stack(method: "Neural", trains: Sequence[Train]) -> list[nn.Module]:
    """Each split's moving-average network, on the CPU. A split's neighbours never affect it."""
    with torch.random.fork_rng(_gpus(trains[0])), torch.enable_grad(), fast_products():
        try:
            return Stack(method, trains, mapped=True).train()
        except Unstackable as error:
            warnings.warn(f"trains one split at a time, which is slower: {error}", stacklevel=1)
        return [Stack(method, [train], mapped=False).train()[0] for train in trains]


def _gpus(train: Train) -> list[int]:
    return [torch.cuda.current_device()] if train.device == "cuda" else []


class Pair(nn.Module):
    """A network and its teacher, so that one `functional_call` swaps the weights of both."""

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net, self.teacher = net, deepcopy(net).eval().requires_grad_(False)

    def forward(self, use: Callable[[nn.Module, nn.Module], Tensor]) -> Tensor:
        return use(self.net, self.teacher)


class Stack:
    """Every tensor here has the splits on its first axis."""

    def __init__(self, method: "Neural", trains: Sequence[Train], mapped: bool) -> None:
        self.method, self.mapped = method, mapped
        self.device = torch.device(trains[0].device)
        self.dtype = torch.float64 if method.precision == "float64" else torch.float32
        n_classes = trains[0].n_classes
        seeds = [train.seed + method.seed_offset for train in trains]
        pools = [train.unlabelled if len(train.unlabelled) else train.x for train in trains]
        self.dice = [
            Dice(seed, len(train.x), len(pool))
            for seed, train, pool in zip(seeds, trains, pools, strict=True)
        ]

        # All splits' rows end to end; a batch is drawn at its split's offset.
        self.x, self.x_start = self._joined([train.x for train in trains])
        self.u, self.u_start = self._joined(pools)
        labels = [one_hot(torch.tensor(train.y).long(), n_classes).double() for train in trains]
        self.y = self._placed(torch.cat(labels))
        self.prior = self._placed(torch.stack([y.mean(0) for y in labels]))

        self.nets = []
        for seed in seeds:
            torch.default_generator.manual_seed(seed)
            self.nets.append(method.network(trains[0].x.shape[1], n_classes).to(self.dtype))
        if not mapped:
            torch.manual_seed(seeds[0])  # the loss may use torch's own random numbers
        self.pair = Pair(deepcopy(self.nets[0])).to(self.device)
        weights, buffers = stack_module_state(self.nets)
        saved = self.nets[0].state_dict()
        self.live = {k: self._placed(v) for k, v in (weights | buffers).items() if k in saved}
        self.average = {name: tensor.clone() for name, tensor in self.live.items()}
        self.weights = [self.live[k].requires_grad_() for k in weights if weights[k].requires_grad]
        self.moments = [
            (torch.zeros_like(w), torch.zeros_like(w), torch.zeros((), device=self.device))
            for w in self.weights
        ]
        self.state = {
            name: self._placed(torch.stack([value] * len(trains)))
            for name, value in method.initial_state(n_classes).items()
        }

    def train(self) -> list[nn.Module]:
        numbers = torch.arange(self.method.steps, device=self.device)
        for phase, run in groupby(range(self.method.steps), self.method.phase):
            steps = numbers[list(run)]
            requests = self._rehearse(phase, steps[0])
            step = replayed(partial(self._step, phase, requests), self.device, self.mapped)
            for ahead in steps.split(AHEAD):
                drawn = [self._draw(request, len(ahead)) for request in self._batches() + requests]
                for t, *chance in zip(ahead, *drawn, strict=True):
                    step(t, *chance)
        average = {name: tensor.cpu() for name, tensor in self.average.items()}
        for split, net in enumerate(self.nets):
            net.load_state_dict({name: tensor[split] for name, tensor in average.items()})
        return [net.eval() for net in self.nets]

    def _batches(self) -> list[Request]:
        sizes = self.method.batch, self.method.unlabelled_batch
        return [Request("labelled", sizes[:1]), Request("unlabelled", sizes[1:])]

    def _draw(self, request: Request, steps: int) -> tuple[Tensor, ...]:
        return self._placed(draw(self.dice, request, steps, self.device.type == "cuda")).unbind(1)

    def _rehearse(self, phase: Hashable, t: Tensor) -> list[Request]:
        """Run the loss on copies of the first split, to learn which random numbers it asks for."""
        rehearsal = Rehearsal(self.x)
        first = [
            self._placed(draw([Dice(0, *self.dice[0].rows.values())], r, 1))
            for r in self._batches()
        ]
        inputs = self._inputs(*(rows[:, 0] for rows in first), splits=slice(1))
        self._loss(phase, t, rehearsal, *_each(inputs, lambda tensor: tensor[0].clone()))
        return rehearsal.requests

    def _inputs(self, labelled: Tensor, unlabelled: Tensor, splits: slice = slice(None)) -> list:
        labelled, unlabelled = labelled + self.x_start[splits], unlabelled + self.u_start[splits]
        tensors = {f"net.{name}": tensor for name, tensor in self.live.items()}
        tensors |= {f"teacher.{name}": tensor for name, tensor in self.average.items()}
        batch = [_rows(self.x, labelled), _rows(self.y, labelled), _rows(self.u, unlabelled)]
        return [tensors, self.state, *batch, self.prior]

    def _loss(
        self,
        phase: Hashable,
        t: Tensor,
        chance: Callable[[Request], Tensor],
        tensors: Tensors,
        state: Tensors,
        *batch: Tensor,
    ) -> tuple[Tensor, Tensors]:
        """One split's loss and next state."""
        x, y, u, prior = batch
        state = dict(state)

        def use(net: nn.Module, teacher: nn.Module) -> Tensor:
            step = Step(net, teacher, x, y, u, prior, t, phase, state, self.method, chance)
            return self.method.loss(step)

        with torch.autocast(
            self.device.type, torch.bfloat16, self.method.precision == "bfloat16", False
        ):
            loss = functional_call(self.pair, tensors, (use,))
        if not isinstance(loss, Tensor) or loss.ndim:
            raise ValueError("loss(step) must return a tensor that holds one number")
        return loss, state

    def _step(self, phase: Hashable, requests: list[Request], t: Tensor, *chance: Tensor) -> None:
        def loss(numbers: list[Tensor], *inputs: Tensor) -> tuple[Tensor, Tensors]:
            return self._loss(phase, t, Replay(requests, numbers), *inputs)  # type: ignore[arg-type]

        inputs = [list(chance[2:]), *self._inputs(*chance[:2])]
        if not self.mapped:
            losses, state = loss(*_each(inputs, lambda tensor: tensor[0]))
        else:
            try:
                losses, state = torch.vmap(loss)(*inputs)
            except torch.OutOfMemoryError:
                raise
            except RuntimeError as error:  # the rehearsal ran, so the loss itself is sound
                raise Unstackable(str(error).split(". ")[0]) from error
        gradients = torch.autograd.grad(losses.sum(), self.weights, allow_unused=True)
        with torch.no_grad():
            self._descend(gradients)
            self._update_average(t)
            for name, value in {k: v.clone() for k, v in state.items()}.items():
                self.state[name].copy_(value)

    def _descend(self, gradients: Sequence[Tensor | None]) -> None:
        used = [
            (weight, gradient.contiguous(), *moments)
            for weight, gradient, moments in zip(self.weights, gradients, self.moments, strict=True)
            if gradient is not None
        ]
        weights, slopes, means, squares, counts = map(list, zip(*used, strict=True))
        if self.method.clip:
            norms = torch.stack([g.view(len(g), -1).norm(dim=1) for g in slopes], 1).norm(dim=1)
            scale = (self.method.clip / (norms + 1e-6)).clamp(max=1)
            slopes = [(g.view(len(g), -1) * scale[:, None]).view_as(g) for g in slopes]
        adam(
            weights, slopes, means, squares, [], counts,
            fused=True, amsgrad=False, maximize=False, weight_decay=0,
            lr=self.method.learning_rate, beta1=0.9, beta2=0.999, eps=1e-8,
        )  # fmt: skip

    def _update_average(self, t: Tensor) -> None:
        weight = 1 - self.method.decay(t.to(self.dtype))
        for name, average in self.average.items():
            if average.is_floating_point():
                average.lerp_(self.live[name], weight)

    def _placed(self, tensor: Tensor) -> Tensor:
        dtype = self.dtype if tensor.is_floating_point() else tensor.dtype
        return tensor.detach().to(self.device, dtype, non_blocking=True)

    def _joined(self, parts: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        starts = np.cumsum([0] + [len(part) for part in parts[:-1]])
        rows = torch.from_numpy(np.concatenate(parts, dtype=np.float64))
        return self._placed(rows), self._placed(torch.from_numpy(starts)[:, None])


def _rows(table: Tensor, index: Tensor) -> Tensor:
    return table.index_select(0, index.flatten()).view(*index.shape, -1)


def _each(nested: list, change: Callable[[Tensor], Tensor]) -> list:
    return torch.utils._pytree.tree_map(change, nested)
