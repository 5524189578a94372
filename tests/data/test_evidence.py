"""Properties of the table reader, on generated cohorts."""

from hashlib import sha256
from uuid import NAMESPACE_OID, uuid5

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import adbench
from adbench.api.running import plan
from adbench.data.tables import encode_rows
from adbench_plugins.datasets.table import Table

SEEDS = st.integers(0, 2**32)
STYLES = st.builds(
    lambda prefix, width, sign, word, second, first: (
        f"{word}{second}{sign}{prefix}{{0:0{width}}}"
        if first
        else f"{prefix}{{0:0{width}}}{sign}{word}{second}"
    ),
    prefix=st.sampled_from(["P", "ab-", "Z9_", "K"]),
    width=st.sampled_from([1, 3, 5]),
    sign=st.sampled_from("_-./"),
    word=st.sampled_from(["", "d", "q", "scan", "MR_d"]),
    second=st.sampled_from(["{1}", "{1:03}", "{2}", "2019-0{1}-15"]),
    first=st.booleans(),
) | st.sampled_from(["P{0:03}{2}", "1{0:03}{1}", "S{0}_tp{1}.long.S{0}"])


def table_of(seed, style, correlation, groups=40, size=3):
    """Groups of rows with a diagnosis each, whose scores have this intraclass correlation."""
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(groups), size)
    stage = rng.integers(0, 3, groups)[group]
    shared, own = rng.normal(size=(groups, 6))[group], rng.normal(size=(len(group), 6))
    scores = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own + stage[:, None]
    names = [style.format(g + 1, n % size + 1, "abcdefgh"[n % size]) for n, g in enumerate(group)]
    table = pd.DataFrame(scores.round(3)).add_prefix("score ").assign(subject=names, dx=stage)
    return table.sample(frac=1, random_state=0), group


@given(seed=SEEDS, style=STYLES, correlation=st.sampled_from([0.7, 0.95]))
def test_repeated_people_are_found(read, seed, style, correlation):
    table, group = table_of(seed, style, correlation)
    pairs = set(zip(read(table, label="dx").people, group[table.index], strict=True))
    assert len(pairs) == len(dict(pairs)) == 40


@given(seed=SEEDS, style=STYLES.filter(lambda s: "tp" not in s), size=st.sampled_from([2, 6]))
def test_distinct_people_are_never_merged(read, seed, style, size):
    """Even when each site recruits one class, so that its people have similar scores."""
    table, _ = table_of(seed, style, 0, groups=120 // size, size=size)
    assert len(set(read(table, label="dx").people)) == 120


@pytest.mark.parametrize("name", ["Akte", "household_id"])
def test_a_column_of_any_name_groups_rows_that_are_alike(read, name):
    table, group = table_of(0, "{0}", 0.8)
    table = table.drop(columns="subject").assign(**{name: 7919 * group[table.index] % 1009})
    cohort = read(table, label="dx")
    assert (len(set(cohort.people)), len(cohort.features)) == (40, 6)


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("Dossier", lambda person, visit: 100 + person + visit / 10),
        ("code", lambda person, visit: f"{100 + person}20190{visit}{10 + person % 17}"),
        ("pseudonym", lambda person, visit: f"{sha256(bytes([person])).hexdigest()[:8]}_{visit}"),
        ("pseudonym", lambda person, visit: f"{uuid5(NAMESPACE_OID, str(person))}_{visit}"),
        (
            "pseudonym",
            lambda person, visit: uuid5(NAMESPACE_OID, str(person)).hex[:8] + "_ABC"[visit],
        ),
        ("sample_id", lambda person, visit: 1000 + person + visit / 10),
        ("subject", lambda person, visit: 10_000 * visit + person),
        ("subject", lambda person, visit: f"{2018 + visit}{person:04}"),
        ("born", lambda person, _: f"19{30 + person % 20}-0{1 + person % 9}-{10 + person % 17}"),
    ],
)
def test_people_in_decimals_dates_and_hashes(read, name, spell):
    table, group = table_of(0, "{0}", 0.8)
    written = [spell(group[row], row % 3 + 1) for row in table.index]
    cohort = read(table.drop(columns="subject").assign(**{name: written}), label="dx")
    assert len(set(zip(cohort.people, group[table.index], strict=True))) == 40
    assert (len(set(cohort.people)), len(cohort.features)) == (40, 6)


