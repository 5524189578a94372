"""The built-in metrics."""

from functools import partial

import adbench


@adbench.hookimpl
def adbench_metrics() -> dict[str, "adbench.Metric"]:
    from adbench_plugins.metrics import decisions, probabilities

    share = partial(adbench.Metric, weighted=True, limits=(0, 1))
    return {
        "accuracy": share(decisions.accuracy, "Accuracy"),
        "balanced_accuracy": share(decisions.balanced_accuracy, "Balanced accuracy", primary=True),
        "auc": share(probabilities.auc, "AUC"),
        "f1": share(decisions.f1, "F1"),
        "sensitivity": share(decisions.sensitivity, "Sensitivity"),
        "specificity": share(decisions.specificity, "Specificity"),
        "precision": share(decisions.precision, "Precision"),
        "brier": share(probabilities.brier, "Brier", higher_is_better=False, limits=(0, 2)),
        "ece": share(probabilities.ece, "ECE", higher_is_better=False),
    }
