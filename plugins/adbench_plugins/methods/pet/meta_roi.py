"""The control that PET reviewers ask for: one ratio of uptake."""

from sklearn.linear_model import LogisticRegression

import adbench
from adbench_plugins.datasets.scans.meta_roi import COLUMN
from adbench_plugins.methods.controls.logistic import Logistic


def control() -> adbench.Sklearn:
    about = adbench.About(
        "Logistic regression on one ratio: uptake in the regions that AD dims most, over the pons",
        "Landau et al. 2011, doi:10.1016/j.neurobiolaging.2009.07.002",
        role="control",
        columns=(COLUMN,),
    )
    return Logistic(LogisticRegression(), about=about)
