"""Logistic regression with its penalty set by `C`, which scikit-learn is replacing with `alpha`."""

import warnings
from typing import Any

import adbench


class Logistic(adbench.Sklearn):
    """An estimator that is a logistic regression, or holds one."""

    def get_settings(self) -> dict[str, Any]:
        """Without `alpha` where `C` is given, since it then has no effect."""
        settings = super().get_settings()
        for prefix in ("", "estimator__"):
            if not isinstance(settings.get(f"{prefix}C", ""), str):
                del settings[f"{prefix}alpha"]
        return settings

    def fit(self, train: adbench.Train) -> adbench.Predictor:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'C' was deprecated", FutureWarning)
            return super().fit(train)
