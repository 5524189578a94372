"""Choosing a method's settings by cross-validation within its labelled rows."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import Any, cast

import numpy as np

from adbench.config.lineup import name_of, resolve
from adbench.config.registry import Registry
from adbench.config.settings import configured, settings_of
from adbench.contracts.method import (
    About,
    HasExtras,
    Method,
    Prediction,
    Predictor,
    Train,
    about,
    cost_of,
    fit_each,
    predict,
    stacks,
)
from adbench.contracts.metric import Metric, Resamples, as_metric, ranking_metric
from adbench.contracts.volumes import Inputs, table_of
from adbench.data.folds import person_folds
from adbench.digest import seed_of
from adbench.errors import InputError
from adbench.files import Arrays
from adbench.methods.decision import Decision
from adbench.methods.selection import rank
from adbench.methods.terms import max_columns

MAX_CANDIDATES = 1000

Fold = tuple[Train, np.ndarray, Inputs]  # what is learnt from; the held-out rows; their inputs

_finding = ContextVar("finding", default=False)


@dataclass(frozen=True)
class Tuned:
    """`method`, with the values from `space` that score best in inner folds of each split.

    Every combination is tried, and a tie goes to the earliest. `method` and `metric` may be
    names; the default metric is the one that ranks a leaderboard.
    """

    method: Any
    space: Mapping[str, Sequence[Any]]
    folds: int = 5
    metric: Any = ""
    _balanced: bool = field(init=False, repr=False, default=False)  # true of every candidate

    def __post_init__(self) -> None:
        if not isinstance(self.folds, int) or self.folds < 2:
            raise InputError(f"Tuned needs two or more folds, not {self.folds!r}.")
        found = {"space": _grid(self.space), "metric": _metric(self.metric)}
        vars(self).update(found, method=_method(self.method))
        methods = list(map(self._with, self.candidates))  # refuses a wrong name or value early
        vars(self)["_balanced"] = all(about(method).balanced for method in methods)

    @property
    def about(self) -> About:
        inner = about(self.method)
        return replace(
            inner,
            summary=f"{inner.summary or name_of(self.method)}; {', '.join(self.space)} tuned",
            shares="",
            unselected=True,
            balanced=self._balanced,
            space={},
            tuning=f"a grid search over {', '.join(self.space)}, in inner folds of each split",
        )

    @property
    def candidates(self) -> list[dict[str, Any]]:
        return [dict(zip(self.space, row, strict=True)) for row in product(*self.space.values())]

    def cost(self, shape: tuple[int, ...], device: str) -> float:
        return cost_of(self.method, shape, device) * (len(self.candidates) * self.folds + 1)

    def fit(self, train: Train) -> Predictor:
        return self.fit_stack([train])[0]

    def fit_stack(self, trains: Sequence[Train]) -> list[Predictor]:
        candidates, folds = self.candidates, [inner_folds(train, self.folds) for train in trains]
        methods = [self._with(settings) for settings in candidates]
        inner = [train for own in folds for train, _, _ in own]
        predictors = _fit_narrowed([m for m in methods for _ in inner], inner * len(methods))
        scores = np.transpose([list(self._scores(m, predictors, trains, folds)) for m in methods])
        merit = np.nan_to_num(scores if self.metric.higher_is_better else -scores, nan=-np.inf)
        if np.isnan(scores).all(1).any():
            warnings.warn("no candidate could be scored, so the first was used", stacklevel=1)
        best = merit.round(12).argmax(1)
        order = sorted(range(len(best)), key=best.item)  # so that a candidate's splits stack
        winners = _fit_narrowed([methods[c] for c in best[order]], [trains[i] for i in order])
        fitted = dict(zip(order, winners, strict=True))
        for i, c in enumerate(best):
            prior = self._prior(methods[c], trains[i])
            fitted[i] = replace(fitted[i], settings=candidates[c], scores=scores[i], prior=prior)
        return [fitted[i] for i in range(len(trains))]

    def _prior(self, winner: Method, train: Train) -> np.ndarray | None:
        """The class counts, which cancel the decision rule's shift for a balanced winner."""
        info = about(winner)
        if train.decision == "largest" or self._balanced or info.decides or not info.balanced:
            return None
        return np.bincount(train.y, minlength=train.n_classes)

    def _scores(
        self,
        method: Method,
        predictors: Iterator[Predictor],
        trains: Sequence[Train],
        folds: Sequence[list[Fold]],
    ) -> Iterator[float]:
        """For each split, the score of its inner folds' pooled predictions."""
        for train, own in zip(trains, folds, strict=True):
            if not own:
                yield np.nan
                continue
            made = [
                Decision.of(about(method), inner).predict(next(predictors), _copy(x))
                for inner, _, x in own
            ]
            y = train.y[np.concatenate([rows for _, rows, _ in own])]
            p = np.concatenate([one.probabilities for one in made])[:, None]
            decision = np.concatenate([one.decision for one in made])[:, None]
            yield self.metric.score(Resamples(y, p, decision, np.ones((1, len(y))))).item()

    def _with(self, settings: Mapping[str, Any]) -> Method:
        return configured(self.method, settings, name_of(self.method))

    @property
    def stackable(self) -> bool:
        return stacks(self.method)

    def get_settings(self) -> dict[str, Any]:
        return settings_of(self.method) | {name: list(self.space[name]) for name in self.space}

    def with_settings(self, changes: Mapping[str, Any]) -> Tuned:
        """A new value for a tuned setting replaces its candidates, and a list gives several."""
        given = {name: changes[name] for name in self.space if name in changes}
        tuned = {name: v if isinstance(v, list) else [v] for name, v in given.items()}
        fixed = {name: value for name, value in changes.items() if name not in tuned}
        return replace(self, method=self._with(fixed), space={**self.space, **tuned})


