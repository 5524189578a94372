"""The sentences follow the results."""

import pytest

from report.stores import Study, quick


def said(study):
    return " ".join(quick(study.save()).text.split())


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path).dataset(n=300)


@pytest.mark.parametrize(
    ("skill", "phrases"),
    [
        (4, ["best? a. ", "from it? None.", "help? Yes.", "it helped a (+", "controls? Yes: a."]),
        (2, ["from it? 1 of 1:", "help? Not detectably."]),
        (0.5, ["best? b, a control.", "help? No.", "it hurt a (-", "controls? No.", "behind the"]),
    ],
)
@pytest.mark.parametrize("rank_by", ["", "brier"])
def test_a_method_against_its_twin(tmp_path, skill, phrases, rank_by):
    study = Study(tmp_path, rank_by=rank_by).dataset(n=300)
    text = said(study.add("a", skill, twin="b").add("b", role="control"))
    if rank_by:  # less is better, so the signs turn
        phrases = [phrase.translate(str.maketrans("+-", "-+")) for phrase in phrases]
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert ("controls? Yes" in text) == (skill == 4)


@pytest.mark.parametrize(("budget", "asked"), [("all", False), (200, False), (199, True)])
def test_with_every_label_nothing_is_said_of_unlabelled_data(study, budget, asked):
    study.add("a", 4, budget=budget, twin="b").add("b", budget=budget)
    assert ("help?" in said(study)) == asked


def test_beating_the_controls_means_beating_each(study):
    study.add("a", 3).add("weak", 0, role="control").add("strong", 2.95, role="control")
    assert "controls? Yes" not in said(study)


def test_leaky_and_swept_rows_never_win(study):
    study.add("a").add("leak", 9, leaky=True).add("a", 9, variant="t=1", swept={"t": 1}, sweep="T")
    text = said(study)
    assert "best? a. " in text and "leak [leaky]" in text and "t=1" in text
    ranked = quick(study.save()).leaderboard.dropna(subset="rank")
    assert ranked[["method", "variant"]].to_numpy().tolist() == [["a", ""]]


def test_a_wholly_leaky_run_has_no_verdict(study):
    assert "No verdict" in said(study.add("a", leaky=True))


def test_equal_scores_share_first_place(study):
    assert "best? a and b. They share" in said(study.add("a", 30).add("b", 30))


def test_holm_covers_every_pair_and_twins_apart(study):
    study.add("a", 4, twin="d").add("b", 2).add("c", 2).add("d", 0, role="control")
    found = quick(study.save()).comparisons.set_index(["question", "method"])
    assert found.p_holm["best", "d"] / found.p["best", "d"] == pytest.approx(6)
    assert found.p_holm["unlabelled", "a"] == found.p["unlabelled", "a"]
    assert found.difference["best", "d"] == -found.difference["control", "a"] < 0


def test_rows_tested_on_other_folds_are_not_compared(study):
    study.add("a")
    study.folds = 5
    study.add("a", variant="holdout=site", swept={"protocol.holdout": "site"})
    assert quick(study.save()).comparisons.empty


@pytest.mark.parametrize(("skill", "synthetic", "warned"), [(4, 0, 1), (1, 0, 0), (4, 1, 0)])
def test_implausible_accuracy_on_real_scans(tmp_path, skill, synthetic, warned):
    study = Study(tmp_path).dataset(kind="volume", synthetic=bool(synthetic)).add("a", skill)
    assert ("rare for real scans" in said(study)) == warned


@pytest.mark.parametrize(
    ("plugin", "synthetic", "shown"), [("adni", 0, 1), ("table", 0, 0), ("adni", 1, 0)]
)
def test_published_figures_appear_only_beside_their_real_data(tmp_path, plugin, synthetic, shown):
    rows = [{"budget": 30, "method": "a", "ACC": 85.47}, {"budget": 60, "method": "b", "ACC": 1}]
    published = {"dataset": "adni", "citation": "A paper", "notes": ["A misprint."], "rows": rows}
    study = Study(tmp_path, published=published).dataset(plugin=plugin, synthetic=bool(synthetic))
    quick(study.add("a").save())
    text = (tmp_path / "leaderboard.md").read_text()
    assert [mark in text for mark in ("Published: ACC", "85.47", "A misprint.")] == [shown] * 3
    assert ("ynthetic" in text) == synthetic


@pytest.mark.parametrize("classes", [("NC", "AD"), ("NC", "MCI", "AD")])
def test_published_figures_appear_only_beside_their_task(tmp_path, classes):
    published = {"dataset": "adni", "classes": ["NC", "MCI", "AD"], "citation": "A paper"}
    study = Study(tmp_path, published=published | {"rows": [{"budget": 30, "method": "a"}]})
    quick(study.dataset("adni", classes=classes, synthetic=False).add("a").save())
    assert ("A paper" in (tmp_path / "leaderboard.md").read_text()) == (len(classes) == 3)
