"""Controls that show how much a few columns tell by themselves."""

from dataclasses import dataclass

from pydantic import PositiveFloat, PositiveInt
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import adbench
from adbench_plugins.methods import TUNED

from .logistic import Logistic

DEMOGRAPHICS = Logistic(
    LogisticRegression(C=100.0, max_iter=1000),
    about=adbench.About(
        "Logistic regression on age, sex and education alone",
        role="control",
        inputs="all",
        columns=("age", "sex", "education"),
        space={"C": (0.01, 0.03, 0.1, 0.3, 1.0, 10.0, 100.0)},
        **TUNED,
    ),
)


@dataclass(frozen=True)
class BestFeature:
    """It takes its column as read, since imputation would bring in the other columns."""

    about = adbench.About(
        "Logistic regression on the one column that is strongest on the labelled rows",
        role="control",
        twin=False,
        inputs="raw",
        space={"C": (1.0, 3.0, 10.0, 30.0, 100.0)},
        **TUNED,
    )
    max_columns = 1

    C: PositiveFloat = 1.0

    def fit(self, train: adbench.Train) -> adbench.Predictor:
        imputer = SimpleImputer(keep_empty_features=True)
        model = make_pipeline(imputer, StandardScaler(), LogisticRegression(alpha=1 / self.C))
        return adbench.Sklearn(model).fit(train)


@dataclass(frozen=True)
class CdrTree:
    about = adbench.About(
        "A depth-2 tree on CDR-SB and MMSE, which define ADNI's diagnoses",
        role="control",
        twin=False,
        inputs="raw",
        requires=("CDRSB", "MMSETOTAL"),
        columns=("CDRSB", "MMSETOTAL"),
        space={"depth": (1, 2, 3)},
    )

    depth: PositiveInt = 2

    def fit(self, train: adbench.Train) -> adbench.Predictor:
        return adbench.Sklearn(DecisionTreeClassifier(max_depth=self.depth)).fit(train)
