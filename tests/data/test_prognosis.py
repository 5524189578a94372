import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import adbench

NAMES = np.array(["stable", "progressed", "unknown"])
OPTIONS = {"label": "dx", "subject": "id", "time": "month", "outcome": "AD", "horizon": 36}
ANCHORS = {"stays": "0:MCI 36:MCI", "declines": "0:MCI 12:AD", "healthy": "0:NC 48:NC"}


def visits(histories):
    """A table from each person's visits, written as month:diagnosis."""
    rows = [
        (person, float(visit.split(":")[0] or "nan"), visit.split(":")[1] or None)
        for person, history in (histories | ANCHORS).items()
        for visit in history.split()
    ]
    table = pd.DataFrame(rows, columns=["id", "month", "dx"])
    return table.assign(score=np.random.default_rng(0).normal(20, 3, len(table)).round(3))


def outcomes(cohort):
    return dict(zip(cohort.people, NAMES[cohort.y], strict=True))


@pytest.fixture
def study():
    """120 people with yearly visits. Memory at the first one predicts who declines."""
    rng = np.random.default_rng(0)
    rows = []
    for person in range(120):
        memory, age = rng.normal(20, 4), rng.uniform(60, 85)
        onset = np.exp((memory - 20) / 6 + rng.normal(1.2, 0.5))
        for year in range(rng.integers(2, 8)):
            dx = "AD" if year >= onset else "MCI"
            scores = memory - year + rng.normal(), rng.normal(15, 4)
            rows.append((f"P{person:03}", 12 * year, dx, age + year, *scores))
    return pd.DataFrame(rows, columns=["id", "month", "dx", "age", "memory", "fluency"]).round(2)


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("0:MCI 36:AD", "progressed"),
        ("0:NC 12:MCI 24:AD 48:", "progressed"),
        ("100:MCI 130:AD", "progressed"),  # time runs from the person's own first visit
        ("24:AD 0:MCI", "progressed"),
        ("0:MCI 36:MCI 48:AD", "stable"),
        ("0:MCI 12:NC 60:NC", "stable"),
        ("0:MCI 24:MCI 48:AD", "unknown"),  # it may have come on either side of the horizon
        ("0:MCI 35:MCI", "unknown"),
        ("0:MCI 48:", "unknown"),
        ("0:MCI", "unknown"),
        ("0:MCI 12:AD 48:MCI", "unknown"),
        ("0:MCI 48:MCI :AD", "unknown"),
        ("0: 12:AD", "unknown"),
        ("0:AD 12:MCI 48:MCI", None),
        (":MCI", None),
    ],
)
def test_one_history(read, history, expected):
    assert outcomes(read(visits({"person": history}), **OPTIONS)).get("person") == expected


STAGES = st.sampled_from(["NC", "MCI", "AD"])


@given(st.dictionaries(st.integers(1, 60), STAGES, max_size=5), STAGES, st.integers(0, 500))
def test_any_history_follows_the_definition(read, later, first, offset):
    history = " ".join(f"{month + offset}:{dx}" for month, dx in (later | {0: first}).items())
    onset = min((month for month, dx in later.items() if dx == "AD"), default=99)
    without = max((month for month, dx in later.items() if dx != "AD"), default=0)
    if onset <= 36:
        expected = "progressed" if without < onset else "unknown"
    else:
        expected = "stable" if without >= 36 else "unknown"
    found = outcomes(read(visits({"person": history}), **OPTIONS))
    assert found.get("person") == (None if first == "AD" else expected)


def test_people_are_counted_by_reason(read):
    table = visits({"a": "0:AD", "b": "0:MCI 12:MCI", "c": "0:MCI 12:AD 24:MCI"})
    cohort = read(table, **OPTIONS, start="mci")
    assert cohort.exclusions == {
        "later visit": 6,
        "at or past the outcome at the first visit": 1,
        "not MCI at the first visit": 1,
    }
    notes = " ".join(cohort.notes)
    assert "withdrawn at a later visit: 1; follow-up ends before the horizon: 1" in notes
    assert "among people of known outcome" in cohort.preparation


def test_a_later_stage_has_passed_the_outcome(read):
    table = visits({"skips": "0:NC 12:AD", "past": "0:AD 12:AD"})
    expected = {"skips": "progressed", "healthy": "stable"}
    assert outcomes(read(table, **OPTIONS | {"outcome": "MCI"})) == expected
    rated = table.assign(dx=table.dx.map({"NC": 0, "MCI": 0.5, "AD": 1}))
    assert outcomes(read(rated, **OPTIONS | {"outcome": 0.5})) == expected


def test_codes_that_are_not_in_order_are_queried(read):
    table = visits({})
    coded = table.assign(dx=table.dx.map({"NC": 1, "AD": 2, "MCI": 3}))
    with pytest.raises(adbench.InputError, match="List the stages in order"):
        read(coded, **OPTIONS | {"outcome": 2})
    assert outcomes(read(coded, **OPTIONS | {"outcome": 2}, classes="1,3,2"))["stays"] == "stable"


