from statistics import NormalDist

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import adbench
from adbench_plugins.datasets.scans.meta_roi import CENTRES
from adbench_plugins.datasets.scans.phantom import Phantom
from adbench_plugins.datasets.scans.space import distance
from plugins.datasets.scans.scan_tools import labels, loaded


def first_visits(**settings):
    return Phantom(people=3000, **settings).plan().query("visit == 0")


def test_groups_have_the_stated_ratios():
    ratios = first_visits().groupby("label")["suvr"].agg(["mean", "std"]).loc[["NC", "MCI", "AD"]]
    assert np.allclose(ratios, [[1.30, 0.11], [1.23, 0.13], [1.07, 0.14]], atol=0.012)


def test_the_effect_scales_the_gap_between_the_planted_ratios():
    people = first_visits(effect=0.7).query("label != 'MCI'")
    measured = roc_auc_score(people["label"] == "NC", people["suvr"])
    gap, sd = 0.7 * (1.30 - 1.07), 0.11 + 0.7 * (0.14 - 0.11)
    assert measured == pytest.approx(NormalDist().cdf(gap / np.hypot(0.11, sd)), abs=0.02)


def test_without_an_effect_nothing_tells_the_groups_apart():
    scans = Phantom(people=3000, effect=0).plan()
    people = scans.groupby("subject").agg(
        label=("label", "first"), suvr=("suvr", "first"), age=("age", "min"), n=("visit", "size")
    )
    people["spread"] = abs(people["suvr"] - 1.3)
    for column in ("suvr", "spread", "age", "n"):
        assert roc_auc_score(people["label"] == "AD", people[column]) == pytest.approx(
            0.5, abs=0.04
        )


def test_the_ratio_survives_scanning_and_preprocessing():
    settings = {"people": 3, "effect": 2, "voxel": 2}
    cohort = loaded(None, "phantom", **settings).cohort
    measured = cohort.x[:][:, distance(*CENTRES) <= 10].mean(axis=1)
    assert np.allclose(measured, Phantom(**settings).plan()["suvr"], atol=0.06)
    assert np.allclose(cohort.table[:, cohort.features.index("meta_roi")], measured, atol=0.03)
    assert cohort.x.shape == (3, 80, 100, 76)
    assert labels(cohort) == ["NC", "MCI", "AD"]
    assert np.diff(Phantom(people=5).plan()["age"][4:]) == pytest.approx([1])
    assert cohort.synthetic and cohort.ordered and not cohort.exclusions


def test_a_seed_gives_the_same_scans_in_any_cache(tmp_path, monkeypatch):
    def drawn(**settings):
        paths = Phantom(voxel=4, **settings).listing(adbench.Source()).scans["path"]
        return [path.read_bytes() for path in paths]

    first = drawn(people=3)
    monkeypatch.setenv("ADBENCH_DATA", str(tmp_path))
    assert drawn(people=4)[:3] == first
    assert not set(drawn(people=3, seed=1)) & set(first)
