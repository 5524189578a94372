"""The terms on which a method competes: the columns that it is offered, and the protocol."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from adbench.config.protocol import Protocol
from adbench.config.settings import settings_of
from adbench.contracts.cohort import Cohort
from adbench.contracts.method import About, Method, about
from adbench.contracts.volumes import Volumes
from adbench.digest import digest
from adbench.errors import InputError
from adbench.methods.scaling import SCALERS
from adbench.methods.selection import Ranking, rank


@dataclass(frozen=True, eq=False, kw_only=True)
class Terms:
    """All that decides how a split's rows become one method's inputs."""

    about: About
    protocol: Protocol
    classes: tuple[str, ...]
    ordered: bool
    features: tuple[str, ...]
    offered: int  # how many of the features the protocol allows
    width: int  # how many the method takes
    table: np.ndarray | None = None  # the method's inputs, if they are not the cohort's `x`
    joined: bool = False  # whether scores were joined to the cohort's scans
    leaked: Ranking | None = None  # a ranking on all labels, if the protocol asks for one
    twin: bool = False  # give the labelled inputs in place of the pool

    @property
    def ranked(self) -> bool:
        """Whether the method is given its columns strongest first."""
        return self.about.inputs == "selected" or self.width < len(self.features)

    @property
    def content(self) -> str:
        """A hash of what, beside the cohort and the split, a fit's inputs depend on."""
        rules = self.protocol.preprocessing, self.protocol.decision
        leaked = self.leaked and self.leaked.columns
        return digest(self.classes, self.features, self.width, rules, self.table, leaked, self.twin)

    def applicable(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a method's settings, and of the protocol's, that have an effect on it."""
        about = self.about
        chooses = about.inputs != "volume" and not about.columns
        applies = {
            "top": chooses,
            "columns": chooses and self.joined,
            "selection": chooses and self.ranked,
            "preprocessing": about.inputs in ("selected", "all"),
            "decision": not about.decides,
        }
        protocol = {k: v for k, v in settings_of(self.protocol).items() if applies.get(k, True)}
        own = {name: value for name, value in settings.items() if name not in about.ignores}
        return own | {f"protocol.{name}": value for name, value in protocol.items()}


def obstacle(about: About, cohort: Cohort) -> str:
    """Why a method cannot run on a cohort; empty if it can."""
    x = cohort.x
    known: Collection[str] = cohort.features
    if about.inputs == "volume":
        if not isinstance(x, Volumes):
            return "needs scans"
        known = x.covariates
    elif not cohort.features:
        return "needs a table of scores"
    if absent := [name for name in about.requires if name not in known]:
        return f"needs {' and '.join(absent)}"
    if about.columns and _own_columns(about, cohort).empty:
        return f"needs {' or '.join(about.columns)}"
    return ""


def terms_of(method: Method, cohort: Cohort, protocol: Protocol, task: Sequence[int]) -> Terms:
    """The terms for the task of these class numbers."""
    info, features, table = about(method), cohort.features, None
    if info.inputs == "volume":
        features = ()
    elif info.columns or isinstance(cohort.x, Volumes):
        own = _own_columns(info, cohort) if info.columns else _of_scans(info, cohort, protocol)
        features, table = tuple(own.columns), own.to_numpy(np.float64)
    top = 0 if info.columns else protocol.top
    offered = min(top or len(features), len(features))
    width = min(max_columns(method) or offered, offered)
    terms = Terms(
        about=info,
        protocol=protocol,
        classes=tuple(cohort.classes[c] for c in task),
        ordered=cohort.ordered,
        features=features,
        offered=offered,
        width=width,
        table=table,
        joined=bool(cohort.joined),
    )
    if protocol.selection == "leaky" and terms.ranked and not info.columns:
        leaked = _leaked(cohort, cohort.table if table is None else table, protocol, task)
        return replace(terms, leaked=leaked)
    return terms


def max_columns(method: object) -> int:
    """How many of the offered columns a method asks for, where 0 is all.

    A wrapper asks for what the method inside it does, unless it chooses among several numbers.
    """
    wanted = getattr(method, "max_columns", settings_of(method).get("max_columns"))
    return wanted if isinstance(wanted, int) else 0


def _own_columns(about: About, cohort: Cohort) -> pd.DataFrame:
    """The features with a control's names or roles, or else the covariates of those names."""
    features = pd.DataFrame(cohort.table, columns=list(cohort.features), copy=False)
    covariates = cohort.covariates.reset_index(drop=True)
    found = [pd.DataFrame(index=features.index)]
    for name in about.columns:
        column = cohort.schema.with_role(name)
        if own := [f for f in (column.features if column else [name]) if f in features]:
            found.append(features[own])
        elif name in covariates and (known := covariates[name].notna()).any():
            found.append(pd.get_dummies(covariates[[name]], drop_first=True)[known])
    return pd.concat(found, axis=1).astype(float)


def _of_scans(about: About, cohort: Cohort, protocol: Protocol) -> pd.DataFrame:
    """The columns of a scan cohort's table that `protocol.columns` and the method ask for."""
    scores = [name for name in cohort.features if name in cohort.joined]
    scans = [name for name in cohort.features if name not in cohort.joined]
    names = {"scans": scans, "scores": scores, "both": scans + scores}[protocol.columns]
    if not names:
        raise InputError(
            f"protocol.columns={protocol.columns} leaves no feature. Scores come from --with "
            "TABLE, and --drop and --features must leave some of both kinds."
        )
    table = pd.DataFrame(cohort.table, columns=list(cohort.features), copy=False)
    return table[list(dict.fromkeys([*names, *about.requires]))]


def _leaked(cohort: Cohort, table: np.ndarray, protocol: Protocol, task: Sequence[int]) -> Ranking:
    """One ranking on every label, test labels too."""
    rows = np.isin(cohort.y, task)
    x, y = table[rows], np.searchsorted(task, cohort.y[rows])
    return rank(SCALERS[protocol.preprocessing].fit(x)(x), y, cohort.ordered)