def test_a_class_left_out_does_not_move_the_first_visit(read):
    table = visits({"late": "0:NC 12:MCI 24:AD"})
    assert set(outcomes(read(table, **OPTIONS, classes="MCI,AD"))) == {"stays", "declines"}


@pytest.mark.parametrize("horizon", ["36m", "3y", "3 years"])
def test_dates_and_visit_codes_give_what_months_give(read, study, horizon):
    expected = outcomes(read(study, **OPTIONS))
    dates = [pd.Timestamp("2007-01-17") + pd.DateOffset(months=month) for month in study.month]
    codes = [f"m{month:02}" if month else "bl" for month in study.month]
    written = [f"{date:%d/%m/%Y}" for date in dates], [int(f"{date:%Y%m%d}") for date in dates]
    for times in (dates, *written, codes):
        table = study.assign(month=times)
        assert outcomes(read(table, **OPTIONS | {"horizon": horizon})) == expected


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("Screening", "Month {}"),
        ("Baseline visit", "{}-month follow-up"),
        ("baseline_arm_1", "month_{}_arm_1"),
        ("ses-M000", "ses-M{:03}"),
    ],
)
def test_visits_named_in_words(read, study, first, later):
    named = study.assign(month=[later.format(month) if month else first for month in study.month])
    assert outcomes(read(named, **OPTIONS)) == outcomes(read(study, **OPTIONS))


def test_a_first_visit_that_cannot_be_timed_is_not_skipped(read, study):
    named = study.assign(month=[f"m{month}" if month else "entry" for month in study.month])
    with pytest.raises(adbench.InputError, match="such as 'entry'"):
        read(named, **OPTIONS)


def test_codes_for_missing_are_no_times_and_no_stages(read):
    table = visits({"a": "0:MCI 999:MCI", "b": "0:MCI -4:NC 24:AD"})
    with pytest.raises(adbench.InputError, match="--missing 'month=-4,999'"):
        read(table, **OPTIONS)
    found = outcomes(read(table, **OPTIONS, missing="-4", start="MCI"))
    assert (found["a"], found["b"]) == ("unknown", "progressed")
    table = visits({"a": "0:MCI 12:9"}).replace({"NC": "0", "MCI": "0.5", "AD": "1"})
    with pytest.raises(adbench.InputError, match="whether '9' comes"):
        read(table, **OPTIONS | {"outcome": 1})
    assert outcomes(read(table, **OPTIONS | {"outcome": 1}, classes="0,0.5,1"))["a"] == "unknown"


def test_death_does_not_show_that_someone_stayed_stable(read):
    table = visits({"a": "0:MCI 48:Deceased"})
    with pytest.raises(adbench.InputError, match="whether 'Deceased' comes"):
        read(table, **OPTIONS)
    assert outcomes(read(table, **OPTIONS, classes="NC,MCI,AD"))["a"] == "unknown"


