"""The methods text and the checklist say what the run did."""

import re

from adbench.config.registry import Registry
from adbench.report.checklist import checklist
from adbench.report.methods_text import methods_text
from adbench.scores.results import score_store
from adbench.store.folder import Store
from harness_kit import run, table
from report.stores import Study


def scored(store):
    return score_store(store, Registry().metrics)


def documented(results, item):
    (row,) = (row for row in checklist(results).rows if row[0].text.startswith(f"{item}."))
    return row[1].text


def test_two_cohorts_are_described_apart_with_the_changed_settings(tmp_path):
    settings = {"protocol.top": 2, "protocol.decision": "largest", "protocol.train_size": 50}
    run(table(), tmp_path, test_data=table(33, seed=1), settings=settings)
    results = scored(Store(tmp_path))
    text = " ".join(methods_text(results).paragraphs)
    assert "trained on a cohort of 60 people (20 in class NC, 20 in class MCI and 20 in" in text
    assert "separate cohort of 33 people (11 in class NC," in text
    assert "offered the 2 columns with the highest" in text
    assert "predicted the class with the largest probability." in text
    assert "except protocol.train_size=50." in text
    assert "--" not in text
    assert "separate cohort" in documented(results, "16")


def test_cohorts_are_cited_and_exceptions_named(tmp_path):
    study = Study(tmp_path)
    for name, classes in {"x": ("0", "0.5", "1"), "y": ("NC", "AD")}.items():
        study.dataset(name, classes=classes, credit=f"Study {name}.", preparation=f"Made {name}.")
        for method, decision in {"a": "balanced", "b": "balanced", "vote": "own"}.items():
            study.add(method, decision=decision, n_columns=8, citation="A paper.")
    paragraphs = methods_text(scored(study.save())).paragraphs
    text, references = " ".join(paragraphs[:3]), paragraphs[3:]
    assert references[:3] == ["[1] Study x.", "[2] Study y.", "[3] A paper."]
    assert set(map(int, re.findall(r"\[(\d+)]", text))) == set(range(1, len(references) + 1))
    assert "x [1] comprised 90 people (30 in class 0, 30 in class 0.5 and" in text
    assert "4 samples had been excluded (no scores: 4)." in text
    assert "Made y." in text and "AD was the positive" in text and "did not average F1" in text
    assert "except that vote predicted the class chosen by its own published rule" in text


def test_the_settings_of_a_method_that_did_not_run_are_left_out(tmp_path):
    study = Study(tmp_path, set={"a.depth": 3, "absent.depth": 4}).dataset().add("a")
    assert "except a.depth=3." in " ".join(methods_text(scored(study.save())).paragraphs)


def test_the_checklist_covers_all_27_items_once(tmp_path):
    items = checklist(scored(Study(tmp_path).dataset().add("a").save())).rows
    spans = [[int(n) for n in item.text.split(".")[0].split("–")] for item, _, _ in items]
    assert [n for span in spans for n in range(span[0], span[-1] + 1)] == list(range(1, 28))
    assert all(known.text or to_add.text for _, known, to_add in items)


def test_the_text_names_what_the_authors_left_out_and_what_each_method_used(tmp_path):
    methods, settings = "logistic,best-feature", {"logistic.max_columns": 2}
    run(table(), tmp_path, methods=methods, settings=settings, drop=["score3"], seed=7, draws=1)
    results = scored(Store(tmp_path))
    text = " ".join(methods_text(results).paragraphs)
    assert "We left out score3." in text and "seed was 7." in text
    assert "3 folds of people, stratified by class" in text
    assert "controls were logistic (Ridge logistic regression) [1] and best-feature (" in text
    assert "logistic used the 2 strongest at most and best-feature used only the strongest" in text
    assert "unscaled and unimputed to best-feature." in text
    assert "Brier score" in documented(results, "23")
