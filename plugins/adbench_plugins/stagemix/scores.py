"""Raw columns made roughly Gaussian and complete, without labels."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

Transform = Callable[[np.ndarray], np.ndarray]

CLIP = 4  # standard deviations
RIDGE = 0.2  # added to the correlations that fill gaps, since totals make them singular


def normaliser(rows: np.ndarray, ranks: float) -> Transform:
    """Z-scores, with a share `ranks` of normal scores to tame skew. Gaps stay NaN."""
    columns = [np.sort(column[~np.isnan(column)]) for column in rows.T]
    scale = _standardiser(rows)

    def blend(x: np.ndarray) -> np.ndarray:
        midranks = [
            (seen.searchsorted(v) + seen.searchsorted(v, "right") + 1) / (2 * len(seen) + 2)
            for seen, v in zip(columns, x.T, strict=True)
        ]
        return ranks * ndtri(np.transpose(midranks)) + (1 - ranks) * scale(x).clip(-CLIP, CLIP)

    rescale = _standardiser(blend(rows))
    return lambda x: rescale(blend(x))


def imputer(rows: np.ndarray) -> Transform:
    """Fills each gap with its Gaussian expectation, given the rest of its row."""

    def precision(z: np.ndarray) -> np.ndarray:
        return np.linalg.inv(z.T @ z / len(z) + RIDGE * np.eye(z.shape[1]))

    # Gaps set to the mean weaken the correlations; a second pass restores most of them.
    refined = precision(_filled(rows, precision(np.nan_to_num(rows))))
    return lambda z: _filled(z, refined)


def _filled(z: np.ndarray, precision: np.ndarray) -> np.ndarray:
    missing, filled = np.isnan(z), np.nan_to_num(z)
    counts = missing.sum(1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        step = max(2**22 // (count * z.shape[1]), 1)  # rows solved at once, to bound memory
        for start in range(0, len(alike), step):
            rows = alike[start : start + step]
            gaps = missing[rows].nonzero()[1].reshape(-1, count)
            pull = precision[gaps] @ filled[rows, :, None]
            block = precision[gaps[:, :, None], gaps[:, None]]
            filled[rows[:, None], gaps] = -np.linalg.solve(block, pull)[..., 0]
    return filled


def _standardiser(rows: np.ndarray) -> Transform:
    """Every column of `rows` must vary."""
    mean, sd = np.nanmean(rows, 0), np.nanstd(rows, 0)
    return lambda x: (x - mean) / sd
