"""The report's files, with names that try to be code."""

import csv
import io
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image
from typer.testing import CliRunner

import adbench
from adbench.cli import app
from adbench.config.registry import Registry
from adbench.errors import InputError
from adbench.report import write_report
from adbench.report.document import Document, Part, Section
from adbench.report.figures.ranks import cliques
from adbench.report.formats.latex import latex
from report.awkward import CLASSES, NASTY, awkward_study, program
from report.stores import Study, quick

DOT = "<path transform="  # how Vega draws a point


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return awkward_study(tmp_path_factory.mktemp("report"), parts=["test", "train"])


@pytest.fixture(scope="module")
def report(study):
    return write_report(study.save(), Registry())


@pytest.fixture
def folder(study, report):
    return study.store.folder


@pytest.fixture(autouse=True)
def one_helper(monkeypatch):
    """Each takes a second to start. The shared report is made first, with them all."""
    monkeypatch.setattr("adbench.report.figures.files.HELPERS", 1)


def texts_in(svg):
    return set(ElementTree.parse(svg).getroot().itertext())


def typeset(source, scratch):
    options = ["-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape"]
    done = subprocess.run([program("pdflatex"), *options, source], cwd=scratch, capture_output=True)
    assert done.returncode == 0, done.stdout[-2000:]
    pdf = scratch / f"{source.stem}.pdf"
    return subprocess.check_output([program("pdftotext"), pdf, "-"]).decode()


def test_latex_compiles_and_prints_names_as_they_are(folder, tmp_path):
    text = typeset(folder / "leaderboard.tex", tmp_path)
    assert [name for name in NASTY if name not in text] == []


def test_a_long_table_loses_no_row_off_the_page(tmp_path):
    rows = [[adbench.Cell(f"row{i}", "1–2", value=i)] for i in range(50)]
    table = adbench.Table("Long", ["Name"], rows[:40], rows[40:])
    source = tmp_path / "long.tex"
    source.write_text(latex(Document("", "", [], [Section("", [Part([table])])], [], [], {})))
    printed = [word for word in typeset(source, tmp_path).split() if word.startswith("row")]
    assert printed == [row[0].text for row in rows]


def test_markdown_keeps_names_as_text(folder):
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(
        (folder / "leaderboard.md").read_text(encoding="utf-8")
    )
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type.split("_")[0] for child in inline} == {"text", "strong", "em"}
    assert set(NASTY) <= {child.content.strip() for child in inline}


@pytest.mark.parametrize("name", ["leaderboard.csv", "comparisons.csv"])
def test_csv_holds_no_formula(folder, name):
    with (folder / name).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {(row["dataset"], row["task"][:2]) for row in rows} == {("'@data", "'-")}
    assert "'=1+1" in {row["method"] for row in rows}


def test_every_figure_is_svg_and_pdf_with_names_as_text(folder):
    names = {path.stem for path in folder.glob("figures/*.svg")}
    assert names == {path.stem for path in folder.glob("figures/*.pdf")}
    assert {name.split("-")[0] for name in names} == {
        *("scores", "differences", "unlabelled", "budgets", "spread", "time", "confusion", "roc"),
        *("calibration", "decision", "subgroups", "sweep", "features", "shapley", "tsne", "pool"),
    }
    texts = {name: texts_in(folder / f"figures/{name}.svg") for name in names}
    assert {*NASTY[:3], f"{NASTY[3]} [leaky]"} <= texts["spread"] & texts["roc"]
    assert set(CLASSES[:2]) <= texts["confusion"]
    assert all("synthetic data" in found for found in texts.values())


def test_when_all_methods_tie_the_axes_stay_sane(tmp_path):
    write_report(
        Study(tmp_path).dataset(classes=("a", "b")).add("x", 30).add("y", 30).save(), Registry()
    )

    def ticks(name):
        texts = (text.replace("−", "-") for text in texts_in(tmp_path / f"figures/{name}.svg"))
        return [float(text) for text in texts if re.fullmatch(r"-?[\d.e-]+", text)]

    assert (min(ticks("differences")), max(ticks("differences"))) == (-1, 1)
    for name in ("scores", "spread"):
        assert (min(ticks(name)), max(ticks(name))) == (99, 100)


def test_a_named_cohort_gives_the_title(tmp_path):
    quick(Study(tmp_path).dataset("Zürich", plugin="table", synthetic=False).add("a").save())
    text = (tmp_path / "leaderboard.md").read_text(encoding="utf-8")
    assert text.startswith("# Zürich\n\nSuite trial · 90 people")


def test_a_method_that_takes_every_column_lists_only_the_strongest(tmp_path):
    def every(arrays, y):
        arrays["columns"], arrays["strengths"] = np.arange(500), np.linspace(0.9, 0.1, 500)

    study = Study(tmp_path).dataset(features=tuple(f"protein{i}" for i in range(500)))
    quick(
        study.add("a", 3, edit=every)
        .add("a", 3, edit=every, budget=60)
        .add("b", 1, budget=60)
        .save()
    )
    text = (tmp_path / "leaderboard.md").read_text(encoding="utf-8")
    whole, selected = text.split("30 labels: The strongest features")[1].split("selected for b")
    assert re.findall(r"protein(\d+)", whole) == [str(i) for i in range(20)]
    assert "protein19" not in selected


