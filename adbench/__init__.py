"""Benchmarks for Alzheimer's classification. Plugins import these names and no others."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adbench.api import run as run
    from adbench.checks import check as check
    from adbench.classifier import Classifier as Classifier
    from adbench.cohort import Cohort as Cohort
    from adbench.cohort import Dataset as Dataset
    from adbench.cohort import Source as Source
    from adbench.errors import InputError as InputError
    from adbench.estimator import Sklearn as Sklearn
    from adbench.files import data_folder as data_folder
    from adbench.files import replacing as replacing
    from adbench.hooks import hookimpl as hookimpl
    from adbench.method import About as About
    from adbench.method import Method as Method
    from adbench.method import Prediction as Prediction
    from adbench.method import Predictor as Predictor
    from adbench.method import Train as Train
    from adbench.metric import Metric as Metric
    from adbench.metric import Resamples as Resamples
    from adbench.neural.base import Neural as Neural
    from adbench.neural.network import ConvNet as ConvNet
    from adbench.neural.step import Step as Step
    from adbench.prediction import predict as predict
    from adbench.stages import Checkpoint as Checkpoint
    from adbench.tables import cohort_from_table as cohort_from_table
    from adbench.tables import diagnoses as diagnoses
    from adbench.tables import people_of as people_of
    from adbench.tables import read_table as read_table
    from adbench.tuning import Tuned as Tuned
    from adbench.volumes import Volumes as Volumes

__version__ = "0.2.0"

# Each name is imported on first use, so that `adbench --help` loads no numerical library.
_HOMES = {
    "About": "method",
    "Checkpoint": "stages",
    "Classifier": "classifier",
    "Cohort": "cohort",
    "ConvNet": "neural.network",
    "Dataset": "cohort",
    "InputError": "errors",
    "Method": "method",
    "Metric": "metric",
    "Neural": "neural.base",
    "Prediction": "method",
    "Predictor": "method",
    "Resamples": "metric",
    "Sklearn": "estimator",
    "Source": "cohort",
    "Step": "neural.step",
    "Train": "method",
    "Tuned": "tuning",
    "Volumes": "volumes",
    "check": "checks",
    "cohort_from_table": "tables",
    "data_folder": "files",
    "diagnoses": "tables",
    "hookimpl": "hooks",
    "people_of": "tables",
    "predict": "prediction",
    "read_table": "tables",
    "replacing": "files",
    "run": "api",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'adbench' has no attribute {name!r}")
        return getattr(import_module(f"adbench.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
