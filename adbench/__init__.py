"""Benchmarks for diagnostic classifiers. Plugins import these names and no others."""

import ast
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adbench.api.classifier import Classifier as Classifier
    from adbench.api.model import Model as Model
    from adbench.api.model import load_model as load_model
    from adbench.api.prediction import fit as fit
    from adbench.api.prediction import predict as predict
    from adbench.api.running import run as run
    from adbench.api.tuning import tune as tune
    from adbench.checks import check as check
    from adbench.config.settings import configured as configured
    from adbench.config.settings import settings_of as settings_of
    from adbench.contracts.analysis import Analysis as Analysis
    from adbench.contracts.analysis import Extras as Extras
    from adbench.contracts.blocks import Cell as Cell
    from adbench.contracts.blocks import Figure as Figure
    from adbench.contracts.blocks import Table as Table
    from adbench.contracts.cohort import Cohort as Cohort
    from adbench.contracts.cohort import Dataset as Dataset
    from adbench.contracts.cohort import Source as Source
    from adbench.contracts.hooks import hookimpl as hookimpl
    from adbench.contracts.method import About as About
    from adbench.contracts.method import Configurable as Configurable
    from adbench.contracts.method import Method as Method
    from adbench.contracts.method import Prediction as Prediction
    from adbench.contracts.method import Predictor as Predictor
    from adbench.contracts.method import Stackable as Stackable
    from adbench.contracts.method import StacksVariants as StacksVariants
    from adbench.contracts.method import Train as Train
    from adbench.contracts.method import about as about
    from adbench.contracts.method import fit_each as fit_each
    from adbench.contracts.metric import Metric as Metric
    from adbench.contracts.metric import Resamples as Resamples
    from adbench.contracts.schema import Column as Column
    from adbench.contracts.schema import Schema as Schema
    from adbench.contracts.stages import Checkpoint as Checkpoint
    from adbench.contracts.vocabulary import Stage as Stage
    from adbench.contracts.vocabulary import Vocabulary as Vocabulary
    from adbench.contracts.volumes import Volumes as Volumes
    from adbench.data.folds import person_folds as person_folds
    from adbench.data.tables import cohort_from_table as cohort_from_table
    from adbench.data.tables import column_key as column_key
    from adbench.data.tables import column_names as column_names
    from adbench.data.tables import column_role as column_role
    from adbench.data.tables import diagnoses as diagnoses
    from adbench.data.tables import encode_rows as encode_rows
    from adbench.data.tables import people_of as people_of
    from adbench.data.tables import read_dates as read_dates
    from adbench.data.tables import read_table as read_table
    from adbench.errors import InputError as InputError
    from adbench.files import data_folder as data_folder
    from adbench.files import replacing as replacing
    from adbench.methods.cuda import cuda_graphed as cuda_graphed
    from adbench.methods.neural.base import Neural as Neural
    from adbench.methods.neural.network import ConvNet as ConvNet
    from adbench.methods.neural.network import Perceptron as Perceptron
    from adbench.methods.neural.step import Step as Step
    from adbench.methods.sklearn import Sklearn as Sklearn
    from adbench.methods.tuning import Tuned as Tuned
    from adbench.store.records import SMALLEST_GROUP as SMALLEST_GROUP
    from adbench.store.sources import code_hash as code_hash

__version__ = "0.3.1"

# Each name above is imported on first use, so that `adbench --help` loads no numerical library.
_HOMES = {
    node.names[0].name: str(node.module)
    for node in ast.walk(ast.parse(Path(__file__).read_bytes()))
    if isinstance(node, ast.ImportFrom) and node.names[0].asname
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'adbench' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
