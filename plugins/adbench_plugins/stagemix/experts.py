"""Three classifiers with different assumptions. Each returns its classes' log-likelihoods."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax

from .scores import Transform

PASSES = 5  # of each iterative fit
LANDMARKS = 200  # labelled rows that span the kernel expert


@dataclass(frozen=True, eq=False)
class Labelled:
    """Standardised rows, with every class present."""

    x: np.ndarray
    y: np.ndarray
    ordered: bool

    @cached_property
    def members(self) -> np.ndarray:
        return np.eye(self.y.max() + 1)[self.y]

    @cached_property
    def targets(self) -> np.ndarray:
        """What to regress on: the stage, or else orthogonal contrasts between the classes."""
        codes = self.y[:, None] if self.ordered else self.members[:, 1:]
        return np.linalg.qr(codes - codes.mean(0))[0] * np.sqrt(len(self.y))

    @cached_property
    def explained(self) -> np.ndarray:
        """The share of each column's variance that the classes explain."""
        centred = self.x - self.x.mean(0)
        between = ((self.targets.T @ centred) ** 2).sum(0) / len(self.y)
        return between / ((centred**2).sum(0) + 1e-9)

    @cached_property
    def relevance(self) -> np.ndarray:
        """The probability that each column differs by class, relative to the likeliest's."""
        n, contrasts = self.targets.shape
        g = n / 2  # Zellner's prior
        log_factor = (n - 1 - contrasts) * np.log1p(g) - (n - 1) * np.log1p(g - g * self.explained)
        share = 0.5  # of columns that differ, learned from the columns themselves
        for _ in range(2 * PASSES):
            chance = expit(log_factor / 2 + np.log(share / (1 - share)))
            share = (chance.sum() + 1) / (len(chance) + 2)
        return np.maximum(chance / chance.max(), 1e-9)

    @cached_property
    def importance(self) -> np.ndarray:
        """Each column's share of the signal."""
        size = np.sqrt(self.relevance * self.explained + 1e-9)
        return size / size.sum()


def mixture(data: Labelled, pool: np.ndarray, pool_weight: float, sh=20, line=.7, anchor=1, soft=.5, shr=0) -> Transform:
    """A Gaussian for each class, with one covariance, fitted to both kinds of row by EM."""
    x, members = data.x, data.members
    n, d = x.shape
    prior, shrink = members.mean(0), sh / (sh + n)
    weight = min(1, pool_weight * n / max(len(pool), 1))

    def gaussians(counts: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> Transform:
        means = sums / counts[:, None]
        within = (squares - means.T @ sums + np.eye(d)) / (counts.sum() + 1)
        within = (1 - shrink) * within + shrink * np.diag(within.diagonal() / data.relevance**soft)
        if data.ordered:
            stage = np.arange(len(counts)) - np.average(np.arange(len(counts)), weights=counts)
            straight = sums.sum(0) / counts.sum() + np.outer(stage, stage @ sums) / (counts @ stage**2)
            means += line * (straight - means)
        if shr:
            centre = sums.sum(0) / counts.sum()
            means = centre + (means - centre) * data.relevance**shr
        slopes = np.linalg.solve(within, means.T)
        offsets = -(means.T * slopes).sum(0) / 2
        if anchor and weight:
            logits = pool @ slopes
            for _ in range(3):
                offsets += anchor * np.log(prior / (1e-9 + softmax(logits + offsets + np.log(prior), 1).mean(0)))
        return lambda rows: rows @ slopes + offsets

    counts, sums, squares = members.sum(0), members.T @ x, x.T @ x
    model = gaussians(counts, sums, squares)
    squares = squares + weight * (pool.T @ pool)
    for _ in range(PASSES if weight else 0):
        guess = weight * softmax(model(pool) + np.log(prior), 1)
        model = gaussians(counts + guess.sum(0), sums + guess.T @ pool, squares)
    return model


def sparse(data: Labelled, tot=.3, noise=.5) -> Transform:
    """A linear severity score, with a heavy-tailed prior that lets a few weights grow."""
    centre = data.x.mean(0)
    x = data.x - centre
    gram, moments = x.T @ x, x.T @ data.targets
    variance = expected = tot * data.importance
    for _ in range(PASSES - 1):
        inverse = np.linalg.inv(gram + np.diag(noise / variance))
        used = 1 - noise * inverse.diagonal() / variance
        variance = (2 * ((inverse @ moments) ** 2).mean(1) + expected) / (2 * used + 1)
    return _regression(data, lambda rows: rows - centre, np.diag(noise / variance))


def kernel(data: Labelled, ell=2, noise=.3) -> Transform:
    """A severity score that may bend: Gaussian-process regression on weighted distances."""
    landmarks = data.x[:LANDMARKS] * data.importance

    def basis(rows: np.ndarray) -> np.ndarray:
        return np.exp(-cdist(rows * data.importance, landmarks, "cityblock") / ell)

    return _regression(data, basis, noise * basis(data.x[:LANDMARKS]) + 1e-6 * np.eye(len(landmarks)))


def _regression(data: Labelled, basis: Transform, penalty: np.ndarray) -> Transform:
    """Penalised least squares on the targets, then a Gaussian for each class's scores."""
    design, members = basis(data.x), data.members
    solver = np.linalg.solve(design.T @ design + penalty, design.T)
    weights = solver @ data.targets
    fitted = design @ weights
    # Fitted scores part the classes too well, and left-out scores too little: take the midpoint.
    leverage = (design * solver.T).sum(1, keepdims=True)
    scores = fitted + (fitted - data.targets) * leverage / (1 - leverage) / 2

    means = members.T @ scores / members.sum(0)[:, None]
    errors = scores - means[data.y]
    within = errors.T @ errors / len(errors) + 0.02 * np.eye(scores.shape[1])
    slopes = np.linalg.solve(within, means.T)
    return lambda rows: basis(rows) @ (weights @ slopes) - (means.T * slopes).sum(0) / 2
