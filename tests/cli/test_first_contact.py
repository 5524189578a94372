"""Help, completion and mistyped names."""

import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from adbench.cli import app

HELP = """
import sys
from typer.main import get_command
from adbench.cli import app
for words in [[], *([name] for name in get_command(app).commands)]:
    app([*words, "--help"], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""


def test_help_imports_no_heavy_library_and_no_plugin():
    ended = subprocess.run([sys.executable, "-c", HELP], capture_output=True, text=True, check=True)
    assert ended.stdout.count("Usage:") >= 10
    imported = {name.partition(".")[0] for name in ended.stderr.split()}
    assert "typer" in imported
    heavy = {"torch", "ray", "pandas", "numpy", "sklearn", "adbench_plugins", "adbench_suites"}
    assert not imported & heavy


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("me", ["merge"]),
        ("run --dr", ["--draws", "--dry-run", "--drop"]),
        ("run --suite ssl-o", ["ssl-open"]),
        ("run --methods lda,fixm", ["lda,fixmatch"]),
        ("check balanced", ["balanced_accuracy"]),
        ("predict --method logi", ["logistic", "logistic-balanced"]),
        ("new idea --kind n", ["neural"]),
    ],
)
def test_completion(typed, offered):
    line = f"adbench {typed}"
    shell = {"_ADBENCH_COMPLETE": "complete_bash", "COMP_WORDS": line}
    env = {**os.environ, **shell, "COMP_CWORD": str(line.count(" "))}
    printed = CliRunner().invoke(app, env=env, prog_name="adbench").stdout
    assert sorted(printed.split()) == sorted(offered)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("chek dssl", "check"),
        ("run --sute table", "--suite"),
        ("run --suite ssl-neuropsyc", "ssl-neuropsych"),
        ("run --suite ssl-neuropsych --methods fixmach", "fixmatch"),
        ("run --dataset synthtic", "synthetic"),
        ("check mixmach", "mixmatch"),
        ("check dssl --set treshold=1", "threshold"),
        ("predict --method logistc --dataset synthetic --new . --out a.csv", "logistic"),
    ],
)
def test_a_mistyped_name_gets_a_suggestion(cli, typed, meant):
    ended = cli(f"adbench {typed}")
    assert ended.status == 2
    assert meant in ended.text.replace(typed, "").split("rror")[-1]
    assert "Did you mean" in ended.text or "Possible option" in ended.text
