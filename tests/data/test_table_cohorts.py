"""Classes, people, features and leaks in a plain table."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import adbench
from adbench.contracts.selection import Selection
from adbench.data.tables import encode_rows

SCORES = ("age", "mmse", "volume", "recall")


@pytest.mark.parametrize(
    ("values", "asked", "classes", "ordered", "y"),
    [
        (["Dementia", "cn", "LMCI", "n/a", " SMC"], "", "NC MCI AD", True, [2, 0, 1, -1, 0]),
        (["Alzheimer’s disease", "Healthy control"], "", "NC AD", True, [1, 0]),
        (["AD", "FTD", "CN", "ftd", "FTD"], "", "NC AD FTD", False, [1, 2, 0, 2, 2]),
        (["AD", "Dementia", "FTD"], "", "AD Dementia FTD", False, [0, 1, 2]),
        (["LMCI", "EMCI"], "", "EMCI LMCI", False, [1, 0]),
        (["CN+", "CN-", "AD"], "", "AD CN+ CN-", False, [1, 2, 0]),
        (["Demented", "Nondemented"], "", "Nondemented Demented", True, [1, 0]),
        ([2.0, 10.0, 1.0, np.nan, -1], "", "1 2 10", False, [1, 2, 0, -1, -1]),
        ([-1, 1], "", "-1 1", False, [0, 1]),
        ([True, False], "", "False True", True, [1, 0]),
        (["None", "MCI", "AD"], "", "None MCI AD", False, [0, 1, 2]),
        (["None", "CN", "AD"], "", "NC AD", True, [-1, 0, 1]),
        (["DA", "gc", "CCL"], "GC CCL DA", "GC CCL DA", True, [2, 0, 1]),
        (["CN", "Dementia", "EMCI"], "NC MCI AD", "NC MCI AD", True, [0, 2, 1]),
        (["CN", "EMCI", "LMCI"], "CN EMCI", "CN EMCI MCI", False, [0, 1, 2]),
        ([0, 0.5, 1, 2, 3], "NC=0 Impaired=0.5+1+2", "NC Impaired 3", False, [0, 1, 1, 1, 2]),
        (["SCC+", "SCC-", "MCI", "AD"], "SCC=SCC++SCC- MCI+AD", "SCC MCI+AD", True, [0, 0, 1, 1]),
        (["A+T+", "A-T-", "1=x"], "A-T- 1=x A+T+", "A-T- 1=x A+T+", True, [2, 0, 1]),
        (["CN", "LMCI", "Dementia"], "Well=NC Ill=MCI+AD", "Well Ill", True, [0, 1, 1]),
        ([0.0, 0.5, 1.0], "0 0.5 1.0", "0 0.5 1.0", True, [0, 1, 2]),
    ],
)
def test_diagnoses(values, asked, classes, ordered, y):
    found = adbench.diagnoses(values, asked.split())
    assert (found[0].tolist(), found[1], found[2]) == (y, tuple(classes.split()), ordered)


def test_classes_chooses_rows_and_keeps_the_undiagnosed(read, clinic):
    clinic.loc[0, "dx"] = None
    cohort = read(clinic, label="DX", classes="CN,AD")
    assert (cohort.classes, cohort.ordered) == (("CN", "AD"), True)
    assert np.bincount(cohort.y + 1).tolist() == [1, 19, 20]
    assert cohort.exclusions == {"class not in --classes": 20}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--label 'dx'"),
        ({"label": "dxx"}, "Did you mean 'dx'"),
        ({"label": "volume"}, "60 different values"),
        ({"label": "dx", "classes": "NC,MIC"}, "Did you mean 'MCI'"),
        ({"label": "dx", "classes": "NC,Ill=MIC+AD"}, "Did you mean 'MCI'"),
        ({"label": "dx", "classes": "NC+MCI,MCI+AD"}, "'MCI' twice"),
        ({"label": "dx", "missing": "mmes=9"}, "Did you mean 'mmse'"),
        ({"label": "dx", "name": "../x"}, "--name takes"),
        ({"label": "dx", "drop": "mmes"}, "Did you mean 'mmse'"),
        ({"label": "dx", "drop": ",".join(SCORES)}, "No column is left"),
        ({"label": "dx", "subject": "dx"}, "cannot be both"),
    ],
)
def test_bad_options(read, clinic, options, message):
    with pytest.raises(adbench.InputError, match=message):
        read(clinic, **options)


def test_text_columns_and_covariates(read, clinic):
    table = clinic.assign(
        Sex=["M", "female", "F", None] * 15,
        apoe=["E3E3", "e3e3", "E3E4", "E3E3", "NA"] * 12,
        smoker=[True, False] * 30,
        Centre=[7, 8, 9, 7] * 15,
        seen="2020-01-31",
        remarks=[f"private word {n}" for n in range(60)],
    )
    cohort = read(table, label="dx")
    assert cohort.features == (*SCORES, "Sex=male", "apoe=E3E3", "apoe=E3E4", "smoker=yes")
    nan = np.nan
    expected = [[1, 1, 0, 1], [0, 1, 0, 0], [0, 0, 1, 1], [nan, 1, 0, 0], [1, nan, nan, 1]]
    np.testing.assert_array_equal(cohort.x[:5, 4:], expected)
    assert cohort.covariates.loc[1].to_dict() == {"sex": "female", "age": 73.2, "site": "8"}
    assert "private" not in repr((cohort.notes, cohort.dropped, cohort.features))
    assert read(table, label="dx", features="apoe=E3E4,age").features == ("age", "apoe=E3E4")


@pytest.mark.parametrize("code", [999, 99, -999, -9, -1])
def test_a_code_far_from_the_scores_is_missing(read, clinic, code):
    clinic.loc[5, "mmse"] = code
    cohort = read(clinic, label="dx")
    assert np.argwhere(np.isnan(cohort.x)).tolist() == [[5, 1]]
    assert "mmse" in " ".join(cohort.notes)


def test_real_values_that_look_like_codes_stay(read, clinic):
    clinic.loc[5, ["age", "recall"]] = 99, -4
    table = clinic.assign(change=[-1, 0, 1, 3, 7] * 12, sign=[-1, 1] * 30)
    assert not np.isnan(read(table, label="dx").x).any()


SHUFFLED = np.random.default_rng(1).permutation(60)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Patient ID", SHUFFLED * 977),
        ("PTID", [f"002_S_{n:04}" for n in SHUFFLED]),
        ("scanId", SHUFFLED * 977),
        ("RID_x", SHUFFLED * 977),
        ("Kennung", [f"K{n}" for n in SHUFFLED]),
        ("lfd", SHUFFLED + 1001),
        ("Name", [f"someone {n}" for n in SHUFFLED]),
    ],
)
def test_an_identifier_is_never_a_feature(read, clinic, name, values):
    assert read(clinic.assign(**{name: values}), label="dx").features == SCORES


@pytest.fixture
def visits(clinic):
    """Twenty people with three visits each, out of order."""
    person = np.arange(60) % 20
    return clinic.assign(dx=clinic["dx"].to_numpy()[person], who=100 + person * 37)


@pytest.mark.parametrize("name", ["subject_id", "RID", "ID", "Participant"])
@pytest.mark.parametrize("dropped", [False, True])
def test_a_repeating_identifier_groups_the_rows(read, visits, name, dropped):
    table = visits.rename(columns={"who": name}).assign(scan_id=SHUFFLED)
    cohort = read(table, label="dx", drop=name if dropped else None)
    assert cohort.people.tolist() == visits["who"].astype(str).tolist()
    assert cohort.features == SCORES


@pytest.mark.parametrize("spelled", [int, "K{}".format, lambda n: "x" * (n // 37)])
def test_an_oddly_named_identifier_stops_the_run(read, visits, spelled):
    table = visits.assign(who=visits["who"].map(spelled))
    with pytest.raises(adbench.InputError, match="--subject 'who'"):
        read(table, label="dx")
    assert len(set(read(table, label="dx", subject="who").people)) == 20
    assert len(set(read(table, label="dx", drop="who").people)) == 60


def test_an_unnamed_index_that_repeats_may_be_people(read, visits, tmp_path):
    visits.set_index("who").rename_axis(None).to_csv(tmp_path / "t.csv")
    with pytest.raises(adbench.InputError, match="--subject 'row name'"):
        read(tmp_path / "t.csv", label="dx")
    assert len(set(read(tmp_path / "t.csv", label="dx", subject="row name").people)) == 20


def test_a_score_is_not_taken_for_an_identifier(read):
    synthetic = read(dataset="synthetic")
    table = pd.DataFrame(synthetic.x, columns=synthetic.features).assign(dx=synthetic.y)
    for name in ("MMSETOTAL", "RAVLT_immediate", "dx"):
        cohort = read(table.sort_values(name), label="dx")
        assert (cohort.features, cohort.exclusions) == (synthetic.features, {})


def test_people_must_be_complete_and_keep_their_zeros(read, visits):
    table = visits.assign(who=["007", "7", "p1", "P1 "] * 15)
    assert set(read(table, label="dx", subject="who", ids="people").people) == {"007", "7", "p1"}
    table.loc[4, "who"] = ""
    with pytest.raises(adbench.InputError, match="Row 5, column 'who'"):
        read(table, label="dx", subject="who")


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("date", ["2021-03-01", "2019-12-31", "2020-02-01"]),
        ("seen", ["01/03/2021", "31/12/2019", "01/02/2020"]),
        ("VISCODE", ["m12", "bl", "m6"]),
        ("visit", [10, 1, 2]),
    ],
)
def test_visits_are_put_in_time_order(read, visits, name, times):
    cohort = read(visits.assign(**{name: np.repeat(times, 20)}), label="dx", subject="who")
    assert cohort.features == SCORES
    assert cohort.x[cohort.people == "100", 2].tolist() == visits["volume"][[20, 40, 0]].tolist()


@pytest.mark.parametrize(
    "codes",
    [
        {"NC": 7, "MCI": 3, "AD": 5},
        {"NC": "a", "MCI": "b", "AD": "c"},
        {"NC": 0, "MCI": 0, "AD": 1},
        {"NC": 0, "MCI": np.nan, "AD": 1},
    ],
)
def test_a_recoded_diagnosis_is_no_feature(read, clinic, codes):
    table = clinic.assign(arm=clinic["dx"].map(codes))
    table.loc[0, "arm"] = codes["AD"] if codes["MCI"] == 3 else codes["NC"]  # one slip
    cohort = read(table, label="dx")
    assert (cohort.features, cohort.dropped["arm"]) == (SCORES, "recodes the diagnosis")
    assert "inflated" in " ".join(read(table, label="dx", features="arm,age").notes)


def test_other_ways_of_giving_the_diagnosis_away(read, clinic):
    table = clinic.assign(
        blurred=np.arange(60) % 3 + clinic["recall"] / 1000,
        onset=clinic["age"].where(clinic["dx"] == "AD"),
        before=["CN", "LMCI", "EMCI", "AD"] * 15,
    )
    assert read(table, label="dx").features == SCORES


def test_copies_are_left_out_unless_chance_explains_them(read, clinic):
    table = pd.concat([clinic, clinic[:4]], ignore_index=True)
    cohort = read(table, label="dx")
    assert cohort.exclusions == {"copy of another row": 4}
    np.testing.assert_array_equal(cohort.x, clinic[list(SCORES)])
    assert len(read(table, label="dx", features="mmse,age").y) == 64
    assert len(read(pd.concat([clinic, clinic]), label="dx", drop="recall").y) == 60
    table.loc[63, "dx"] = "AD"
    with pytest.raises(adbench.InputError, match="Rows 4 and 64"):
        read(table, label="dx")


def test_few_coarse_scores_in_many_people_may_coincide(read):
    synthetic = read(dataset="synthetic", settings={"people": 20_000})
    table = pd.DataFrame(synthetic.x, columns=synthetic.features).assign(dx=synthetic.y)
    for pattern in ("^MM|^WORD|^dx", "^RAVLT|^ADAS(11|MOD)|TOTAL|^dx", "^RAVLT|^FAQ|^dx"):
        assert table.filter(regex=pattern).duplicated().any()
        assert not read(table.filter(regex=pattern), label="dx").exclusions


def test_new_rows_are_matched_by_name(read, clinic):
    trained = read(clinic.assign(sex=["M", "F"] * 30, hand=["left", "right"] * 30), label="dx")
    new = pd.DataFrame(
        {
            **{"HAND": ["Right", None], "Sex": ["female", "f"], "recall": ["0,5", "n/a"]},
            **{"volume": [3000, -9999], "MMSE": [20, 21], "age": [70, 71], "ID": ["01", "02"]},
        }
    )
    like = trained.schema, adbench.Source()
    x, people = (rows := encode_rows(new, *like)).x, rows.people
    nan = np.nan
    np.testing.assert_array_equal(
        x, [[70, 20, 3000, 0.5, 0, 0, 1], [71, 21, nan, nan, 0, nan, nan]]
    )
    assert people.tolist() == ["01", "02"]
    assert encode_rows(new.drop(columns="ID"), *like).people is None
    for faulty, message in (
        (new.drop(columns=["age", "HAND"]), "lacks columns.*: age, hand"),
        (new.assign(HAND="both"), "Row 1, column 'HAND': 'both'"),
        (new.assign(age="old"), "Row 1, column 'age': 'old'"),
    ):
        with pytest.raises(adbench.InputError, match=message):
            encode_rows(faulty, *like)


def test_a_test_set_takes_the_features_and_classes_of_the_first_table(read, clinic):
    first = read(clinic.assign(hand=["left", "right"] * 30), label="dx")
    second = clinic[clinic["dx"] != "MCI"].replace({"dx": {"NC": "control"}})
    second = second.assign(hand="right", mmse=(second["dx"] == "AD") + 25.0, extra=1).iloc[:, ::-1]
    test = adbench.cohort_from_table(second, adbench.Source(label="dx"), like=first)
    assert (test.features, test.classes) == (first.features, first.classes)
    assert (test.y[:2].tolist(), test.identified) == ([0, 2], False)
    assert test.x[:2, [1, 4, 5]].tolist() == [[25, 0, 1], [26, 0, 1]]


@pytest.mark.parametrize(
    ("file", "label", "classes", "counts", "features"),
    [
        ("camcog/CAMCOG.csv", "Diagnostico", "CCL,DA,GC", [0, 45, 52, 39], 1),
        ("ds004504/participants.tsv", "Group", "A,C,F", [0, 36, 29, 23], 3),
        ("ds005048/participants.tsv", "Group", "NC,MCI,Mild AD,Moderate AD", [2, 10, 6, 16, 1], 3),
    ],
)
def test_real_files_load_as_they_are(read, real_data, file, label, classes, counts, features):
    cohort = read(real_data / file, label=label)
    assert (",".join(cohort.classes), cohort.ordered) == (classes, False)
    assert np.bincount(cohort.y + 1).tolist() == counts
    assert len(cohort.features) == features


def test_any_dataset_takes_merged_classes_and_codes(read):
    whole = read(dataset="synthetic")
    cohort = read(dataset="synthetic", classes="NC,Impaired=MCI+AD", missing={"GDS": 5})
    assert (cohort.classes, cohort.y.tolist()) == (("NC", "Impaired"), (whole.y > 0).tolist())
    gds = whole.features.index("GDS")
    np.testing.assert_array_equal(np.isnan(cohort.x[:, gds]), whole.x[:, gds] == 5)


@pytest.mark.parametrize("spelled", [[0, 1, 2], [3, 1, 2], ["well", "mild", "ill"]])
def test_a_later_diagnosis_is_found_under_any_name(read, clinic, spelled):
    stage = np.arange(60) % 3
    later = np.array(spelled)[np.minimum(stage + (np.arange(60) < 12), 2)]
    table = clinic.assign(zustand=later, alleles=np.arange(60) // 20)
    assert read(table, label="dx").features == (*SCORES, "alleles")
    assert len(read(table, label="dx", features="+zustand").features) > 5


def test_rare_words_are_pooled_by_people_and_not_by_rows(read, clinic):
    jobs = ["nurse"] * 30 + ["judge"] * 12 + [f"job {'abcdefghi'[n // 2]}" for n in range(18)]
    table = clinic.assign(job=jobs)
    assert read(table, label="dx").features[4:] == ("job=judge", "job=nurse", "job=(rare)")
    assert read(table.assign(ID=np.arange(60) // 2), label="dx").features[4:] == (
        "job=nurse",
        "job=(rare)",
    )


@pytest.mark.parametrize(
    ("old", "new"), [([1, 2, 3, 4, 5], [8, 12, 16]), ([0, 1], [1, 2]), ([20, 90], [0.2, 0.5, 0.9])]
)
def test_another_scale_is_asked_about(read, clinic, old, new):
    schema = read(clinic.assign(v=np.resize(old, 60)), label="dx").schema
    rows = clinic.assign(v=np.resize(new, 60))
    with pytest.raises(adbench.InputError, match="v are on another scale"):
        encode_rows(rows, schema, adbench.Source())
    vouched = encode_rows(rows, schema, adbench.Source(features=("+v",)))
    assert vouched.x[:, -1].tolist() == rows["v"].tolist()


def test_the_selection_is_not_rebuilt_for_each_column(read, monkeypatch):
    """That took time in proportion to the square of a table's width."""
    monkeypatch.setattr("adbench.contracts.cohort.Selection", built := Mock(wraps=Selection))
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 100))).add_prefix("v")
    assert len(read(table.assign(dx=["NC", "AD"] * 10), label="dx").features) == 100
    assert 0 < built.call_count < 10


