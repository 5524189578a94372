from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import adbench
from adbench.config.protocol import Protocol
from adbench.config.registry import Registry
from adbench.methods.neural import base
from adbench.methods.tuning import inner_folds
from adbench.runner.standalone import training_set
from adbench.store.folder import Store
from adbench_plugins.methods.controls.logistic import Logistic

LOGISTIC = Logistic(LogisticRegression())
QUICK = {"label": "dx", "budgets": 30, "folds": 2, "draws": 2, "engine": "local", "figures": False}


def train_for(method, x, y, people=None, top=15):
    cohort = adbench.Cohort(
        x=x,
        y=y,
        people=np.asarray(range(len(y)) if people is None else people).astype(str),
        classes=tuple(map(str, range(y.max() + 1))),
        ordered=True,
        features=tuple(map(str, range(x.shape[1]))),
    )
    return training_set(method, cohort, Protocol(top), 0)[0]


def test_scores_equal_a_grid_search_on_the_same_folds():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    grid = {"C": [0.001, 0.3, 1000]}
    tuned = adbench.Tuned(LOGISTIC, grid, metric="brier")
    train = train_for(tuned, rng.normal(size=(60, 8)) + y[:, None] * 0.6, y)
    cv = [(np.setdiff1d(range(60), held), held) for _, held, _ in inner_folds(train, 5)]
    penalties = {"alpha": [1 / c for c in grid["C"]]}
    search = GridSearchCV(LogisticRegression(), penalties, cv=cv, scoring="neg_brier_score")
    search.fit(train.x, train.y)
    choice = tuned.fit(train)
    assert -choice.scores == pytest.approx(search.cv_results_["mean_test_score"], abs=1e-4)
    assert (choice.settings, search.best_params_) == ({"C": 0.3}, {"alpha": 1 / 0.3})
    assert choice(train.x) == pytest.approx(search.predict_proba(train.x))


def test_selecting_among_noise_does_not_flatter_the_inner_scores():
    tuned, y = adbench.Tuned(LOGISTIC, {"C": [1]}), np.arange(60) % 2
    noise = np.random.default_rng(0).normal(size=(5, 60, 2000))
    trains = [train_for(tuned, x, y) for x in noise]
    assert np.mean([tuned.fit(train).scores for train in trains]) == pytest.approx(0.5, abs=0.08)
    assert np.mean([tuned.fit(replace(t, unselected=None)).scores for t in trains]) > 0.8


@given(st.lists(st.integers(1, 9), min_size=2, max_size=3), st.integers(1, 3), st.integers(2, 6))
def test_inner_folds_part_people_and_keep_every_class(counts, visits, n_folds):
    y = np.repeat(np.repeat(range(len(counts)), counts), visits)
    people = np.arange(len(y)) // visits
    train = train_for(adbench.Tuned(LOGISTIC, {"C": [1]}), np.c_[people] * 1.0, y, people)
    folds = inner_folds(train, n_folds)
    for inner, _, x in folds:
        assert set(inner.y) == set(y)
        assert not np.isin(x, np.r_[inner.x, inner.unlabelled]).any()
    held = sorted(row for _, rows, _ in folds for row in rows)
    assert held == [row for row, c in enumerate(train.y) if counts[c] > 1]


def test_one_candidate_is_the_untuned_method(cohort):
    methods = {"plain": "logistic", "tuned": adbench.Tuned("logistic", {"C": [0.03]})}
    board = adbench.run(cohort, methods=methods, settings={"protocol.top": 2}, **QUICK).leaderboard
    brier = board[board.metric == "brier"].set_index("method")["mean"]
    assert brier["tuned"] == brier["plain"]


