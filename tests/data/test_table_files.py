"""A table gives the same result however it was saved, or a message that names the cause."""

import gzip
import zipfile
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from hypothesis import given, settings
from hypothesis import strategies as st

import adbench
from adbench.data.tables import encode_rows, layout, reading, workbook


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = draw(st.sampled_from([4, 12, 90]))
    table = {
        "Subject": [f"{number:04}" for number in range(size)],
        "Diagnóstico": rng.choice(["NC", "MCI", "Alzheimer's; mild, early"], size),
        "z score": np.append(0.25, rng.normal(size=size - 1)),
    }
    for number in range(draw(st.integers(0, 3))):
        scale, places = draw(st.sampled_from([(30, 0), (5, 1), (5, 3), (1e6, 0), (1e-6, 12)]))
        values = (scale * rng.normal(size=size)).round(places)
        table[f"Größe {number}"] = np.where(rng.random(size) < 0.2, np.nan, values)
    return pd.DataFrame(table)


def assert_same(found, table):
    assert list(found) == list(table)
    for name in table:
        if table[name].dtype == float:
            np.testing.assert_allclose(found[name].to_numpy(float), table[name], rtol=1e-14)
        else:
            assert found[name].tolist() == table[name].tolist()


@settings(max_examples=60)
@given(
    table=tables(),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", ",,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    gap=st.sampled_from(["", "NA", "n/a", "NaN", "-", ".", "?", "#N/A", "NULL", "None", " "]),
    above=st.sampled_from(["", "Memory clinic\n\n", "# a\n# b\n", "Export{0}{0}\n{0}{0}\n"]),
    below=st.sampled_from(["", "\n\n", "Source: the clinic's records\n"]),
    index=st.booleans(),
    quoting=st.sampled_from([0, 1]),
    padded=st.booleans(),
)
def test_any_text_file_reads_back(
    tmp_path_factory, table, marks, encoding, newline, gap, above, below, index, quoting, padded
):
    saved = table.rename(columns=" {} ".format).assign(**{"": np.nan}) if padded else table
    text = saved.to_csv(sep=marks[0], decimal=marks[1], na_rep=gap, index=index, quoting=quoting)
    text = (above.format(marks[0]) + text + below).replace("\n", newline)
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_bytes(text.encode(encoding))
    assert_same(adbench.read_table(path), table)