def close_score(spelled):
    """Three levels that match the class of 52 people in 60, and err in both directions."""
    level = np.arange(60) % 3
    level[[0, 2, 3, 5, 7, 10, 13, 16]] = 1, 1, 1, 1, 2, 0, 0, 2
    return np.array(spelled)[level]


@pytest.mark.parametrize("spelled", [[0, 1, 2], [3, 2, 1], ["low", "middle", "high"]])
def test_a_score_that_could_be_a_diagnosis_is_asked_about(read, clinic, spelled):
    table = clinic.assign(atrophy=close_score(spelled))
    with pytest.raises(adbench.InputError, match=r"--features '\+atrophy'.*--drop 'atrophy'"):
        read(table, label="dx")
    kept = read(table, label="dx", features="+atrophy")
    assert kept.features[4].startswith("atrophy") and "inflated" not in " ".join(kept.notes)
    assert read(table, label="dx", drop="atrophy").features == SCORES


def test_a_scale_s_name_or_the_label_s_own_words_settle_that_doubt(read, clinic):
    cdr, words = close_score([0, 1, 2]), np.array(["gut", "mittel", "schlecht"])
    assert read(clinic.assign(CDR=cdr), label="dx").x[:, -1].tolist() == cdr.tolist()
    table = clinic.assign(dx=words[np.arange(60) % 3], danach=close_score(words))
    assert read(table, label="dx").dropped["danach"] == "is another diagnosis"


