"""Scaling columns and filling their gaps, without labels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

MAX_ROWS = 5000  # training rows that a robust scaler learns from
KNOTS = 32  # points on each column's curve from z-score to normal score
CLIP = 4  # standard deviations
FACTORS = 16
NOISE = 0.2  # variance added to each column, since totals make the correlations singular


@dataclass(frozen=True, eq=False)
class MedianScaler:
    """Median imputation, then z-scores."""

    median: np.ndarray
    mean: np.ndarray
    sd: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray) -> Self:
        missing = np.isnan(x)
        median = np.nanmedian(np.where(missing.all(0), 0, x), axis=0)
        filled = np.where(missing, median, x)
        return cls(median, filled.mean(0), np.where(np.ptp(filled, axis=0) > 0, filled.std(0), 1))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (np.where(np.isnan(x), self.median, x) - self.mean) / self.sd


@dataclass(frozen=True, eq=False)
class RobustScaler:
    """The mean of a z-score and a rank-based normal score, which tames ceilings and outliers.

    A factor model then fills each gap with its expectation, given the rest of its row.
    """

    before: ZScores
    ranks: NormalScores
    after: ZScores
    loadings: np.ndarray  # columns × factors

    @classmethod
    def fit(cls, x: np.ndarray) -> Self:
        x = x[:: -(-len(x) // MAX_ROWS)]
        before = ZScores.fit(x)
        ranks = NormalScores.fit(before(x))
        blended = _blend(before(x), ranks)
        after = ZScores.fit(blended)
        z = after(blended).clip(-CLIP, CLIP)
        scaler = cls(before, ranks, after, _loadings(np.nan_to_num(z)))
        # Gaps set to the mean weaken the correlations; a second pass restores most of them.
        return replace(scaler, loadings=_loadings(scaler(x))) if np.isnan(x).any() else scaler

    def __call__(self, x: np.ndarray) -> np.ndarray:
        z = self.after(_blend(self.before(x), self.ranks)).clip(-CLIP, CLIP)
        return impute(z, self.loadings)


Scaler = MedianScaler | RobustScaler
SCALERS: dict[str, type[Scaler]] = {"median": MedianScaler, "robust": RobustScaler}


@dataclass(frozen=True, eq=False)
class ZScores:
    """Gaps stay NaN, and a column that did not vary becomes 0."""

    mean: np.ndarray
    scale: np.ndarray  # 1 ÷ the standard deviation

    @classmethod
    def fit(cls, x: np.ndarray) -> Self:
        known = ~np.isnan(x)
        n = np.maximum(known.sum(0), 1)
        mean = np.where(known, x, 0).sum(0) / n
        sd = np.sqrt(((np.where(known, x, mean) - mean) ** 2).sum(0) / n)
        varies = sd > 1e-12 * np.abs(mean)  # by more than rounding
        return cls(mean, varies / np.where(varies, sd, 1))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # R marks gaps with a signalling NaN
            return (x - self.mean) * self.scale


@dataclass(frozen=True, eq=False)
class NormalScores:
    """The normal quantile of a z-score's rank, interpolated between knots.

    Each knot is the mean of neighbouring values, so a saved model holds no person's value.
    """

    knots: np.ndarray  # columns × knots
    scores: np.ndarray

    @classmethod
    def fit(cls, z: np.ndarray) -> Self:
        z, n = np.sort(z.round(9), axis=0), (~np.isnan(z)).sum(0)  # rounded, to keep ties exact
        sums = np.vstack([np.zeros(len(n)), np.nancumsum(z, axis=0)])
        width = np.maximum(n // KNOTS, np.minimum(n, 3))
        start = np.outer(np.linspace(0, 1, KNOTS), n - width).astype(int)
        low, high = (np.take_along_axis(sums, edge, 0) for edge in (start, start + width))
        knots = ((high - low) / np.maximum(width, 1)).round(9)
        midranks = np.array([((z < knot).sum(0) + (z <= knot).sum(0) + 1) / 2 for knot in knots])
        return cls(knots.T.copy(), ndtri(midranks / (n + 1)).T.copy())

    def __call__(self, z: np.ndarray) -> np.ndarray:
        # The columns are laid end to end on one axis, so that one call interpolates them all.
        low, high = self.knots[:, 0], self.knots[:, -1]
        offsets = np.cumsum(high - low + 1) - high
        axis = (self.knots + offsets[:, None]).ravel()
        return np.interp((z.clip(low, high) + offsets).T, axis, self.scores.ravel()).T


def impute(z: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """Standardised rows, with each gap set to its expectation under a factor model."""
    missing, filled = np.isnan(z), np.nan_to_num(z)
    weighted = loadings / (NOISE + np.maximum(1 - (loadings**2).sum(1, keepdims=True), 0))
    incomplete = np.flatnonzero(missing.any(1))
    for start in range(0, len(incomplete), MAX_ROWS):
        rows = incomplete[start : start + MAX_ROWS]
        seen = np.tensordot(~missing[rows], weighted[..., None] * loadings[:, None], 1)
        precision = np.eye(loadings.shape[1]) + seen
        factors = np.linalg.solve(precision, (filled[rows] @ weighted)[..., None])[..., 0]
        filled[rows] += missing[rows] * (factors @ loadings.T)
    return filled


def _blend(z: np.ndarray, ranks: NormalScores) -> np.ndarray:
    return (z.clip(-CLIP, CLIP) + ranks(z)) / 2


def _loadings(z: np.ndarray) -> np.ndarray:
    from sklearn.utils.extmath import randomized_svd

    _, sizes, axes = randomized_svd(z, min(FACTORS, *z.shape), n_iter=2, random_state=0)
    filled = np.any(z, 0, keepdims=True).T  # so that an empty column's loadings are exactly 0
    return filled * axes.T * sizes / np.sqrt(len(z))