def zipped(table, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("scores/table.csv", table.to_csv())
        archive.writestr("__MACOSX/._table.csv", bytes(99))


def as_objects(table):
    words = {name: object for name in table if table[name].dtype != float}
    return table.astype(words).set_axis(pd.Index(table.columns, object), axis=1)


WRITERS = {
    "t.xlsx": lambda table, path: table.to_excel(path, startrow=2, startcol=1, index=False),
    "index.xlsx": lambda table, path: table.to_excel(path),
    "t.parquet": lambda table, path: table.to_parquet(path),
    "index.parquet": lambda table, path: table.set_index("Subject").to_parquet(path),
    "t.rda": lambda table, path: rdata.write_rda(path, {"t": as_objects(table), "n": 3}),
    "t.rds": lambda table, path: rdata.write_rds(path, as_objects(table), compression="xz"),
    "t.csv.gz": lambda table, path: table.to_csv(path),
    "t.zip": zipped,
}


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=5)
@given(table=tables())
def test_any_format_reads_back(tmp_path_factory, name, table):
    path = tmp_path_factory.getbasetemp() / name
    WRITERS[name](table, path)
    assert_same(adbench.read_table(path), table)


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('dx,a,b\nNC,"1,234",0.5\nAD,987,1.5\n', [1234, 987]),
        ("dx;a;b\nNC;1.234;0,5\nAD;987;1,5\n", [1234, 987]),
        ("dx;a;b\nNC;1,234;0,5\nAD;987;1,5\n", [1.234, 987]),
        ("dx;a\nNC;1 234,5\nAD;−2,5\n", [1234.5, -2.5]),
        ("dx;a\nNC;2,5\nAD;3.5\n", [2.5, 3.5]),
        ("dx,a\nNC,1.234\nAD,5.678\n", [1.234, 5.678]),
        ("dx,a\nNC,45%\nAD,7.5 %\n", [45, 7.5]),
        ("dx,a\nNC,18F-FDG\nAD,18F-FDG\n", ["18F-FDG", "18F-FDG"]),
        ("sep=;\ndx;a\nNC;1\nAD;2\n", [1, 2]),
        ('"dx" "a"\n"1" "NC" 1\n"2" "AD" 2\n', [1, 2]),
        ("dx,a\nNC,1,\nAD,2,\n", [1, 2]),
        ("Site,North\nBy,clerk\ndx,a,b\nNC,1,2\nAD,2,3\n", [1, 2]),
        (",Scores,,\ndx,a,b,c\nNC,1,2,3\nAD,2,3,4\n", [1, 2]),
        ("a\n1\n2\n", [1, 2]),
        ("dx,a\nNC,north\0\nAD,south\n", ["north", "south"]),
        ("Memory clinic, spring\ndx,a\nNC,21/30\nAD,9/30\n", [21, 9]),
    ],
)
def test_spellings_of_numbers_and_headers(saved, text, values):
    assert adbench.read_table(saved(text), text=["dx"])["a"].tolist() == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dx,a,b\nNC,1,2\nAD,2,3\nAD,two,4\n", "Row 4, column 'a': 'two'"),
        ("Title\n\ndx,a,b\nNC,1,2\n\nAD,~17,4\n", "Row 6, column 'a': '~17'"),
        ("dx,a,b\n,years,points\nNC,1,2\nAD,2,3\n", "Row 2, column 'a': 'years'"),
        ("dx,a,b\nNC,1,2\nAD,2,3\nTotal,3,5\n", "Row 4 is a summary.*'dx'"),
        ("a,dx\n" + "".join(f"{n}.5,AD\n" for n in range(8)) + "32,\n", "Row 10 is a summary.*'a'"),
        ("dx,a,b\n" + "NC,1,2\nAD,2,2\nAD,2,3\n" * 3 + ",1.7,2.3\n", "Row 11 is a summary"),
        ("dx,a,b\nNC,1,2\nAD,inf,3\n", "Row 3, column 'a'"),
        ('dx,a\nNC,"1,234"\nAD,987\n', "Row 2, column 'a'.*thousands"),
        ("dx;a\nNC;1.234\nAD;987\n", "Row 2, column 'a'.*thousands"),
        ("dx,a,b\nNC,1,2\nAD,2,5,3\nAD,1,1\n", "Row 3 has 4 cells"),
        ("dx,a,b\nNC,1,2\nAD,2,3\nAD,2", "Row 4 has 2 cells"),
        ("dx,a\nNC,1,5\nAD,2,5\n", "Row 2 has 3 cells"),
        ('dx,a,b\nNC,1,x\nAD,2,"y\nAD,3,x\nNC,4,x\n', "quotation mark in row 3"),
        ("dx,a,dx\nNC,1,AD\nAD,2,NC\n", "Two columns are called 'dx'"),
        ("dx,a\n", "no rows"),
        ("", "empty"),
        ("\0" * 99, "not a table"),
    ],
)
def test_refusals_name_the_place(read, saved, text, message):
    with pytest.raises(adbench.InputError, match=message):
        read(saved(text), label="dx")


def test_two_measurements_with_one_name_are_both_kept(read, saved):
    cohort = read(path := saved("dx,a,a\nNC,1,2\nAD,2,3\n"), label="dx")
    assert (cohort.features, cohort.x.tolist()) == (("a", "a (repeated)"), [[1, 2], [2, 3]])
    assert encode_rows(path, cohort.schema, adbench.Source()).x.tolist() == [[1, 2], [2, 3]]


def test_a_stray_word_far_down_is_found_and_can_be_dropped(read, saved):
    path = saved("dx,a,b\n" + "NC,1.5,2\nAD,2.5,2\nAD,1.5,3\nNC,2.5,3\n" * 99 + "AD,asleep,4\n")
    with pytest.raises(adbench.InputError, match="Row 398, column 'a'"):
        read(path, label="dx")
    assert np.isnan(read(path, label="dx", missing="Asleep").x[:, 0]).sum() == 1
    assert read(path, label="dx", drop="A").features == ("b",)
    assert read(path, label="dx", features="b").features == ("b",)


def test_the_sheet_with_the_label_is_chosen(read, clinic, tmp_path):
    def workbook(**sheets):
        with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
            for name, sheet in sheets.items():
                sheet.to_excel(book, sheet_name=name, index=False)
        return tmp_path / "book.xlsx"

    codes = pd.DataFrame({"code": [1, 2], "meaning": ["a", "b"]})
    assert len(read(workbook(blank=pd.DataFrame(), codes=codes, data=clinic), label="dx").y) == 60
    path = workbook(first=clinic, second=clinic[:30])
    with pytest.raises(adbench.InputError, match="several tables: first, second"):
        read(path, label="dx")
    assert len(read(path, settings={"sheet": "Second"}, label="dx").y) == 30


