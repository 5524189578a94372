"""stagemix: three experts on normalised scores, weighted by cross-validation."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

import adbench

from .experts import Labelled, kernel, mixture, sparse
from .scores import imputer, normaliser


@dataclass(frozen=True)
class StageMix:
    about = adbench.About("A mixture of disease stages, checked against the labels", inputs="raw")

    def fit(self, train: adbench.Train) -> adbench.Predictor:
        rows = np.vstack([train.x, train.unlabelled[:5000]])
        varies = np.fmax.reduce(rows) > np.fmin.reduce(rows)
        normalise = normaliser(rows[:, varies], 0.5)
        fill = imputer(normalise(rows[:, varies]))
        x, pool = np.split(fill(normalise(rows[:, varies])), [len(train.y)])
        data = Labelled(x, train.y, train.ordered)
        experts = mixture(data, pool, 3), sparse(data), kernel(data)
        prior = np.log(data.members.mean(0))

        def predict(rows: np.ndarray) -> np.ndarray:
            z = fill(normalise(rows[:, varies]))
            return np.average([softmax(e(z) + prior, 1) for e in experts], 0, [2, 1, 1])

        return predict
