import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from adbench.cli import main
from adbench.config.registry import Registry
from adbench.data.loading import load, source_of

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")

REAL_DATA = os.environ.get("ADBENCH_DATA") and Path(os.environ["ADBENCH_DATA"]).resolve()


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which are not part of the project."""
    if not REAL_DATA:
        pytest.skip("needs real data: set ADBENCH_DATA to the folder that holds it")
    return REAL_DATA


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """Keep downloads and preprocessed scans out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ADBENCH_DATA", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@dataclass
class Ended:
    status: int
    text: str


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """Work outside the checkout, and forget the files that a test loads."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = dict(sys.modules)
    yield
    for name, module in list(sys.modules.items()):
        is_new = before.get(name) is not module
        if is_new and str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run a command line in this process."""

    def run(line):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        capsys.readouterr()
        with pytest.raises(SystemExit) as end:
            main()
        return Ended(end.value.code, "".join(capsys.readouterr()))

    return run


@pytest.fixture
def cohort():
    rng = np.random.default_rng(1)
    stage = np.arange(90) % 3
    return pd.DataFrame(
        {
            "id": [f"P{number:03}" for number in range(90)],
            "dx": np.array(["NC", "MCI", "AD"])[stage],
            "memory": rng.normal(20 - 5 * stage, 3).round(2),
            "fluency": rng.normal(18 - 3 * stage, 4).round(2),
            "noise": rng.normal(50, 10, 90).round(2),
        }
    )


@pytest.fixture(scope="session")
def read():
    """Load a cohort as the commands do."""
    registry = Registry()

    def cohort(data=None, dataset=None, settings=None, **columns):
        return load(registry, source_of(data, **columns), dataset, settings).cohort

    return cohort


@pytest.fixture
def clinic():
    """A clean table of 60 people."""
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    return pd.DataFrame(
        {
            "dx": np.array(["NC", "MCI", "AD"])[y],
            "age": rng.normal(74, 6, 60).round(1),
            "mmse": (29.0 - 2 * y - rng.integers(0, 6, 60)),
            "volume": rng.normal(3300, 400, 60).round(2),
            "recall": rng.normal(-y, 1).round(3),
        }
    )


@pytest.fixture
def compiler_cache(request, monkeypatch):
    """Compiled code is kept between test runs. Its key is the graph, so it is never stale."""
    if not shutil.which("g++"):
        pytest.skip("needs a C++ compiler")
    monkeypatch.setenv("XDG_CACHE_HOME", str(request.config.cache.mkdir("compiled")))
