"""scikit-learn's classifiers with their search spaces, and the other controls by name."""

from collections.abc import Sequence
from typing import Any

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import SelfTrainingClassifier

import adbench
from adbench_plugins.methods import TUNED

from .few_columns import DEMOGRAPHICS, BestFeature, CdrTree
from .logistic import Logistic
from .spreading import Spreading

SKLEARN = "Pedregosa et al. 2011, JMLR 12:2825"
PENALTIES = 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 10.0  # as scikit-learn's inverse, C
COLUMNS = 5, 15, 50, 0


def control(
    summary: str,
    estimator: Any,
    semi_supervised: bool = False,
    takes: int = 0,
    **space: Sequence[Any],
) -> adbench.Sklearn:
    """The estimator's parameters and `takes`, its number of columns, won the search of `space`."""
    about = adbench.About(
        summary, SKLEARN, "control", space={"max_columns": COLUMNS} | space, **TUNED
    )
    wrapper = Logistic if space.keys() & {"C", "estimator__C"} else adbench.Sklearn
    return wrapper(estimator, semi_supervised, about, max_columns=takes)


CONTROLS: dict[str, adbench.Method] = {
    "logistic": control(
        "Ridge logistic regression", LogisticRegression(C=0.03, max_iter=1000), C=PENALTIES
    ),
    "logistic-balanced": control(
        "Logistic regression that weighs every class alike",
        LogisticRegression(C=0.03, max_iter=1000, class_weight="balanced"),
        C=PENALTIES,
    ),
    "lda": control(
        "Linear discriminant analysis with a shrunken covariance",
        LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.7),
        takes=200,
        shrinkage=("auto", 0.1, 0.3, 0.5, 0.7, 0.9, 0.97),
        max_columns=(5, 15, 50, 200),  # its time grows with their cube
    ),
    "random-forest": control(
        "A random forest of 100 trees",
        RandomForestClassifier(min_samples_leaf=2, max_features=0.05),
        min_samples_leaf=(1, 2, 4),
        max_features=(0.05, "sqrt", 0.5),
    ),
    "boosted-trees": control(
        "Gradient-boosted trees",
        GradientBoostingClassifier(
            n_estimators=50, max_depth=1, min_samples_leaf=5, subsample=0.8, max_features="sqrt"
        ),
        learning_rate=(0.01, 0.03, 0.1),
        n_estimators=(50, 100),
        max_depth=(1, 2, 3),
        min_samples_leaf=(1, 3, 5),
    ),
    "self-training": control(
        "Logistic regression retrained on its confident labels",
        SelfTrainingClassifier(LogisticRegression(C=0.1, max_iter=1000)),
        semi_supervised=True,
        estimator__C=PENALTIES,
        threshold=(0.75, 0.9, 0.97),
    ),
    "label-spreading": control(
        "Labels spread over a nearest-neighbour graph",
        Spreading(kernel="knn", n_neighbors=30, alpha=0.8, max_iter=200),
        semi_supervised=True,
        takes=5,
        n_neighbors=(7, 15, 30),
        alpha=(0.2, 0.5, 0.8, 0.95),
    ),
    "demographics": DEMOGRAPHICS,
    "best-feature": BestFeature(),
    "cdr-tree": CdrTree(),
    "majority": adbench.Sklearn(
        DummyClassifier(),
        about=adbench.About("Always the commonest class", role="control", learns=False),
    ),
}