def test_a_person_without_a_family_is_not_the_family_of_that_number(read):
    table, group = table_of(0, "{0}", 0.8)
    family = np.where(group < 39, group, np.nan)[table.index]
    cohort = read(table.assign(subject=119 - table.index, family_id=family), label="dx")
    assert len(set(cohort.people)) == 39 + 3


def test_strangers_with_one_birthday_are_not_merged(read):
    rng = np.random.default_rng(0)
    days = rng.integers(0, 900, 900)
    born = (pd.Timestamp("1940") + pd.to_timedelta(10 * days, "D")).strftime("%d.%m.%Y")
    table = pd.DataFrame({"born": born, "age": 85 - days / 36.5, "score": rng.normal(size=900)})
    assert len(set(read(table.assign(dx=rng.integers(0, 2, 900)), label="dx").people)) == 900


def test_a_site_s_people_are_not_merged_for_being_somewhat_alike(read):
    with pytest.raises(adbench.InputError, match="--ids people"):
        read(table_of(0, "{0:02}-{1:03}", 0.5, groups=15, size=8)[0], label="dx")


def test_a_counter_s_last_digit_is_no_visit(read):
    table = table_of(0, "{0}", 0.6, groups=24, size=5)[0].sort_index()
    assert len(set(read(table.assign(subject=range(100, 220)), label="dx").people)) == 120


def test_a_number_for_each_block_of_rows_may_be_a_person_s(read):
    table, group = table_of(0, "{0}", 0)
    table = table.drop(columns="subject").sort_values("dx").assign(Akte=group)
    with pytest.raises(adbench.InputError, match="--subject 'Akte'"):
        read(table, label="dx")


def test_a_few_second_visits_are_found(read):
    table, _ = table_of(0, "P{0:03}{2}", 0.9, groups=60, size=2)
    table = table[(table.index % 2 == 0) | (table.index < 6)]
    cohort = read(table.assign(subject=table["subject"].str.rstrip("a")), label="dx")
    assert (len(cohort.y), len(set(cohort.people))) == (63, 60)


def test_a_score_with_limits_is_no_identifier(read, clinic):
    table = clinic.assign(tau=[">1300", "≥1300", *clinic["volume"][2:].astype(str)])
    assert read(table, label="dx").x[:2, -1].tolist() == [1300, 1300]


def test_a_scan_s_name_may_hold_its_person_s(read):
    table = table_of(0, "K{0}x{1}", 0.8)[0].rename(columns={"subject": "scan_id"})
    assert len(set(read(table, label="dx").people)) == 40


def test_another_visit_of_a_tested_person_is_not_trained_on():
    table, _ = table_of(0, "P{0:03}_d{1}", 0.9, groups=60, size=2)
    first, second = table[table.index % 2 == 0], table[(table.index % 2 == 1) & (table.index < 40)]
    found = plan(None, first, label="dx", test_data=second, methods="lda", engine="local")
    assert found.plans[0].cohort.exclusions == {"also in --test-data": 20}


CELLS = {
    "trails": ["20", "35", "59", "95", "98", "<20", "", "NASK"],
    "mmse": ["18", "24", "30", "27", "-1", "n/a"],
    "amyloid": ["+", "-", ""],
    "smoker": ["Yes", "no", "N", "UNK"],
    "drug": ["None", "A", "a.", "2"],
    "sexo": ["H", "M"],
    "stroke___1": ["Stroke", ""],
}


@pytest.fixture(scope="module")
def trained(read):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice(cells, 120) for name, cells in CELLS.items()})
    table = table.assign(noise=rng.normal(size=120).round(3), dx=rng.choice(["NC", "AD"], 120))
    return table, read(table, label="dx", missing="trails=none")


@settings(max_examples=20)
@given(rows=st.lists(st.integers(0, 119), min_size=1, max_size=4))
def test_a_row_is_encoded_alike_in_any_file(tmp_path_factory, trained, rows):
    table, cohort = trained
    path = tmp_path_factory.getbasetemp() / "new.csv"
    table.iloc[rows].to_csv(path, index=False)
    for new in (path, table.iloc[rows]):
        found = encode_rows(new, cohort.schema, adbench.Source())
        np.testing.assert_array_equal(found.x, cohort.x[rows])


def test_a_test_file_without_a_plus_sign_keeps_its_minus_signs(trained, tmp_path):
    table, cohort = trained
    negative = table["amyloid"] == "-"
    table[negative].to_csv(tmp_path / "test.csv", index=False)
    source = adbench.Source(tmp_path / "test.csv", label="dx")
    np.testing.assert_array_equal(Table().load_like(source, cohort).x, cohort.x[negative])
