"""Nothing that a method should not see reaches it."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import adbench
from adbench.api.running import plan
from adbench.data.splits import Splitter
from adbench.runner.plan import Plan
from harness_kit import fits, run, table


@pytest.fixture(scope="module")
def noise():
    """Labels unrelated to 2,000 columns; a person's three visits are nearly alike."""
    frame, rng = table(120, visits=3, width=2000, signal=0), np.random.default_rng(1)
    columns = frame.columns[:2000]
    alike = np.repeat(rng.normal(size=(120, 2000)), 3, axis=0) + 0.05 * frame[columns].to_numpy()
    return type(frame)(alike, columns=columns).assign(dx=frame.dx, subject=frame.subject)


def scores(report):
    board = report.leaderboard.query("metric == 'balanced_accuracy' and unit == 'person'")
    return board.query("role != 'reference'").set_index("method")["mean"]


def test_every_method_is_at_chance_on_noise(noise, tmp_path):
    options = {"methods": None, "budgets": [30], "folds": 2, "draws": 1, "twins": False}
    options["settings"] = {"steps": 30, "n_estimators": 20, "protocol.top": 15}
    found = scores(run(noise, tmp_path, **options))
    assert len(found) >= 14
    assert (abs(found - 1 / 3) < 0.13).all(), found  # three standard errors
    assert abs(found.mean() - 1 / 3) < 0.06


def test_selecting_on_all_labels_finds_signal_in_noise_and_is_marked(noise, tmp_path):
    report = run(
        noise, tmp_path, budgets=[60], settings={"protocol.selection": "leaky", "protocol.top": 15}
    )
    assert scores(report)["logistic"] > 0.5
    assert report.leaderboard.leaky.all()
    assert "leaky" in (tmp_path / "leaderboard.md").read_text().lower()


def test_scrambling_hidden_and_test_labels_changes_no_prediction(tmp_path, monkeypatch):
    """One split is held fixed, while every label outside its labelled rows is redrawn."""
    frame, real, init = table(90, width=30), Splitter.split, Plan.__post_init__
    options = {
        "methods": None,
        "folds": 2,
        "draws": 1,
        "settings": {"steps": 10, "n_estimators": 5},
    }
    benchmark = plan(data=frame, label="dx", engine="local", out=tmp_path, budgets=[15], folds=3)
    split = real(benchmark.plans[0].splitter, 0, 15, 0, (0, 1, 2))
    monkeypatch.setattr(Splitter, "split", lambda _, fold, *__: replace(split, fold=fold))
    honest = run(frame, tmp_path / "honest", **options)

    def scramble(self):
        y = np.random.default_rng(0).permutation(self.loaded.cohort.y)
        y[split.labelled] = self.loaded.cohort.y[split.labelled]
        self.loaded = replace(self.loaded, cohort=replace(self.loaded.cohort, y=y))
        init(self)

    monkeypatch.setattr(Plan, "__post_init__", scramble)
    scrambled = run(frame, tmp_path / "scrambled", **options)
    assert scores(scrambled)["logistic"] < scores(honest)["logistic"] - 0.2
    for method in scores(honest).index:
        one, other = (fits(tmp_path / name, method)[0] for name in ("honest", "scrambled"))
        assert np.array_equal(one.parts["test"].probabilities, other.parts["test"].probabilities)


def test_a_method_gets_copies_without_identifiers(tmp_path):
    seen = []

    @dataclass(frozen=True)
    class Vandal:
        about = adbench.About(inputs="raw")

        def fit(self, train):
            seen.append((repr(train), train.x.sum(), train.y.sum(), train.x.base))
            train.x[:], train.unlabelled[:], train.y[:] = 0, 0, 0
            return lambda rows: np.full((len(rows), 3), 1 / 3)

    report = run(table(), tmp_path / "both", methods=[Vandal(), "logistic"])
    assert all("S0-" not in text and x and y and base is None for text, x, y, base in seen)
    assert scores(report)["logistic"] == scores(run(table(), tmp_path / "alone"))["logistic"]
