import shlex
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from adbench.cli import main


@dataclass
class Ended:
    status: int
    text: str


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """Work outside the checkout, and forget the files that a test loads."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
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