def test_features_are_named_from_the_columns_that_the_method_was_offered(tmp_path):
    study = Study(tmp_path).dataset().add("own", 3, own_columns=True)
    quick(study.add("a", features=tuple(f"joined {i}" for i in range(8))).save())
    text = (tmp_path / "leaderboard.md").read_text(encoding="utf-8")
    assert "Features selected for a" in text and "joined 0" in text and "score 0" not in text


def test_a_bar_joins_each_longest_run_of_close_ranks():
    assert cliques([1.5, 2, 2.5, 3.5, 6], 1) == [(1.5, 2.5), (2.5, 3.5)]
    assert cliques([1, 3], 1) == []


def test_an_analysis_adds_its_image_and_a_broken_one_stops_nothing(tmp_path):
    def weights(arrays, y):
        arrays["extra/weights/map"] = np.eye(2)

    def image(rows):
        Image.fromarray(rows[0].fits[0].arrays["map"] > 0).save(png := io.BytesIO(), "png")
        yield adbench.Figure("map", "A map.", png.getvalue())
        yield adbench.Figure("invalid", "", {"mark": "no such mark"})

    registry = Registry()
    registry.analyses["map"] = adbench.Analysis("weights", image)
    registry.analyses["broken"] = adbench.Analysis("weights", lambda rows: [rows["a row value"]])
    report = write_report(Study(tmp_path).dataset().add("a", edit=weights).save(), registry)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert 'alt="A map." src="data:image/png' in page
    assert b"/Image" in (tmp_path / "figures/map.pdf").read_bytes()
    assert not (tmp_path / "figures/invalid.svg").exists()
    assert "broken raised TypeError" in page and "list indices" in report.text


def test_points_for_people_stay_private(folder):
    (points,) = folder.glob("private/figures/tsne*.svg")
    assert points.read_text().count(DOT) >= 100
    assert (folder / "figures" / points.name).read_text().count(DOT) == 3  # in the legend


def test_public_files_say_synthetic_and_hold_no_path(folder):
    for path in folder.glob("[!.]*.*"):
        text = path.read_text(encoding="utf-8")
        assert "synthetic" in text and folder.name not in text, path.name


def test_the_terminal_text_fits_and_has_no_escapes(report):
    assert max(map(len, repr(report).split("\n"))) <= 100 and "\x1b" not in report.text


def test_the_terminal_shows_the_top_and_the_best_control(tmp_path):
    study = Study(tmp_path, draws=1).dataset()
    for place in range(10):
        study.add(f"m{place}", 3 - place / 4)
    report = quick(study.add("floor", 0, role="control").save())
    table = report.text.split("\n\n")[0]
    assert len(re.findall(r" m\d ", table)) == 8 and "floor" in table and "2 more rows" in table


def test_calibration_is_drawn_when_only_a_method_that_does_not_lead_has_a_curve(tmp_path):
    def guess(arrays, y):
        arrays["test/probabilities"][:], arrays["test/decision"][:] = 0.5, 0

    study = Study(tmp_path, draws=1).dataset(n=20, classes=("NC", "AD"))
    write_report(study.add("a", 0.5).add("guess", edit=guess).save(), Registry())
    assert "guess" in texts_in(tmp_path / "figures/calibration.svg")


def test_a_notebook_shows_verdicts_and_scores_as_text(report):
    shown = report._repr_html_()
    assert "Which is best?" in shown and shown.count("<table") == 2
    assert "&lt;script&gt;" in shown and "<script" not in shown


def test_the_command_scores_a_new_metric_and_reports_failure(tmp_path, monkeypatch):
    monkeypatch.setattr("adbench.report.figures.files.HELPERS", 0)
    monkeypatch.setattr("adbench.report.figure_files", lambda document: [])
    plugin, out = tmp_path / "mine.py", tmp_path / "out"
    plugin.write_text(
        "import adbench\n@adbench.hookimpl\n"
        "def adbench_metrics():\n    return {'boldness': lambda y, p: p.max(1).mean()}\n"
    )
    study = Study(out).dataset().add("a")
    study.save()
    assert CliRunner().invoke(app, ["report", str(out), "--plugin", str(plugin)]).exit_code == 0
    assert ",boldness," in (out / "leaderboard.csv").read_text()
    study.add("b", lose=6).save()
    assert CliRunner().invoke(app, ["report", str(out)]).exit_code == 1


def test_the_command_refuses_another_folder_and_leaves_it_alone(tmp_path):
    assert isinstance(CliRunner().invoke(app, ["report", str(tmp_path)]).exception, InputError)
    assert list(tmp_path.iterdir()) == []


def test_a_plugin_that_does_not_load_is_bad_input(tmp_path):
    (tmp_path / "bad.py").write_text("import absent_module")
    Study(tmp_path).dataset().add("a").save()
    done = CliRunner().invoke(app, ["report", str(tmp_path), "--plugin", str(tmp_path / "bad.py")])
    assert "absent_module" in str(done.exception) and isinstance(done.exception, InputError)