def test_neural_fits_are_stacked_and_take_the_runs_settings(cohort, monkeypatch):
    stacks = []

    def train_in_stacks(splits, real=base.train_in_stacks):
        stacks.append((splits[0].method.steps, len(splits)))
        return real(splits)

    monkeypatch.setattr(base, "train_in_stacks", train_in_stacks)
    tuned = adbench.Tuned("supervised", {"learning_rate": [1e-9, 1e-2]}, folds=3)
    report = adbench.run(cohort, methods={"t": tuned}, settings={"steps": 30}, out="out", **QUICK)
    assert report.complete
    assert stacks == [(30, 24), (30, 4)]  # 2 candidates × 4 splits × 3 folds, then the winner
    (entry,) = Store("out").index.entries
    assert entry.settings["learning_rate"] == [1e-9, 1e-2]
    assert entry.twin == ""


def test_tuned_methods_keep_the_contract():
    table = adbench.Tuned("logistic", {"C": [0.1, 10]})
    scans = adbench.Tuned("voxel-svm", {"penalties": [(1,), (10,)]}, folds=2)
    findings = adbench.check({"table": table, "scans": scans})
    assert findings.passed, findings


@dataclass(frozen=True)
class Point:
    name = value = "tuning_plugin"

    def load(self):
        return __import__(self.name)


def test_an_installed_plugin_may_tune_by_name(monkeypatch, tmp_path):
    Path("tuning_plugin.py").write_text(
        "import adbench\n@adbench.hookimpl\ndef adbench_methods():\n"
        "    return {'tuned': adbench.Tuned('lda', {'shrinkage': [0.1, 0.9]})}\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    points = [*adbench.config.registry.entry_points(group="adbench"), Point()]
    monkeypatch.setattr("adbench.config.registry.entry_points", lambda group: points)
    assert Registry().methods["tuned"].method.estimator.solver == "lsqr"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {"c": [1]}}, "Did you mean 'C'"),
        ({"space": {"C": [-1]}}, "Bad LogisticRegression setting"),
        ({"space": {"C": 1}}, "list of values"),
        ({"space": {"solver": "saga"}}, "list of values"),
        ({"space": {}}, "list of values"),
        ({"space": {"C": range(1, 99), "max_iter": range(1, 99)}}, "limit is 1,000"),
        ({"space": {"C": [1]}, "folds": 1}, "two or more"),
        ({"space": {"C": [1]}, "metric": "acuracy"}, "Did you mean 'accuracy'"),
    ],
)
def test_mistakes_are_named_at_once(options, message):
    with pytest.raises(adbench.InputError, match=message):
        adbench.Tuned(LOGISTIC, **options)


@dataclass(frozen=True)
class Scribbles:
    """Asks for every feature, and writes over all that it is given."""

    about = adbench.About(unselected=True)

    unused: int = 0

    def fit(self, train):
        assert len(train.unselected.x) == len(train.x)
        assert train.unselected.x.shape[1] == 3
        model = LogisticRegression().fit(train.x, train.y)
        for values in (train.x, train.unlabelled, train.unselected.x):
            assert values.any()
            values[:] = 0

        def predict(rows):
            p = model.predict_proba(rows)
            rows[:] = 0
            return p

        return predict


def test_each_candidate_gets_its_own_copy_of_all_that_it_asks_for(cohort):
    model = adbench.Classifier(adbench.Tuned(Scribbles(), {"unused": [1, 2]}), top=2)
    y = cohort.dx.where(cohort.index < 60, "-1")
    first, second = model.fit(cohort[["memory", "fluency", "noise"]], y).predictor_.scores
    assert first == second > 0.5


@pytest.mark.filterwarnings("error")
def test_logistic_regression_states_only_the_penalty_that_it_uses():
    by_c, by_alpha = (Logistic(LogisticRegression(**p)) for p in ({"C": 0.1}, {"alpha": 10}))
    assert "alpha" not in adbench.settings_of(by_c)
    assert adbench.settings_of(by_alpha)["alpha"] == 10
    x, y = np.arange(20.0)[:, None], np.arange(20) // 10
    train = train_for(by_c, x, y, np.arange(20))
    assert by_c.fit(train)(x) == pytest.approx(by_alpha.fit(train)(x))
