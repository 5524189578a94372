"""What the report shows beyond scores: errors, curves and selected features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from adbench.scores.pooling import Predictions
from adbench.store.records import SMALLEST_GROUP, FitResult

ROC_GRID = np.linspace(0, 1, 51) ** 2  # false-positive rates, closest where the curve bends
CALIBRATION_BINS = 10

Curve = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Selected:
    features: pd.DataFrame  # by column number: `share` of splits and mean `strength`, best first
    overlap: float  # the share of their features that two splits have in common, on average
    size: int


@dataclass(frozen=True, eq=False)
class Details:
    seconds: float
    n_train: int  # people in the largest training fold, labelled or not
    fold_sizes: np.ndarray
    confusion: np.ndarray  # people in the mean draw: true × predicted class
    roc: Curve
    calibration: Curve
    selection: Selected | None


def details(fits: Sequence[FitResult], tested: Predictions) -> Details:
    return Details(
        seconds=float(np.mean([fit.seconds for fit in fits])),
        n_train=max(fit.n_train for fit in fits),
        fold_sizes=np.unique(tested.folds, return_counts=True)[1],
        confusion=tested.sample().confusion.mean((2, 3)),
        roc=roc(tested),
        calibration=calibration(tested),
        selection=selection(fits),
    )


def roc(block: Predictions) -> Curve:
    """The mean curve over draws and, with over two classes, over each against the rest."""
    n_classes, rates = block.probabilities.shape[2], []
    for c in [1] if n_classes == 2 else range(n_classes):
        positive = block.y == c
        if min(positive.sum(), (~positive).sum()) < SMALLEST_GROUP:
            continue  # each step of its curve would be one person
        for scores in block.probabilities[:, :, c].T:
            order = np.argsort(-scores)
            ends = np.flatnonzero(np.diff(scores[order], append=-1))  # of each run of ties
            hits = np.r_[0, positive[order].cumsum()[ends]]
            alarms = np.r_[0, ends + 1] - hits
            rates.append(np.interp(ROC_GRID, alarms / alarms[-1], hits / hits[-1]))
    return (np.r_[0, ROC_GRID], np.r_[0, np.mean(rates, 0)]) if rates else (ROC_GRID[:0],) * 2


def calibration(block: Predictions) -> Curve:
    """Mean probability and observed share, in each bin that holds enough people.

    The probability is the positive class's or, with over two classes, the largest.
    """
    likeliest = block.probabilities.argmax(2)
    classes = np.ones_like(likeliest) if block.probabilities.shape[2] == 2 else likeliest
    confidence = np.take_along_axis(block.probabilities, classes[:, :, None], 2).ravel()
    correct = (classes == block.y[:, None]).ravel()
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    n = np.bincount(bins)
    shown = n >= SMALLEST_GROUP * block.decision.shape[1]
    x, y = (np.bincount(bins, values)[shown] / n[shown] for values in (confidence, correct))
    return x, y


def selection(fits: Sequence[FitResult]) -> Selected | None:
    if not all(len(fit.strengths) for fit in fits):
        return None
    strengths = pd.Series(
        np.concatenate([fit.strengths for fit in fits]),
        np.concatenate([fit.columns for fit in fits]),
    ).groupby(level=0)
    n, counts, size = len(fits), strengths.size(), len(fits[0].columns)
    features = pd.DataFrame({"share": counts / n, "strength": strengths.mean()})
    overlap = (counts * (counts - 1)).sum() / (n * (n - 1) * size) if n > 1 else np.nan
    return Selected(features.sort_values(["share", "strength"], ascending=False), overlap, size)
