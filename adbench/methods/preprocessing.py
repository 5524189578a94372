"""A method's inputs, made from a split's training rows and its visible labels alone."""

from dataclasses import dataclass, field, replace

import numpy as np

from adbench.contracts.method import Train
from adbench.contracts.stages import BaseStageCache
from adbench.contracts.volumes import Inputs, table_of
from adbench.data.splits import Split
from adbench.methods.scaling import SCALERS, Scaler
from adbench.methods.selection import Ranking, rank
from adbench.methods.terms import Terms


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """How rows of the cohort become one fit's inputs."""

    columns: np.ndarray
    scaler: Scaler | None = None
    strengths: np.ndarray = field(default_factory=lambda: np.zeros(0))
    source: np.ndarray | None = None  # the cohort's columns that it reads, if not all of them

    @property
    def used(self) -> np.ndarray:
        """The cohort's columns that reach the method."""
        return self.columns if self.source is None else self.source[self.columns]

    def __call__(self, x: Inputs, rows: np.ndarray) -> Inputs:
        if not isinstance(x, np.ndarray):
            return x.take(rows)
        x = x[rows] if self.source is None else x[np.ix_(rows, self.source)]
        return (self.scaler(x) if self.scaler else x).take(self.columns, axis=1)


class ScaledFold:
    """A training fold's rows, scaled once for all of its splits."""

    def __init__(self, x: np.ndarray, rows: np.ndarray, preprocessing: str) -> None:
        self.x, self.rows = x, rows
        self.scaler = SCALERS[preprocessing].fit(x[rows])
        self.scaled = self.scaler(x[rows])
        self.neutral = self.scaler(np.full((1, x.shape[1]), np.nan))

    def take(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.scaled[np.ix_(self.rows.searchsorted(rows), columns)]

    def rank(self, rows: np.ndarray, y: np.ndarray, ordered: bool) -> Ranking:
        """Gaps count as neutral, so that imputed values do not make a column look stronger."""
        scaled = self.scaled[self.rows.searchsorted(rows)]
        return rank(np.where(np.isnan(self.x[rows]), self.neutral, scaled), y, ordered)


@dataclass
class TrainBuilder:
    """Makes each split's `Train` and `Preprocessing`. It caches the latest fold's scaling."""

    x: Inputs  # the cohort's inputs
    device: str = "cpu"
    stage_cache: BaseStageCache = field(default_factory=BaseStageCache)
    _latest: tuple[object, ScaledFold] | None = None

    def inputs(self, terms: Terms) -> Inputs:
        return self.x if terms.table is None else terms.table

    def __call__(self, terms: Terms, split: Split) -> tuple[Train, Preprocessing]:
        about, x = terms.about, self.inputs(terms)
        held = split.held & about.validation
        scaled = about.inputs in ("selected", "all")
        fold = self._fold(terms, split) if scaled or terms.ranked else None
        everything = np.arange(len(terms.features))
        preprocessing = Preprocessing(everything, fold.scaler if fold and scaled else None)
        if fold and terms.ranked:
            rows, y = split.labelled[~held], split.y[~held]
            ranking = terms.leaked or fold.rank(rows, y, terms.ordered)
            ranking = _required_first(ranking, terms).first(terms.width)
            preprocessing = Preprocessing(ranking.columns, preprocessing.scaler, ranking.strengths)

        def take(rows: np.ndarray, columns: np.ndarray) -> Inputs:
            return fold.take(rows, columns) if fold and scaled else Preprocessing(columns)(x, rows)

        def part(columns: np.ndarray, mask: np.ndarray, has_pool: bool) -> Train:
            return Train(
                x=take(split.labelled[mask], columns),
                y=split.y[mask],
                unlabelled=take(split.pool if has_pool else split.labelled[mask], columns),
                has_pool=has_pool,
                people=split.people[mask],
                classes=terms.classes,
                ordered=terms.ordered,
                features=tuple(terms.features[column] for column in columns),
                decision=terms.protocol.decision,
                seed=split.seed,
                device=self.device,
                stage_cache=self.stage_cache,
            )

        def whole(columns: np.ndarray) -> Train:
            train = part(columns, ~held, len(split.pool) > 0 and not terms.twin)
            validation = part(columns, held, False) if about.validation else None
            return replace(train, validation=validation)

        train = whole(preprocessing.columns)
        if about.unselected and terms.ranked and not terms.leaked:
            train = replace(train, unselected=whole(everything))
        return train, preprocessing

    def _fold(self, terms: Terms, split: Split) -> ScaledFold:
        rows, preprocessing = np.union1d(split.labelled, split.pool), terms.protocol.preprocessing
        key = rows.tobytes(), preprocessing, terms.features
        if self._latest is None or self._latest[0] != key:
            self._latest = key, ScaledFold(table_of(self.inputs(terms)), rows, preprocessing)
        return self._latest[1]


def _required_first(ranking: Ranking, terms: Terms) -> Ranking:
    """The features that a method requires count among its columns, however weak they are."""
    required = [terms.features.index(name) for name in terms.about.requires]
    order = np.argsort(~np.isin(ranking.columns, required), kind="stable")
    return Ranking(ranking.columns[order], ranking.strengths[order])
