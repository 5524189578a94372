"""Spreadsheets as clinics keep them: what must be caught, and what must be left alone."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from openpyxl import Workbook

import adbench

SCORES = ("age", "mmse", "volume", "recall")
SCALE = [*range(16)] * 4


@pytest.mark.parametrize(
    ("name", "odd", "rest", "verdict"),
    [
        ("GDS total", [-1], SCALE, "missing"),
        ("MoCA", [88], range(0, 31), "missing"),
        ("fluency", [999], SCALE, "missing"),
        ("fluency", [-99], SCALE, "missing"),
        ("fluency", [-999.99], SCALE, "missing"),
        ("haemoglobin", [-4], [11.6, 12.9, 14.2, 16.9], "missing"),
        ("fluency", [-4, -1], SCALE, "doubtful"),
        ("fluency", [-9], SCALE, "doubtful"),
        ("fluency", [96, 97], SCALE, "doubtful"),
        ("apathy", [9, 9], range(4), "doubtful"),
        ("trails", [999], range(30, 400, 7), "doubtful"),
        ("CRP", [99], [0.4, 1.2, 2.5, 6.1], "doubtful"),
        ("fluency", [-1], SCALE, "measured"),
        ("MMSE change", [-4], SCALE, "measured"),
        ("falls", [8], [0, 0, 1, 0, 2], "measured"),
        ("reads", [99], [0] * 20 + [3, 40], "measured"),
        ("trails", [88, 99], range(30, 400, 7), "measured"),
    ],
)
def test_codes_for_missing_and_their_real_twins(read, clinic, name, odd, rest, verdict):
    values = np.append(odd, np.resize(rest, 60 - len(odd))).astype(float)
    table, stated = clinic.assign(**{name: values.copy()}), None
    np.testing.assert_array_equal(read(table, label="dx", missing="none").x[:, -1], values)
    if verdict == "doubtful":
        with pytest.raises(adbench.InputError, match=f"in '{name}'.*--missing"):
            read(table, label="dx")
        stated = {name: odd}
    if verdict != "measured":
        values[: len(odd)] = np.nan
    np.testing.assert_array_equal(read(table, label="dx", missing=stated).x[:, -1], values)


def test_one_column_s_code_says_nothing_of_another(read, clinic):
    values = [-1, *SCALE[:59]]
    cohort = read(clinic.assign(gds=values, fluency=values), label="dx")
    np.testing.assert_array_equal(cohort.x[0, 4:], [np.nan, -1])


@pytest.mark.parametrize(
    ("values", "asked", "y"),
    [
        (["Cognitively normal (CN)", "amnestic MCI", "3 - AD", "Not assessed"], "", [0, 1, 2, -1]),
        (["MCI (AD)", "MCI", "CN"], "", [2, 1, 0]),
        ([1, 2, 99], "", [0, 1, -1]),
        ([10, 20, 99], "", [0, 1, 2]),
        ([-1, 0, 1], "0 1", [-1, 0, 1]),
        ([-1, 0, 1], "-1 0 1", [0, 1, 2]),
    ],
)
def test_more_ways_to_write_a_diagnosis(values, asked, y):
    assert adbench.diagnoses(values, asked.split())[0].tolist() == y


def test_minus_one_beside_zero_and_one_is_in_doubt():
    with pytest.raises(adbench.InputError, match="--classes 0,1"):
        adbench.diagnoses([-1, 0, 1])


@pytest.mark.parametrize(
    ("name", "form", "person", "declared"),
    [
        ("subject", "P{:02}_V{}", "P07", False),
        ("ID", "OAS1_{:04}_MR{}", "OAS1_0007", False),
        ("scan", "sub-{:02}_ses-M{}", "sub-07", True),
        ("file", "/scans/002_S_{:04}/{}.nii", "002_S_0007", True),
    ],
)
def test_identifiers_that_name_visits_of_unlike_rows(read, clinic, name, form, person, declared):
    clinic.insert(0, "No", range(60))
    clinic[name] = [form.format(row % 30, row // 30) for row in range(60)]
    if not declared:
        with pytest.raises(adbench.InputError, match="--ids visits"):
            read(clinic, label="dx")
    cohort = read(clinic, label="dx", ids=None if declared else "visits")
    assert (np.flatnonzero(cohort.people == person).tolist(), cohort.features) == ([7, 37], SCORES)
    assert "names visits" in " ".join(cohort.notes)


def test_a_site_and_a_number_are_not_a_person_and_a_visit(read, clinic):
    table = clinic.assign(subject=[f"C{row % 3}-T{row}" for row in range(60)])
    assert len(set(read(table, label="dx").people)) == 60


def test_visits_without_people_stop_the_run(read, clinic):
    table = clinic.assign(visit=[1, 2] * 30)
    with pytest.raises(adbench.InputError, match="several visits"):
        read(table, label="dx")
    assert read(table, label="dx", drop="visit").features == SCORES


def test_other_things_have_ids_and_names_too(read, clinic):
    rows = np.arange(60)
    table = clinic.assign(
        ID=rows,
        doctor_id=rows % 7,
        plate_id=rows // 15,
        Smell_ID=rows % 13,
        first_name=np.array(list("abcdefgh"))[rows % 8],
        last_name=np.array(list("stuvwxyz"))[rows // 8],
    )
    cohort = read(table, label="dx")
    assert (len(set(cohort.people)), cohort.features) == (60, (*SCORES, "Smell_ID"))
    with pytest.raises(adbench.InputError, match="--subject 'PT'"):  # patient, or prothrombin time
        read(clinic.assign(PT=rows % 7 + 10), label="dx")


def test_numbers_issued_by_class_and_later_diagnoses_are_no_features(read, clinic):
    rows = np.arange(60)
    table = clinic.assign(
        ref=rows % 3 * 1000 + np.where(rows < 57, rows // 3, 700),
        counter=np.where(rows == 9, np.nan, rows),
        DX_m24=np.where(rows < 20, 2, rows % 3),
        final_diagnosis=np.where(rows < 20, 1, rows % 3),
        diabetes_dx=rows % 2,
    )
    assert read(table, label="dx").features == (*SCORES, "diabetes_dx")


def test_a_diagnosis_may_change_while_a_persons_values_do_not(read, clinic):
    table = pd.concat([clinic.assign(ID=range(60)), clinic[:2].assign(ID=[0, 1], dx="MCI")])
    cohort = read(table, label="dx")
    assert cohort.y[cohort.people == "0"].tolist() == [0, 1]
    assert cohort.exclusions == {"copy of another row": 1}


def test_ticks_genotypes_and_none(read, clinic):
    table = clinic.assign(dm=["x", ""] * 30, alcohol=["yes", "none"] * 30, e=["3/4", "4/4"] * 30)
    cohort = read(table, label="dx")
    assert cohort.features[4:] == ("dm=yes", "alcohol=yes", "e=3/4", "e=4/4")
    assert cohort.x[:2, 4:].tolist() == [[1, 1, 1, 0], [0, 0, 0, 1]]


def test_summary_rows_and_their_lookalikes(read, clinic):
    with pytest.raises(adbench.InputError, match="Row 61 is a summary"):
        read(
            pd.concat([clinic, clinic[list(SCORES)].agg(["mean", "std"])], ignore_index=True),
            label="dx",
        )
    clinic.insert(0, "hip", [*["own"] * 59, "total replacement"])
    clinic.loc[59, "dx"] = "SD"  # semantic dementia
    assert len(read(clinic, label="dx").y) == 60


def test_a_footnote_leaves_identifiers_as_text(tmp_path):
    (tmp_path / "t.csv").write_text("who,a\n1.1,5\n1.10,6\nSource: the clinic,\n")
    assert adbench.read_table(tmp_path / "t.csv", text=["who"])["who"].tolist() == ["1.1", "1.10"]


def test_a_workbook_with_merged_cells_a_summary_sheet_and_formulas(read, tmp_path):
    book, path = Workbook(), tmp_path / "book.xlsx"
    sheet, summary = book.active, book.create_sheet("Summary")
    sheet.append(["ID", "dx", "Tests"])
    sheet.append([None, None, "mmse", "recall"])
    for row in (["a", "AD", 20, 3], [None, None, 18, 2], ["b", None, 25, 5], ["c", "CN", 29, 9]):
        sheet.append(row)
    for span in ("A1:A2", "B1:B2", "C1:D1", "A3:A4", "B3:B4"):
        sheet.merge_cells(span)
    for row in (["Group", "n"], ["AD", 1], ["Total", "=B2"]):
        summary.append(row)
    book.save(path)
    cohort = read(path, label="dx")
    assert (cohort.people.tolist(), cohort.y.tolist()) == (["a", "a", "b", "c"], [1, 1, -1, 0])
    assert (cohort.features, cohort.x[1].tolist()) == (("mmse", "recall"), [18, 2])
    sheet["D5"] = "=C5/5"
    book.save(path)
    with pytest.raises(adbench.InputError, match=r"Cell D5 .* never calculated"):
        read(path, label="dx")


def test_a_stray_full_stop_makes_no_new_category(read, clinic):
    def typed(*words):
        return [*words, *np.resize(words[-2:], 60 - len(words))]

    table = clinic.assign(
        site=typed("north.", "North", "St. Anne's Hosp."),
        smoker=typed("Yes.", "Yes", "No"),
        hand=typed("left.", "left", "right"),
    )
    cohort = read(table, label="dx")
    assert cohort.covariates["site"][:3].tolist() == ["North", "North", "St. Anne's Hosp."]
    assert cohort.features[4:] == ("smoker=yes", "hand=left", "hand=right")
    assert cohort.x[:3, 4:].tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1]]


def test_a_word_for_missing_keeps_its_full_stop(read, clinic):
    hand = ["n.a.", "n.a", *["left", "right"] * 29]
    assert np.isnan(read(clinic.assign(hand=hand), label="dx").x[0, 4:]).all()


def test_sheets_are_joined_by_an_identifier_of_any_name(read, clinic, tmp_path):
    table = clinic.assign(Akte=[f"K{row:03}" for row in range(60)])
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        table.drop(columns="recall").to_excel(book, sheet_name="A", index=False)
        table[["recall", "Akte"]][::-1].to_excel(book, sheet_name="B", index=False)
    np.testing.assert_allclose(read(tmp_path / "t.xlsx", label="dx").x, clinic[list(SCORES)])


def test_h_beside_f_is_read(read, clinic):
    assert read(clinic.assign(sexe=["H", "F"] * 30), label="dx").features[4:] == (
        "sexe=F",
        "sexe=H",
    )


def test_a_later_diagnosis_in_other_codes_is_no_feature(read, clinic):
    rows = np.arange(60)
    ill = rows % 2 == 1
    later, weak = ill | (rows < 6), ill | (rows < 24)
    table = clinic.assign(dx=np.where(ill, "AD", "CN"), Verlauf=later + 1, amyloid=weak + 1)
    assert read(table, label="dx").features == (*SCORES, "amyloid")


def test_numbers_that_are_dates_or_a_form_s_status_and_their_lookalikes(read, clinic):
    days = np.arange(60) * 37 % 53
    table = clinic.assign(
        seen=43000 + 20 * days,
        exam=20190101 + days % 28,
        form_complete=days % 2,
        cerebellum=38000 + 300 * days,
        tasks_complete=days % 6,
    )
    assert read(table, label="dx").features == (*SCORES, "cerebellum", "tasks_complete")


def test_a_redcap_enrolment_event_is_joined_to_each_visit(read, clinic):
    table = clinic.assign(record_id=np.arange(60) // 2, redcap_event_name=["v1", "v2"] * 30)
    enrolled = table[["record_id", "age"]][::2].assign(redcap_event_name="enrolment")
    cohort = read(pd.concat([enrolled, table.drop(columns="age")]), label="dx")
    assert (cohort.features, len(cohort.y)) == (SCORES, 60)
    np.testing.assert_array_equal(cohort.x[:, 0], np.repeat(enrolled["age"], 2))


def test_a_labelled_code_among_bare_scores_is_missing_but_an_anchor_is_not(read, clinic, tmp_path):
    table = clinic.assign(fluency=[95, *SCALE[:59]], pain=np.arange(60) % 11)
    labels = {"fluency": {95: "zu krank"}, "pain": {0: "none", 10: "worst"}}
    pyreadstat.write_sav(table, tmp_path / "t.sav", variable_value_labels=labels)
    table.loc[0, "fluency"] = np.nan
    np.testing.assert_array_equal(read(tmp_path / "t.sav", label="dx").x[:, 4:], table.iloc[:, -2:])


def test_a_word_processor_s_punctuation_makes_no_new_category(read, clinic):
    places = ["St Anne’s", "Nord–Ost", *["St Anne's", "Nord-Ost"] * 29]
    cohort = read(clinic.assign(site=places, home=places), label="dx")
    assert cohort.covariates["site"][:2].tolist() == ["St Anne's", "Nord-Ost"]
    assert cohort.features[4:] == ("home=Nord-Ost", "home=St Anne's")
    assert cohort.x[:2, 4:].tolist() == [[0, 1], [1, 0]]


@pytest.mark.filterwarnings("error")
def test_infinity_is_refused_without_a_warning(read, clinic):
    clinic.loc[2, "mmse"] = np.inf
    with pytest.raises(adbench.InputError, match="Row 3, column 'mmse': 'inf'"):
        read(clinic, label="dx")