def test_a_workbook_is_parsed_once_until_it_changes(read, clinic, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "_grid", parse := Mock(wraps=workbook._grid))
    for rows in (50, 40):
        clinic[:rows].to_excel(tmp_path / "t.xlsx", index=False)
        assert len(read(tmp_path / "t.xlsx", label="dx").y) == rows
    assert parse.call_count == 2


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.zip", "t.xlsx", "t.parquet"])
def test_the_size_limit_covers_archives(clinic, tmp_path, monkeypatch, name):
    {**WRITERS, "t.csv": pd.DataFrame.to_csv}[name](pd.concat([clinic] * 9), tmp_path / name)
    monkeypatch.setattr(layout, "MAX_BYTES", 15_000)
    monkeypatch.setattr(layout, "MAX_CELLS", 2_000)
    with pytest.raises(adbench.InputError, match="past the limit"):
        adbench.read_table(tmp_path / name)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "rda", "sav", "dta", "sas7bdat", "csv.gz"])
def test_a_damaged_file_is_bad_input(tmp_path, suffix):
    start = gzip.compress(b"a,b")[:12] if suffix == "csv.gz" else b""
    (tmp_path / f"t.{suffix}").write_bytes(start + b"broken")
    with pytest.raises(adbench.InputError, match="damaged"):
        adbench.read_table(tmp_path / f"t.{suffix}")


def test_running_out_of_memory_is_bad_input(saved, monkeypatch):
    monkeypatch.setattr(reading, "read_delimited", lambda *_: bytearray(1 << 60))
    with pytest.raises(adbench.InputError, match="does not fit in memory"):
        adbench.read_table(saved("a\n1\n"))


def test_an_spss_file_s_labels_and_missing_values(read, clinic, tmp_path):
    table = clinic.assign(dx=[1, 2, 3, 9] * 15, sex=[1, 1, 2] * 20, mood=[0, 1, 2, 3, 8, 97] * 10)
    labels = {
        "dx": {1: "CN", 2: "MCI", 3: "AD"},
        "sex": {1: "Male", 2: "Female"},
        "mood": {0: "None", 1: "Mild", 2: "Moderate", 3: "Severe", 8: "Refused"},
    }
    declared = {"dx": [9], "mood": [{"lo": 90, "hi": 99}]}
    path = tmp_path / "t.sav"
    pyreadstat.write_sav(table, path, variable_value_labels=labels, missing_ranges=declared)
    cohort = read(path, label="dx")
    assert (cohort.y[:4].tolist(), cohort.features[4:]) == ([0, 1, 2, -1], ("sex=male", "mood"))
    np.testing.assert_array_equal(cohort.x[:6, 4:].T, [[1, 1, 0] * 2, [0, 1, 2, 3, np.nan, np.nan]])


def test_sheets_are_joined_by_person_and_visit(read, clinic, tmp_path):
    people = clinic[["age"]].assign(ID=[f"{n:03}" for n in range(60)])[:30]
    visits = clinic.assign(ID=np.arange(60) // 2, visit=[1, 2] * 30)
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        people[::-1].to_excel(book, sheet_name="People", index=False)
        visits[["ID", "visit", "dx"]].to_excel(book, sheet_name="Diagnoses", index=False)
        visits[["ID", "visit", "volume"]][::-1].to_excel(book, sheet_name="MRI", index=False)
        pd.DataFrame({"code": [1], "means": ["a"]}).to_excel(book, sheet_name="Key", index=False)
    cohort = read(tmp_path / "t.xlsx", label="dx")
    np.testing.assert_array_equal(cohort.x.T, [people["age"].repeat(2), clinic["volume"]])
    assert "could not be joined by person: 1." in " ".join(cohort.notes)


def test_each_instance_of_a_form_with_a_diagnosis_is_a_visit(read, saved):
    path = saved(
        "nr,redcap_repeat_instrument,redcap_repeat_instance,age,dx,mmse,dose\n"
        "1,,,70,,,\n1,visit,1,,CN,29,\n1,visit,2,,AD,20,\n1,drug,1,,,,5\n1,drug,2,,,,6\n"
        "2,,,80,,,\n2,visit,1,,CN,28,\n3,,,60,,,\n"
    )
    cohort, nan = read(path, label="dx"), np.nan
    assert (cohort.people.tolist(), cohort.y.tolist()) == (["1", "1", "2", "3"], [0, 1, 0, -1])
    expected = [[70, 29, 5], [70, 20, 5], [80, 28, nan], [60, nan, nan]]
    np.testing.assert_array_equal(cohort.x, expected)


def test_diagnoses_and_scores_in_different_rows_are_refused(read, clinic):
    table = pd.concat([clinic[["dx", "age"]], clinic[["mmse", "volume"]]]).rename_axis("ID")
    with pytest.raises(adbench.InputError, match=r"No row that has a diagnosis .* mmse,volume"):
        read(table, label="dx")
