"""stagemix: a semi-supervised mixture of stages, averaged with a linear model and with trees."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

import adbench
from adbench_plugins.methods import TUNED

from .labelled import Labelled
from .mixture import Discriminant, fit_mixture

Train = adbench.Train[np.ndarray]

MAX_POOL = 5000  # unlabelled rows used; they arrive shuffled
TREES, FOLDS = 100, 4
UNORDERED = 0.2  # the share of a second mixture, which ignores the classes' order


@dataclass(frozen=True)
class StageMix:
    about = adbench.About(
        "A semi-supervised mixture of disease stages, averaged with a linear model and trees",
        inputs="all",
        space={
            "mixture": (1.0, 2.0, 4.0),
            "trees": (0.5, 1.0, 2.0),
            "C": (0.03, 0.1, 0.3),
            "width": (50, 100, 200),
            "temperature": (1.0, 2.0, 4.0),
            "pool_weight": (1.0, 3.0, 10.0),
            "diagonal_rows": (10.0, 20.0, 60.0),
        },
        **TUNED,
    )

    unlabelled: bool = True
    order: bool = True  # use the classes' order, where they have one
    mixture: NonNegativeFloat = 4.0  # each expert's weight in the average
    linear: NonNegativeFloat = 1.0
    trees: NonNegativeFloat = 0.5
    validate: bool = True  # reweight them by how they do on held-out labels
    prior_rows: PositiveFloat = 20.0  # the weights above count as this many held-out rows
    width: PositiveInt = 100  # the strongest columns that the mixture takes
    pool_weight: PositiveFloat = 3.0  # see `fit_mixture`
    diagonal_rows: PositiveFloat = 60.0
    temperature: PositiveFloat = 2.0  # divides the mixture's log-likelihoods
    C: PositiveFloat = 0.03  # the linear model's inverse penalty

    def __post_init__(self) -> None:
        if not (self.mixture or self.linear or self.trees):
            raise ValueError("one of mixture, linear and trees must be above 0.")

    def fit(self, train: Train) -> adbench.Predictor:
        weights, experts = zip(*self._experts(train, TREES), strict=True)
        shares = np.array(weights) / sum(weights)
        if self.validate and len(held_out := self._held_out(train)):
            shares = reweighted(shares, held_out, self.prior_rows)
        return Average(shares, experts)

    def cost(self, shape: tuple[int, ...], device: str) -> float:
        return 0.15

    def _experts(self, train: Train, trees: int) -> Iterator[tuple[float, adbench.Predictor]]:
        """Each fitted expert, with its weight before validation."""
        ordered = self.order and train.ordered and train.n_classes > 2
        if self.mixture and ordered:
            yield self.mixture * (1 - UNORDERED), self._mixture(train, ordered=True)
        if self.mixture:
            yield self.mixture * (UNORDERED if ordered else 1), self._mixture(train, ordered=False)
        for weight, estimator in (
            (self.linear, LogisticRegression(alpha=1 / self.C, max_iter=1000)),
            (self.trees, ExtraTreesClassifier(trees, min_samples_leaf=2)),
        ):
            if weight:
                yield weight, adbench.Sklearn(estimator).fit(train)

    def _held_out(self, train: Train) -> np.ndarray:
        """Rows × experts: the probability of a row's label, from experts that did not see it."""
        found = []
        for held in adbench.person_folds(train.y, train.people, FOLDS):
            rest = replace(train, x=train.x[~held], y=train.y[~held])
            experts = self._experts(rest, TREES // FOLDS)
            p = np.array([expert(train.x[held]) for _, expert in experts])
            found += list(p[:, np.arange(held.sum()), train.y[held]].T)
        return np.array(found)

    def _mixture(self, train: Train, ordered: bool) -> adbench.Predictor:
        present, y, counts = np.unique(train.y, return_inverse=True, return_counts=True)
        columns = np.argsort(-Labelled(train.x, y, ordered).explained, kind="stable")[: self.width]
        pool = train.unlabelled[: MAX_POOL if self.unlabelled and train.has_pool else 0, columns]
        data = Labelled(train.x[:, columns], y, ordered)
        model = fit_mixture(data, pool, self.pool_weight, self.diagonal_rows)
        slopes = np.zeros((train.x.shape[1], train.n_classes))
        offsets = np.full(train.n_classes, -np.inf)
        slopes[np.ix_(columns, present)] = model.slopes / self.temperature
        offsets[present] = model.offsets / self.temperature + np.log(counts)
        return Posterior(Discriminant(slopes, offsets))


@dataclass(frozen=True)
class SupervisedStageMix(StageMix):
    about = replace(
        StageMix.about,
        summary="stagemix on the labelled rows alone",
        twin=False,
        ignores=("pool_weight",),
    )

    unlabelled: bool = False


def reweighted(prior: np.ndarray, held_out: np.ndarray, prior_rows: float) -> np.ndarray:
    """The weights that make the held-out labels likeliest, by EM with a Dirichlet prior."""
    weights = prior
    for _ in range(50):
        joint = weights * (held_out + 1e-9)
        credit = (joint / joint.sum(1, keepdims=True)).sum(0)
        weights = (credit + prior_rows * prior) / (len(held_out) + prior_rows)
    return weights


@dataclass(frozen=True, eq=False)
class Posterior:
    logits: Discriminant

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return softmax(self.logits(rows), axis=1)


@dataclass(frozen=True, eq=False)
class Average:
    weights: np.ndarray
    experts: tuple[adbench.Predictor, ...]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        predictions = np.array([expert(rows) for expert in self.experts])
        return np.average(predictions, axis=0, weights=self.weights)