@dataclass(frozen=True, eq=False)
class Choice:
    """The winner, refitted on all labelled rows."""

    predictor: Predictor
    columns: np.ndarray | None  # the ones that it takes, if it takes fewer than it is given
    settings: dict[str, Any] = field(default_factory=dict)
    # Of each candidate in the inner folds; not an estimate of test scores.
    scores: np.ndarray = field(default_factory=lambda: np.zeros(0))
    prior: np.ndarray | None = None  # class weights that the winner's probabilities lack

    def __call__(self, rows: Inputs) -> np.ndarray | Prediction:
        if self.prior is None:
            return self.predictor(self._own(rows))
        p = predict(self.predictor, self._own(rows), len(self.prior)).probabilities * self.prior
        return p / p.sum(1, keepdims=True)

    def extra(self, kind: str, rows: Inputs) -> Arrays:
        return cast(HasExtras, self.predictor).extra(kind, self._own(rows))

    def _own(self, rows: Inputs) -> Inputs:
        return rows if self.columns is None else table_of(rows)[:, self.columns]


def _fit_narrowed(methods: list[Method], trains: Sequence[Train]) -> Iterator[Choice]:
    """Fit each candidate on as many columns of its training set as it asks for."""
    columns = list(map(_columns, methods, trains, strict=True))
    own = [t if c is None else _narrowed(t, c) for t, c in zip(trains, columns, strict=True)]
    return map(Choice, fit_each(methods, own), columns, strict=True)


def _columns(method: Method, train: Train) -> np.ndarray | None:
    n = max_columns(method)
    if not (n and n < train.x.shape[1]):
        return None
    return np.arange(n) if about(method).inputs == "selected" else _strongest(train, n)


def _strongest(train: Train, n: int) -> np.ndarray:
    x = np.where(np.isnan(train.x), np.ma.masked_invalid(train.x).mean(0).filled(0), train.x)
    return rank(x, train.y, train.ordered).columns[:n]


def inner_folds(train: Train, n_folds: int) -> list[Fold]:
    """Stratified by person, each with its own choice of features.

    The harness chose `train.x`'s columns with the help of every label, so scoring on those
    columns would favour the candidates that fit noise best.
    """
    source, folds = train.unselected or train, []
    for number, mask in enumerate(person_folds(train.y, train.people, n_folds)):
        held, rows = np.flatnonzero(mask), np.flatnonzero(~mask)
        x = source.x.take(rows, axis=0)
        inner = replace(
            source,
            x=x,
            y=train.y[rows],
            people=train.people[rows],
            unlabelled=source.unlabelled if train.has_pool else x,
            seed=seed_of(train.seed, "inner", number),
        )
        test = source.x.take(held, axis=0)
        if train.unselected:
            columns = _strongest(inner, train.x.shape[1])
            inner, test = replace(_narrowed(inner, columns), unselected=inner), test[:, columns]
        folds.append((inner, held, test))
    return folds


def _narrowed(train: Train, columns: np.ndarray) -> Train:
    return replace(
        train,
        x=train.x[:, columns],
        unlabelled=train.unlabelled[:, columns],
        features=tuple(train.features[column] for column in columns),
        validation=train.validation and _narrowed(train.validation, columns),
    )


def _copy(inputs: Inputs) -> Inputs:
    return inputs.copy("K") if isinstance(inputs, np.ndarray) else inputs


def _grid(space: Any) -> dict[str, tuple]:
    def listed(values: Any) -> tuple:
        if isinstance(values, str | Mapping | set) or not isinstance(values, Iterable):
            return ()
        return tuple(values.tolist() if isinstance(values, np.ndarray) else values)

    grid = {name: listed(space[name]) for name in space} if isinstance(space, Mapping) else {}
    if not grid or not all(grid.values()):
        raise InputError("Tuned needs a list of values for each setting: {'C': [0.1, 1, 10]}.")
    if (n := prod(map(len, grid.values()))) > MAX_CANDIDATES:
        raise InputError(f"That is {n:,} candidates, and the limit is {MAX_CANDIDATES:,}.")
    return grid


def _metric(metric: str | Metric | Callable[..., float]) -> Metric:
    if isinstance(metric, str):
        metrics = Registry().metrics
        metric = metrics[ranking_metric(metrics, metric)]
    return as_metric(metric)


def _method(method: str | Method) -> Method:
    """Looking up a name runs every plugin's hook, so doing it inside a hook could recurse."""
    if not isinstance(method, str):
        return resolve(method, {})
    if _finding.get():
        raise InputError("to tune one of this plugin's methods, give the object and not its name")
    with _finding.set(True):
        return resolve(method, {})
