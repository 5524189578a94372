"""SimPLE: rows with similar guessed labels should get similar predictions."""

from dataclasses import dataclass

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

import adbench

from .common import Fraction, about, cross_entropy, eye, guess, log_softmax, split, squared_error


def unsupervised_loss(q: Tensor, logits: Tensor, threshold: float) -> Tensor:
    """`logits` is views × rows × classes, and every view of a row has the target in `q`."""
    return (squared_error(q, logits) * (q.amax(-1, keepdim=True) > threshold)).mean()


def pair_loss(q: Tensor, logits: Tensor, threshold: float, similarity: float) -> Tensor:
    """The Bhattacharyya distance from each confident target to its similar rows' predictions."""
    views, rows, _ = logits.shape
    s = (q[:, None] * q).sqrt().sum(-1)
    # Views share their row's target, so a pair of rows stands for many pairs of views.
    pairs = views - eye(rows, q)
    weights = pairs * s * (s > similarity) * (q.amax(-1, keepdim=True) > threshold)
    root_p = (log_softmax(logits) / 2).exp().mean(0)
    distance = 1 - (q.sqrt()[:, None] * root_p).sum(-1)
    return 2 * (weights * distance).sum() / (rows * max(views * rows - 1, 1))


@dataclass(frozen=True)
class SimPLE(adbench.Neural):
    about = about("Sharpened guesses, plus a loss over similar pairs", "Hu et al. 2021, CVPR")

    unlabelled_batch: PositiveInt = 16
    clip: NonNegativeFloat = 5.0
    weak_views: PositiveInt = 2
    strong_views: PositiveInt = 7
    temperature: PositiveFloat = 0.5
    threshold: Fraction = 0.95  # τ_c
    similarity: Fraction = 0.9  # τ_s
    lam: NonNegativeFloat = 1.0  # the published 75, for both, makes it drop a class on tables
    lam_pair: NonNegativeFloat = 1.0

    def loss(self, step: adbench.Step) -> Tensor:
        weak = step.weak(step.u.repeat(self.weak_views, 1))
        q = guess(step.teacher(weak), self.weak_views, self.temperature)
        strong = [step.strong(step.u) for _ in range(self.strong_views)]
        logits = step.net(torch.cat([step.weak(step.x), *strong]))
        labelled, unlabelled = split(logits, len(step.x))
        unlabelled = unlabelled.unflatten(0, (self.strong_views, -1))

        l_u = unsupervised_loss(q, unlabelled, self.threshold)
        l_p = pair_loss(q, unlabelled, self.threshold, self.similarity)
        return cross_entropy(step.y, labelled) + self.lam * l_u + self.lam_pair * l_p
