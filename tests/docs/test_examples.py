"""The manual's examples as written, and adbench as installed from a wheel and from git.

Commands only gain options that shorten them or keep them off the network.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import pandas as pd
import pytest

import adbench

ROOT = Path(__file__).parents[2]
SHORTER = {
    "adbench run": "--engine local --no-figures --folds 2 --set steps=5",
    "adbench check": "--set steps=60",
    "pip install": "--no-index --no-build-isolation --disable-pip-version-check",
}


def blocks(page):
    """Each example's language, its text, and the file that it is to be saved as."""
    text = (ROOT / page).read_text()
    for match in re.finditer(r"(?:`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", text, re.M | re.S):
        yield match[2], match[3], match[1]


def shortened(line):
    line = line.split("  #")[0]
    return " ".join([line, *(more for start, more in SHORTER.items() if line.startswith(start))])


def ranked(suite="ssl-neuropsych"):
    return set(pd.read_csv(f"results/{suite}/leaderboard.csv").dropna(subset="rank").method)


@dataclass
class Environment:
    """A new virtual environment, with this one's libraries and without its adbench."""

    folder: Path

    def __post_init__(self):
        venv.create(self.folder, symlinks=True)
        (self.packages,) = self.folder.glob("lib/*/site-packages")
        for path in Path(sysconfig.get_path("purelib")).iterdir():
            if not re.search(r"adbench|\.pth$|__pycache__", path.name):
                (self.packages / path.name).symlink_to(path)

    def __call__(self, line):
        line = re.sub("^pip ", "python -m pip ", shortened(line))
        env = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        env["PATH"] = f"{self.folder / 'bin'}{os.pathsep}{env['PATH']}"
        ended = subprocess.run(line, shell=True, env=env, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout + ended.stderr

    def files(self):
        paths = (path for top in self.packages.glob("adbench*") for path in top.rglob("*.*"))
        return {str(p.relative_to(self.packages)) for p in paths if p.suffix != ".pyc"}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("adbench", "plugins", "benchmarks"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in (ROOT / "pyproject.toml", ROOT / ".gitignore", *ROOT.glob("[A-Z]*.md")):
        shutil.copy(path, folder)
    git = "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false"
    commit = f"git init -q && git add . && {git} commit -qm Test"
    subprocess.run(commit, shell=True, cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def from_wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    shell = Environment(folder / "env")
    shell(f"pip install --no-deps --no-compile {next(folder.glob('*.whl'))}")
    return shell


def test_the_tutorial_ends_in_an_installed_plugin_on_the_leaderboard(cli, from_wheel):
    installed, said = False, ""
    for language, text, name in blocks("docs/tutorial.md"):
        if language == "python":
            Path(name).write_text(text)
        elif language == "text":
            assert said == text
        for line in text.splitlines() if language == "sh" else ():
            installed |= line.startswith("pip")
            if line.startswith("adbench") and not installed:  # quicker in this process
                ended = cli(shortened(line))
                said = ended.text
                assert ended.status == 0, said
            else:
                said = from_wheel(line)
    assert ranked() == {"mean-teacher", "logistic"}
    assert "16 fits to run, 10 stored" in said
    assert "one split at a time" not in said
    assert len(Path("extra_trees.py").read_text().splitlines()) < 10
    assert len(Path("mean_teacher.py").read_text().splitlines()) < 25


def test_from_git_the_main_suite_runs_and_ranks_a_generated_plugin(source, from_wheel, tmp_path):
    shell = Environment(tmp_path / "env")
    shell(f"pip install --no-deps --no-compile git+{source.as_uri()}")
    assert shell.files() == {name for name in from_wheel.files() if "mean_teacher" not in name}
    assert str(tmp_path) in shell("python -c 'import adbench; print(adbench.__file__)'")
    shell("adbench new my-idea")
    shell("pip install ./my-idea")
    quick = "--draws 1 --budgets 60 --no-twins --set n_estimators=5"
    shell(f"adbench run --suite ssl-neuropsych --methods +my-idea {quick}")
    assert ranked() >= {"my-idea", "dssl", "mixmatch", "fixmatch", "simple", "ccssl", "lassl"}


def test_the_readme(cli, cohort, monkeypatch, tmp_path):
    cohort.rename(columns={"dx": "diagnosis"}).to_csv("cohort.csv", index=False)
    shutil.copytree(ROOT / "tests/plugins/datasets/cases/adni-new", "ADNI")
    Path("ADNI/expected.csv").unlink()
    monkeypatch.setenv("HOME", str(tmp_path))
    lines = [x for kind, text, _ in blocks("README.md") if kind == "sh" for x in text.splitlines()]
    for line in lines:
        if line.startswith("make"):  # what it would run, once installed
            make = [*line.split("#")[0].split(), "--dry-run", "--old-file=.venv/installed"]
            recipe = subprocess.check_output([*make, "--silent"], cwd=ROOT, text=True)
            if not (line := recipe.strip().removeprefix(".venv/bin/")).startswith("adbench"):
                continue
        line = shortened(line)
        if "--dataset wu-adrc" in line:  # the tests use no network
            line = line.replace("wu-adrc", "synthetic") + " --dry-run"
        elif "--suite pet" in line:  # training these takes minutes
            line = line.replace("steps=5", "dataset.people=6") + " --dry-run"
        elif line.startswith("adbench run"):  # the invented download has 30 people
            line += " --draws 1 --budgets 12 --no-twins --set n_estimators=5"
        ended = cli(line)
        assert ended.status == 0, (line, ended.text)
    assert {"dssl", "logistic"} <= ranked("table") & ranked()


def test_the_python_page(cli):
    names = {"__name__": "__main__"}
    for language, text, _ in blocks("docs/python.md"):
        if language == "python":
            exec(text.replace('engine="local"', 'engine="local", figures=False'), names)
        else:
            assert cli(text).status == 0
    assert names["report"].complete
    assert ranked("notebook") == {"logistic", "logistic-tuned"}
    assert list(adbench.load_model("model.adbench").predict(names["new"]).predicted) == ["NC", "AD"]


@pytest.mark.parametrize("page", ["docs/models.md", "docs/prognosis.md"])
def test_the_pages_on_models_and_prognosis(cli, page, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", ModuleType("__main__"))
    names = vars(sys.modules["__main__"])
    for language, text, _ in blocks(page):
        if language == "python":
            exec(text, names)
        for line in text.splitlines() if language == "sh" else ():
            if line.startswith("adbench"):
                assert cli(line).status == 0, line
            else:
                subprocess.run(line, shell=True, check=True)


def test_the_reference_pages_plugins_keep_the_contract():
    files = []
    for number, (_, text, _) in enumerate(blocks("docs/plugins.md")):
        files.append(Path(f"example{number}.py"))
        files[-1].write_text(text)
    findings = adbench.check(plugins=files)
    assert findings.passed, findings
    assert len({finding.name for finding in findings.findings}) == len(files)
