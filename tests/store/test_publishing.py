"""A report is replaced whole or not at all, and the user's files never are."""

import errno
import itertools
import json
import multiprocessing
import os
import random
import shutil
import signal
import sys
import warnings
from pathlib import Path

import pytest

import adbench
from adbench.digest import digest
from adbench.files import exporting
from adbench.store.folder import Store
from adbench.store.publishing import publish
from harness_kit import run, table

OPTIONS = {"methods": "majority", "folds": 2, "draws": 1}
CHANGES = "os.rename", "os.remove", "os.mkdir", "os.rmdir"


def public(folder):
    files = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    names = (path.relative_to(folder) for path in files)
    return {str(n): Path(folder, n).read_bytes() for n in names if n.parts[0] != "private"}


def full_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


FAULTS = {
    "full disk": full_disk,
    **{
        n: lambda n=n: signal.raise_signal(signal.Signals[n])
        for n in ("SIGINT", "SIGTERM", "SIGKILL")
    },
}


def interrupted(work, step, fault):
    """Whether `work`, in a process of its own, met the fault at that change to the disk."""
    met = multiprocessing.Value("b", False, lock=False)

    def child():
        steps = itertools.count()

        def hook(event, arguments):
            writes = event in CHANGES or (event == "open" and arguments[2] & os.O_CREAT)
            if writes and next(steps) == step:
                met.value = True
                FAULTS[fault]()

        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(hook)
        work()

    # The libraries' idle threads hold no lock. If one ever does, the test fails by timeout.
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*multi-threaded, use of fork", DeprecationWarning)
        process.start()
    process.join(60)
    assert process.exitcode is not None, "the forked process hangs"
    return met.value


def test_an_interrupted_run_leaves_the_old_output_or_the_new():
    run(table(), "old", **OPTIONS)
    Store("old").publish([*public("old").items(), ("figures/roc.svg", b"the old figure")])
    shutil.copytree("old", "new")
    run(table(seed=1), "new", **OPTIONS)
    reports = {Store(f).index.run.datasets["table"].hash: public(f) for f in ("old", "new")}
    moments, ends = random.Random(0), set()
    for step in itertools.accumulate(moments.randint(2, 4) for _ in range(100)):
        out, fault = shutil.copytree("old", f"out{step}"), moments.choice(list(FAULTS))
        if not interrupted(lambda out=out: run(table(seed=1), out, **OPTIONS), step, fault):
            break
        if fault == "SIGKILL":  # nothing can be done about it until the next command
            assert any(public(out).items() <= report.items() for report in reports.values())
            with Store(out).writing():
                pass
        store = Store(out)
        ends.add(cohort := store.index.run.datasets["table"].hash)
        assert public(out) == reports[cohort], (step, fault)
        assert all(len(store.fits(entry)) == len(entry.keys) for entry in store.index.entries)
    assert len(ends) == 2


@pytest.mark.parametrize("fault", FAULTS)
def test_publishing_survives_a_fault_at_any_step(fault, tmp_path):
    old = {"a.csv": b"old", "figures/gone.svg": b"old", "same.md": b"same"}
    new = {"a.csv": b"new", "figures/added.svg": b"new", "same.md": b"same"}
    for step in itertools.count():
        publish(out := tmp_path / str(step), old.items())
        if not interrupted(lambda out=out: publish(out, new.items()), step, fault):
            break
        if fault == "SIGKILL":
            assert public(out).items() <= old.items() or public(out).items() <= new.items()
        else:
            assert public(out) in (old, new)
        assert not publish(out, new.items()) and public(out) == new
    assert step > 10


def test_the_users_files_are_never_replaced_or_removed(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/roc.pdf").write_text("theirs")
    report = {"figures/roc.pdf": b"1", "figures/time.pdf": b"1", "leaderboard.tex": b"1"}
    assert publish(tmp_path, report.items()) == {"figures/roc.pdf": "figures/roc.adbench.pdf"}
    for name in ("figures/time.pdf", "leaderboard.tex"):
        (tmp_path / name).write_text("edited")
    for content in (b"2", b"3"):
        publish(tmp_path, [("leaderboard.tex", content)])
    assert public(tmp_path) == {
        "figures/roc.pdf": b"theirs",
        "figures/time.pdf": b"edited",
        "leaderboard.tex": b"edited",
        "leaderboard.adbench.tex": b"3",
    }


def test_a_run_says_which_files_it_kept(capsys):
    run(table(), "out", **OPTIONS)
    Path("out/leaderboard.md").write_text("my notes")
    run(table(), "out", **OPTIONS)
    assert "The new one is leaderboard.adbench.md" in capsys.readouterr().err


def test_a_report_is_known_without_its_private_folder():
    run(table(), "out", **OPTIONS)
    shutil.rmtree("out/private")
    Path("out/leaderboard.md").write_text("my notes")
    for folder in ("out", "fresh"):
        run(table(seed=1), folder, **OPTIONS)
    expected = public("fresh")
    expected["leaderboard.adbench.md"] = expected["leaderboard.md"]
    assert public("out") == expected | {"leaderboard.md": b"my notes"}


def test_an_export_replaces_only_an_unedited_export(tmp_path):
    def export(text):
        with exporting(tmp_path / "a.csv") as scratch:
            scratch.write_text(text)

    export("first")
    export("second")
    (tmp_path / "a.csv").write_text("second, edited")
    with pytest.raises(adbench.InputError, match="edited since"):
        export("third")
    assert public(tmp_path) == {"a.csv": b"second, edited"}


def test_other_data_gets_its_own_default_folder():
    for seed in (0, 1, 0, 1):
        run(table(seed=seed), None, **OPTIONS)
    run(table(), "alone", **OPTIONS)
    assert len(list(Path("results").iterdir())) == 2
    assert public("results/table")["leaderboard.csv"] == public("alone")["leaderboard.csv"]


def test_an_earlier_formats_files_are_replaced_and_a_copy_is_kept(tmp_path):
    for name in ("leaderboard.md", "report.html", "roc.svg"):
        (tmp_path / name).write_text("old")
    (tmp_path / "private").mkdir()
    listed = {"report.html": ["", digest(b"old")], "roc.svg": ["", digest(b"since edited")]}
    (tmp_path / "private/report.json").write_text(json.dumps(listed))
    publish(tmp_path, [("leaderboard.md", b"new")])
    assert public(tmp_path) == {"leaderboard.md": b"new", "roc.svg": b"old"}
    assert (tmp_path / "private/replaced/leaderboard.md").read_text() == "old"
