"""Any scikit-learn classifier as a method."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from adbench.contracts.method import About, Predictor, Train
from adbench.errors import InputError


@dataclass(frozen=True)
class Sklearn:
    """Fits a fresh, seeded copy of `estimator`. Its parameters are the method's settings."""

    estimator: Any
    semi_supervised: bool = False  # also pass the unlabelled rows, marked -1
    about: About = About()
    max_columns: int = 0  # how many of the strongest columns it takes; 0 is all

    def __post_init__(self) -> None:
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "get_params"):
            raise InputError("adbench.Sklearn takes a scikit-learn estimator: SVC(), not SVC.")
        if type(self.max_columns) is not int or self.max_columns < 0:
            raise InputError(
                f"max_columns must be a count, or 0 for all, not {self.max_columns!r}."
            )
        balanced = self.about.balanced or _weighs_classes_alike(self.estimator)
        vars(self)["about"] = replace(self.about, twin=self.semi_supervised, balanced=balanced)

    def get_settings(self) -> dict[str, Any]:
        return self.estimator.get_params() | {"max_columns": self.max_columns}

    def with_settings(self, changes: Mapping[str, Any]) -> Self:
        from sklearn.base import clone

        parameters = dict(changes)
        max_columns = parameters.pop("max_columns", self.max_columns)
        estimator = clone(self.estimator).set_params(**parameters)
        for part in (estimator, *estimator.get_params().values()):
            if hasattr(part, "_parameter_constraints"):
                part._validate_params()
        declared = self.about.balanced and not _weighs_classes_alike(self.estimator)
        about = replace(self.about, balanced=declared)
        return replace(self, estimator=estimator, about=about, max_columns=max_columns)

    def fit(self, train: Train[np.ndarray]) -> Predictor:
        from sklearn.base import clone

        model = clone(self.estimator)
        unset = [name for name, value in model.get_params().items() if value is None]
        model.set_params(**{name: train.seed for name in unset if name.endswith("random_state")})
        x, y = train.x, train.y
        if self.semi_supervised:
            x = np.concatenate([x, train.unlabelled])
            y = np.concatenate([y, np.full(len(train.unlabelled), -1)])
        return FittedEstimator(model.fit(x, y), train.n_classes)


@dataclass(frozen=True)
class FittedEstimator:
    model: Any
    n_classes: int

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((len(rows), self.n_classes))
        probabilities[:, self.model.classes_] = self.model.predict_proba(rows)
        return probabilities


def _weighs_classes_alike(estimator: Any) -> bool:
    """Whether its parameters ask for equal classes, in a pipeline or an ensemble too."""
    if hasattr(estimator, "steps"):
        return _weighs_classes_alike(estimator.steps[-1][1])
    calibrated = type(estimator).__name__ == "CalibratedClassifierCV"
    if calibrated or getattr(estimator, "probability", 0) is True:
        return False  # calibration restores the classes' shares
    priors = getattr(estimator, "priors", None)
    inner = getattr(estimator, "estimator", None)
    return (
        str(getattr(estimator, "class_weight", "")).startswith("balanced")
        or (priors is not None and np.ptp(priors) == 0)
        or (inner is not None and _weighs_classes_alike(inner))
    )
