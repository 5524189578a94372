"""Any scikit-learn classifier as a method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.errors import InputError
from adbench.method import About, Predictor, Train


@dataclass(frozen=True)
class Sklearn:
    """Fits a fresh, seeded copy of `estimator`. Its parameters are the method's settings."""

    estimator: Any
    semi_supervised: bool = False  # also pass the unlabelled rows, marked -1
    about: About = About()

    def __post_init__(self) -> None:
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "get_params"):
            raise InputError("adbench.Sklearn takes a scikit-learn estimator: SVC(), not SVC.")

    def fit(self, train: Train) -> Predictor:
        from sklearn.base import clone

        model = clone(self.estimator)
        unseeded = [
            name
            for name, value in model.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        model.set_params(**dict.fromkeys(unseeded, train.seed))
        x, y = train.x, train.y
        if self.semi_supervised:
            x = np.concatenate([x, train.unlabelled])
            y = np.concatenate([y, np.full(len(train.unlabelled), -1)])
        return _Fitted(model.fit(x, y), train.n_classes)


@dataclass(frozen=True)
class _Fitted:
    model: Any
    n_classes: int

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((len(rows), self.n_classes))
        probabilities[:, self.model.classes_] = self.model.predict_proba(rows)
        return probabilities
