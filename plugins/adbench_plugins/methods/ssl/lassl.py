"""LaSSL: pseudo-labels refined by label propagation, and a class-aware contrastive loss."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

import adbench

from .common import (
    EMBEDDING,
    Fraction,
    ProjectingNet,
    about,
    align,
    cross_entropy,
    eye,
    normalise,
    softmax,
    split,
    uniform,
)
from .fixmatch import both_losses, weak_prediction

EPOCHS, HOLD = 100, 30  # training counts as 100 epochs, and contrast fades after 30


def contrast_weight(epoch: Tensor) -> Tensor:
    return torch.exp(-(epoch - HOLD).clamp(min=0).square() / (EPOCHS - HOLD))


@cache
def _phase(epoch: int) -> str:
    weight = contrast_weight(torch.tensor(epoch))
    if epoch > 0 and weight > 0.3:
        return "propagation"
    return "contrast" if weight >= 0.1 else "consistency"


def graphs(affinity: Tensor, y: Tensor, samples: list[Tensor], top_k: int) -> Iterator[Tensor]:
    """For each sample of the nodes, W = A + Aᵀ, where A joins each node to its k nearest there.

    Only W's lower triangle is filled in. One ranking serves all samples: it is longer than k by the
    nodes that a sample leaves out. Places are floats, and ranks run down, as that vectorises best.
    """
    n, m, is_target = len(y), len(samples[0]), y.sum(1) == 0
    ranked, neighbours = affinity.T.topk(min(n, top_k + n - m), 0)
    places = torch.arange(m, dtype=ranked.dtype, device=y.device)
    running_total = ranked.new_ones(len(ranked), len(ranked)).tril()
    for nodes in samples:
        k = (is_target[nodes].sum() * 4 // 5).clamp(1, top_k).to(ranked.dtype)
        i = places.new_full((n,), -1).scatter(0, nodes, places)
        j = i.gather(0, neighbours.flatten()).view_as(ranked)
        sampled = (i.minimum(j) + 1).clamp(max=1)
        kth = (ranked * sampled * (running_total @ sampled >= k)).amax(0)
        edges = (ranked * sampled * (ranked >= kth) * (i != j)).double().flatten()
        cells = (sampled * (m * i.maximum(j) + i.minimum(j))).long().flatten()
        yield edges.new_zeros(m * m).scatter_add(0, cells, edges).view(m, m)


def propagate(w: Tensor, y: Tensor, alpha: float) -> Tensor:
    """Spread the label rows `y` over a graph's lower triangle. Targets have rows of zeros.

    This solves (I - αS + 1e-7)·G = Y, multiplied by √D on both sides to save forming S.
    """
    root = (w.sum(0) + w.sum(1) + 2.2e-16).sqrt()[:, None]
    system = (root * (eye(len(w), w) + 1e-7)).mul_(root.T).sub_(alpha * w)
    upper = torch.linalg.cholesky_ex(system.T, upper=True).L  # I - αS is positive definite
    half = torch.linalg.solve_triangular(upper.T, root * y, upper=False)
    return (root * torch.linalg.solve_triangular(upper, half, upper=True)).clamp(min=0)


def contrast(z: Tensor, targets: Tensor, temperature: float, epsilon: float) -> Tensor:
    """The contrastive loss, in which rows attract if their targets agree by `epsilon` or more."""
    relation = (targets @ targets.T).maximum(eye(len(z), z))
    relation = normalise(relation * (relation >= epsilon))
    return -(relation * (((z / temperature) @ z.T).softmax(1) + 1e-6).log()).sum() / len(z)


@dataclass(frozen=True)
class LaSSL(adbench.Neural):
    about = about("Label propagation and class-aware contrast", "Zhao et al. 2022, AAAI")

    threshold: Fraction = 0.95
    temperature: PositiveFloat = 0.2
    epsilon: Fraction = 0.8  # the weakest relation that attracts
    alpha: Fraction = 0.8  # the strength of propagation
    top_k: PositiveInt = 15
    samples: PositiveInt = 7  # of the buffer, at each step
    buffer_threshold: Fraction = 0.98
    blend: Fraction = 0.2  # the propagated labels' part in a target

    def network(self, n_features: int, n_classes: int) -> nn.Module:
        return ProjectingNet(super().network(n_features, n_classes), self.hidden_units)

    def cost(self, shape: tuple[int, ...], device: str) -> float:
        return 3 * super().cost(shape, device)  # so that its long jobs start first

    def initial_state(self, n_classes: int) -> dict[str, Tensor]:
        rows = self.batch + self.unlabelled_batch
        buffer = {"z": torch.zeros(rows, EMBEDDING), "labels": torch.zeros(rows, n_classes)}
        return {"mean": uniform(n_classes), **buffer}

    def phase(self, t: int) -> str:
        return _phase(EPOCHS * t // self.steps)

    def loss(self, step: adbench.Step) -> Tensor:
        if step.phase == "consistency":
            q = align(step, weak_prediction(step), 0.99)
            return both_losses(step, step.strong(step.u), q * self.passing(q))[0]

        b = len(step.x)
        weak = step.weak(torch.cat([step.x, step.u]))
        q = self.targets(step, weak)
        f = step.net.encoder(torch.cat([weak[:b], step.strong(step.x), step.strong(step.u)]))
        labelled, _, strong = split(step.net.head(f), b, b)

        l_u = cross_entropy(q * self.passing(q), strong)
        l_c = contrast(
            step.net.embed(split(f, b)[1]), torch.cat([step.y, q]), self.temperature, self.epsilon
        )
        weight = contrast_weight((EPOCHS * step.t // self.steps).to(q.dtype))
        return cross_entropy(step.y, labelled) + l_u + weight * self.passing(q).any() * l_c

    def passing(self, q: Tensor) -> Tensor:
        return q.amax(1, keepdim=True) >= self.threshold

    @torch.no_grad()
    def targets(self, step: adbench.Step, weak: Tensor) -> Tensor:
        """Aligned predictions for the unlabelled rows, blended with propagated labels."""
        f = step.net.encoder(weak)
        z, p = step.net.embed(f), align(step, softmax(step.net.head(f[len(step.x) :])), 0.99)
        q = p.lerp(self.propagated(step, z, p), self.blend) if step.phase == "propagation" else p
        step.state.update(z=z, labels=torch.cat([step.y, p]))
        return q

    def propagated(self, step: adbench.Step, z: Tensor, p: Tensor) -> Tensor:
        """The mean over graphs of this batch and a sample of the buffer: the previous batch."""
        n, old = len(z), step.state["labels"]
        sure = old.amax(1, keepdim=True) >= self.buffer_threshold
        y = torch.cat([step.y, torch.zeros_like(p), old * sure])
        z = torch.cat([z, step.state["z"]])
        affinity = ((z / self.temperature) @ z.T).to(p.dtype).exp()
        batch = torch.arange(n, device=z.device)
        samples = [
            torch.cat([batch, n + step.permutation(n)[: n * 4 // 5]]) for _ in range(self.samples)
        ]
        total = torch.zeros_like(p)
        for nodes, w in zip(samples, graphs(affinity, y, samples, self.top_k), strict=True):
            g = propagate(w, y[nodes], self.alpha)[len(step.x) : n]
            total = total + normalise(g).to(p.dtype).where(g.sum(1, keepdim=True) > 0, p)
        return total / self.samples