def test_a_later_diagnosis_is_caught_under_a_scale_s_name(read):
    rng = np.random.default_rng(0)
    dx = np.arange(300) % 3
    later = np.minimum(dx + (rng.random(300) < 0.25), 2) + 1
    table = pd.DataFrame({"dx": dx, "score": rng.normal(size=300), "gds_stage": later})
    assert read(table, label="dx").features == ("score",)


def test_an_en_dash_beside_a_plus_is_a_negative_result(read, clinic):
    cohort = read(clinic.assign(amyloid=["+", "–"] * 30), label="dx")
    assert cohort.features[-2:] == ("amyloid=+", "amyloid=-")
    assert cohort.x[:, -1].tolist() == [0, 1] * 30


def test_a_percentile_is_not_held_to_its_scale_s_range(read, clinic):
    table = clinic.assign(moca_percentile=[*range(1, 30)] * 2 + [95, 98])
    with pytest.raises(adbench.InputError, match="95,98 in 'moca_percentile'"):
        read(table, label="dx")


def test_a_stored_schema_keeps_categories_that_differ_by_a_dash():
    bands = "60-69", "60–69"
    schema = adbench.Schema((adbench.Column("band", "", ("hyphen", "dash"), bands),))
    rows = adbench.encode_rows(pd.DataFrame({"band": bands}), schema, adbench.Source())
    assert rows.x.tolist() == [[1, 0], [0, 1]]
