import runpy
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import adbench
from adbench.cli.scaffold import KINDS

QUICK = "--engine local --no-figures --folds 2 --draws 1 --out out"


def test_each_kind_passes_its_own_test_and_reaches_a_leaderboard(cli, monkeypatch):
    for kind in KINDS:
        assert cli(f"adbench new my-{kind} --kind {kind}").status == 0
        project = tomllib.loads(Path(f"my-{kind}/pyproject.toml").read_text())["project"]
        assert project["dependencies"] == []
        assert project["entry-points"] == {"adbench": {f"my-{kind}": f"adbench_my_{kind}"}}
        monkeypatch.syspath_prepend(Path(f"my-{kind}").resolve())
        if kind != "neural":  # checked below, with a shorter training
            runpy.run_path(f"my-{kind}/test_adbench_my_{kind}.py")["test_keeps_the_contract"]()

    plugins = " ".join(f"--plugin my-{kind}/adbench_my_{kind}.py" for kind in KINDS)
    assert cli(f"adbench check my-neural {plugins} --set steps=60").status == 0
    methods = "--methods my-sklearn,my-neural --set steps=5 --budgets 30"
    assert cli(f"adbench run --dataset my-dataset {methods} {plugins} {QUICK}").status == 0
    board = pd.read_csv("out/leaderboard.csv").query("metric == 'my-metric'")
    assert set(board.method) == {"my-sklearn", "my-neural", "my-neural (twin)"}
    assert set(board.data) == {"synthetic"}


def test_a_new_method_is_pointed_to_a_suite_for_its_kind_of_data(cli):
    assert "run --suite ssl-neuropsych --methods +a\n" in cli("adbench new a").text
    assert "run --suite pet-demo --methods b\n" in cli("adbench new b --kind volume").text


@pytest.mark.parametrize("name", ["3d-net", "None", "Mean_Teacher", "adbench-x", "7"])
def test_awkward_names_give_valid_code(cli, name):
    assert cli(f"adbench new {name} --kind volume").status == 0
    (module,) = Path(name).glob("adbench_*.py")
    assert list(runpy.run_path(str(module))["adbench_methods"]()) == [name]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("neuro", "adbench-neuro is already installed"),
        ("plugins", "already installed"),
        ("dssl", "is taken"),
        ("auc --kind metric", "is taken"),
        ("'my method'", "letters, digits"),
        ("idea --kind nueral", "Did you mean 'neural'"),
    ],
)
def test_harmful_names_are_refused(cli, words, said):
    ended = cli(f"adbench new {words}")
    assert (ended.status, said in ended.text) == (2, True)
    assert not list(Path().iterdir())


def test_work_is_never_overwritten(cli):
    cli("adbench new idea")
    Path("idea/adbench_idea.py").write_text("mine")
    assert cli("adbench new idea").status == 2
    assert Path("idea/adbench_idea.py").read_text() == "mine"


def test_the_dataset_reads_a_real_table_with_the_column_options(cli):
    cli("adbench new ward --kind dataset")
    module = runpy.run_path("ward/adbench_ward.py")
    dataset, table = module["adbench_datasets"]()["ward"], module["example"](40)
    table = table.assign(id=["7", "07", *map(str, range(100, 138))], age=70, unit=[1, 2] * 20)
    table.to_csv("ward.csv", index=False)
    for data in (table, Path("ward.csv")):
        cohort = dataset.load(adbench.Source(data, site="unit", ids="people"))
        assert (len(set(cohort.people)), set(cohort.covariates.site)) == (40, {"1", "2"})
    with pytest.raises(adbench.InputError, match="age"):
        dataset.load(adbench.Source(table.assign(age="old")))
