"""The one rule that turns every method's probabilities into classes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from adbench.contracts.method import About, Prediction, Predictor, Train, predict
from adbench.contracts.volumes import Inputs


@dataclass(frozen=True, eq=False)
class Decision:
    """Choose the class with the largest probability times its weight."""

    weights: np.ndarray
    own: bool = False  # keep the decision that the method made

    @classmethod
    def of(cls, about: About, train: Train) -> Self:
        """Under `balanced`, a class weighs the inverse of its share of the labels.

        A method that was trained for equal classes has made that shift already.
        """
        counts = np.bincount(train.y, minlength=train.n_classes)
        if train.decision == "largest" or about.balanced:
            return cls(np.ones(train.n_classes), about.decides)
        return cls((counts > 0) * len(train.y) / np.maximum(counts, 1), about.decides)

    def predict(self, predictor: Predictor, rows: Inputs) -> Prediction:
        prediction = predict(predictor, rows, len(self.weights))
        if self.own:
            return prediction
        p = prediction.probabilities
        weighted = p * self.weights
        tied = weighted >= weighted.max(1, keepdims=True) - 1e-12  # then the likelier class wins
        return replace(prediction, decision=np.where(tied, p, -1).argmax(1))
