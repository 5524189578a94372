import errno
import json
import os
import shutil
import stat
from pathlib import Path

import pandas as pd
import pytest

import adbench
from adbench.config.registry import Registry
from adbench.report import write_report
from adbench.runner import training
from adbench.store.folder import Store
from harness_kit import run, stored, table


def board(out):
    return (out / "leaderboard.csv").read_bytes()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    run(table(), out := tmp_path_factory.mktemp("original"))
    return out


@pytest.fixture
def finished(original, tmp_path):
    """A folder that holds the default run."""
    return shutil.copytree(original, tmp_path / "finished")


def test_a_stored_run_starts_no_engine(finished, monkeypatch):
    before = stored(finished), board(finished)
    monkeypatch.setattr(training.Machine, "engines", None)
    run(table(), finished, engine="ray")
    assert (stored(finished), board(finished)) == before


@pytest.mark.parametrize(
    ("change", "new"),
    [
        ({"draws": 3}, 3),
        ({"budgets": [15, 21]}, 6),
        ({"methods": "lda,logistic"}, 6),
        ({"settings": {"logistic.C": 0.1}}, 9),
        ({"settings": {"protocol.top": 2}}, 9),
        ({"seed": 1}, 9),
        ({"drop": "score0"}, 9),
        ({"settings": {"dssl.beta": 0}}, 0),
    ],
)
def test_only_what_changed_is_fitted(change, new, finished, tmp_path):
    before = stored(finished)
    for out in (finished, tmp_path / "fresh"):
        run(table(), out, **change)
    assert stored(finished).items() >= before.items()
    assert len(stored(finished)) - len(before) == new
    assert board(finished) == board(tmp_path / "fresh")


def test_one_changed_value_reuses_nothing(tmp_path):
    frame = table()
    run(frame, tmp_path)
    frame.loc[5, "score1"] += 1e-6
    run(frame, tmp_path)
    assert len(stored(tmp_path)) == 18


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:700] + bytes(300) + b[1000:]],
)
def test_damaged_files_are_made_again(damage, finished):
    expected, private = board(finished), finished / "private"
    for path in (next(private.glob("fits/*")), private / "index.json", finished / "run.json"):
        path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(adbench.InputError, match="damaged"):
        write_report(Store(finished), Registry())
    assert run(table(), finished).complete
    assert board(finished) == expected


def test_a_full_disk_keeps_what_was_stored(finished, monkeypatch):
    before, listed = (stored(finished), board(finished)), set(finished.rglob("*"))

    def fill_up(path, *_, **__):
        path.write_text("PK half a file")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left"):
        patch.setattr(Path, "write_bytes", fill_up)
        run(table(), finished, draws=3)
    assert (stored(finished), board(finished)) == before
    assert set(finished.rglob("*")) == listed
    assert run(table(), finished, draws=3).complete


def test_an_unwritable_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    for out in (tmp_path / "file/out", "/proc/adbench"):  # read-only, even for root
        with pytest.raises(adbench.InputError, match=r"Cannot write to .* another --out"):
            run(table(), out)


def test_a_second_run_on_one_folder_is_refused(tmp_path):
    with Store(tmp_path).writing(), pytest.raises(adbench.InputError, match="Another run"):
        run(table(), tmp_path)
    assert run(table(), tmp_path).complete


def test_a_newer_format_is_left_alone(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 99}')
    with pytest.raises(adbench.InputError, match=r"format 99.*Upgrade"):
        run(table(), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


def test_only_private_knows_people_or_paths(tmp_path):
    table().to_csv(tmp_path / "clinic-x.csv")
    run(tmp_path / "clinic-x.csv", out := tmp_path / "out")
    assert stat.S_IMODE((out / "private").stat().st_mode) == 0o700
    assert (out / "private/.gitignore").read_text() == "*\n"
    public = "".join(path.read_text() for path in out.glob("*.*"))
    assert not any(secret in public for secret in ("S0-00", "clinic-x", str(tmp_path)))
    assert "--data DATA --label dx" in json.loads((out / "run.json").read_text())["command"]


@pytest.mark.parametrize(
    "kept", sorted((Path(__file__).parent / "stored").iterdir()), ids=lambda p: p.name
)
def test_results_in_every_released_format_open(kept, tmp_path):
    """These folders hold synthetic results. Never make them again: add one for a new format."""
    shutil.copytree(kept, tmp_path, dirs_exist_ok=True)
    columns = ["dataset", "task", "budget", "method", "part", "unit", "metric", "mean", "n_splits"]
    expected = pd.read_csv(kept / "leaderboard.csv")[columns]
    assert write_report(Store(tmp_path), Registry(), figures=False).complete
    found = pd.read_csv(tmp_path / "leaderboard.csv")[columns]
    pd.testing.assert_frame_equal(found[found.metric.isin(expected.metric)], expected)