def test_of_two_visits_at_one_time_the_earlier_gives_the_values(read, study):
    coarse = study.assign(month=study.month // 24 * 24)[::-1]
    cohort = read(coarse, **OPTIONS | {"horizon": 24}, features="memory")
    first = study.groupby("id").memory.first()
    assert list(cohort.x[:, 0]) == list(first[cohort.people])


def test_predictions_name_the_visit_by_the_time_column(study):
    assert list(adbench.predict("lda", study, study[:2], **OPTIONS).visit) == ["0", "12"]


def test_later_values_change_no_prediction(study):
    rng, later = np.random.default_rng(1), study.month > 0
    scrambled = study.copy()
    scrambled.loc[later, ["age", "memory", "fluency"]] = rng.uniform(-50, 999, (later.sum(), 3))
    new = study[~later].drop(columns=["dx", "month"])
    first, second = (
        adbench.predict("self-training", t, new, **OPTIONS) for t in (study, scrambled)
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)
    assert np.corrcoef(first.p_progressed, new.memory)[0, 1] < -0.8


def test_columns_that_record_the_follow_up_are_no_features(read, study):
    people = study.groupby("id")
    ever = people.dx.transform(lambda dx: (dx == "AD").any())
    onset = study.month.where(study.dx == "AD").groupby(study.id).transform("min")
    leaky = study.assign(
        q7=onset.fillna(0),
        q8=(onset <= 24).astype(int),
        fluency_last=people.fluency.transform("last"),
        fluency_2y=people.fluency.shift(-2),
        fluency_t2=people.fluency.shift(-1),
        naming_w1=np.random.default_rng(1).normal(size=len(study)),
        naming_w2=np.random.default_rng(2).normal(size=len(study)),
        eeg_delta=np.random.default_rng(0).normal(size=len(study)),
        flag=ever.astype(int),
        seen=people.month.transform("size"),
        exit_age=people.age.transform("max"),
        memory_m12=people.memory.shift(-1),
    )
    cohort = read(leaky, **OPTIONS)
    assert cohort.features == ("age", "memory", "fluency", "naming_w1", "eeg_delta")
    assert {"month", "flag", "seen", "exit_age", "memory_m12"} <= set(cohort.dropped)
    insisted = read(leaky, **OPTIONS, features="+seen")
    assert insisted.features == (*cohort.features, "seen")
    assert "'seen' records the length of follow-up" in " ".join(insisted.notes)


def test_one_row_each_is_a_status_at_the_end_of_follow_up(read):
    table = pd.DataFrame({"years": [2, 5, 7, 5, 9, 3, 4, 6], "status": [1, 1, 1, 0, 2, 0, 2, None]})
    table["score"] = [21.5, 22.1, 23.7, 24.2, 25.9, 26.3, 27.4, 28.8]
    cohort = read(table, label="status", outcome=1, time="years", horizon=5)
    assert list(cohort.y) == [1, 1, 0, 0, 0, -1, -1, -1]
    assert cohort.features == ("score",)
    by_age = table.rename(columns={"years": "age"})  # no control may read this age either
    assert "age" not in read(by_age, label="status", outcome=1, time="age", horizon=5).covariates


@pytest.mark.parametrize(
    ("status", "outcome"), [([0, 0.5, 1, 2], 1), (["Dead", "NC", "MCI", "AD"], "MCI")]
)
def test_a_last_status_beyond_the_outcome_has_reached_it(read, status, outcome):
    table = pd.DataFrame({"years": [6, 7, 2, 3], "dx": status, "score": [21.5, 22.1, 23.7, 24.2]})
    assert list(read(table, label="dx", outcome=outcome, time="years", horizon=5).y) == [0, 0, 1, 1]


def test_a_test_set_is_labelled_alike(cli, study):
    first = study.id < "P070"
    study[first].to_csv("a.csv", index=False)
    study[~first].to_csv("b.csv", index=False)
    ended = cli(
        "adbench run --data a.csv --test-data b.csv --label dx --subject id --outcome AD --time "
        "month --horizon 36 --methods lda --budgets all --draws 1 --engine local --no-figures"
    )
    assert ended.status == 0, ended.text
    assert "stable/progressed" in ended.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"horizon": None}, "needs --outcome CLASS, --time COL and --horizon N"),
        ({"time": None}, "needs --outcome CLASS, --time COL and --horizon N"),
        ({"outcome": None}, "needs --outcome CLASS, --time COL and --horizon N"),
        ({"horizon": "3y"}, "as a number in the same unit"),
        ({"horizon": -3}, "positive length"),
        ({"horizon": 3}, "Nobody is known to reach AD"),
        ({"horizon": 3000}, "Shorten --horizon"),
        ({"outcome": "FTD"}, "Choose from: MCI, AD"),
        ({"start": "AD"}, "Nobody is left"),
    ],
)
def test_mistakes_are_named(read, study, change, message):
    with pytest.raises(adbench.InputError, match=message):
        read(study, **OPTIONS | change)


@pytest.mark.parametrize(
    ("file", "label", "time", "horizon", "counts"),
    [
        ("paquid-5y/Paquid.RData", "status", "time", 5, [605, 1834, 122]),
        ("prime-care-home/PRIME.rda", "Event", "Time", 24, [105, 382, 96]),
    ],
)
def test_real_survival_tables(read, real_data, file, label, time, horizon, counts):
    from sklearn.metrics import roc_auc_score

    cohort = read(real_data / file, label=label, outcome=1, time=time, horizon=horizon)
    assert list(np.bincount(cohort.y + 1)) == counts
    assert not [name for name in cohort.features if name in (time, "Depcen") or "change" in name]
    if "DSST" in cohort.features:
        known, dsst = cohort.y >= 0, cohort.x[:, cohort.features.index("DSST")]
        assert roc_auc_score(cohort.y[known], -dsst[known]) == pytest.approx(0.7985, abs=5e-5)


def test_real_visit_files(read, real_data):
    options = {"subject": "ID", "time": "age", "horizon": 10}
    paquid = pd.read_csv(real_data / "paquid/paquid.csv")
    as_it_comes = read(real_data / "paquid/paquid.csv", label="dem", outcome=1, **options)
    paquid["now"] = ((paquid.dem == 1) & (paquid.age >= paquid.agedem)).astype(int)
    derived = read(paquid, label="now", outcome=1, **options)
    assert outcomes(as_it_comes) == outcomes(derived)
    for cohort in (as_it_comes, derived, read(paquid, label="HIER", outcome=2, **options)):
        assert not {"dem", "agedem", "age"} & set(cohort.features)
        assert {"MMSE", "IST", "age_init"} <= set(cohort.features)
    oasis = read(
        real_data / "oasis-2/oasis2.csv", label="CDR", outcome=1, time="MR Delay", horizon=1095
    )
    assert list(np.bincount(oasis.y + 1)) == [67, 57, 13]
    assert not [name for name in oasis.features if name.startswith(("Group", "MR Delay"))]
