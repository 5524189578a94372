"""report.html, one file that needs no network, and the summary that a notebook shows."""

import gzip
from base64 import b64encode
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import platformdirs
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from vl_convert import javascript_bundle

from adbench.contracts.blocks import Figure
from adbench.files import replacing
from adbench.report.document import Document, Leaderboard, Verdicts
from adbench.report.figures import style


def page(document: Document) -> str:
    public = [figure for _, figure in document.every(Figure) if not figure.private]
    drawn = [figure for figure in public if not isinstance(figure.content, bytes)]
    specs = [{"spec": figure.content, "leading": figure.leading} for figure in drawn]
    return _template("page.html").render(
        document=document,
        style=style,
        report={
            "views": [part.choices._asdict() for part, _ in document.every(Verdicts)],
            "meanings": document.meanings,
            "figureStyle": style.CONFIG,
        },
        numbers={figure: number for number, figure in enumerate(drawn)},
        figures=_compressed(style.as_json(specs)),
        vega=_vega(),
    )


def notebook(document: Document) -> str:
    """The verdicts and scores of each leaderboard. Notebooks do not run an output's scripts."""
    scores = {p.choices: table for p, table in document.every(Leaderboard) if not table.folded}
    summaries = [(p, found, scores.get(p.choices)) for p, found in document.every(Verdicts)]
    return _template("notebook.html").render(document=document, summaries=summaries)


def _template(name: str) -> Template:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    return templates.get_template(name)


def _compressed(content: bytes) -> bytes:
    return gzip.compress(content, compresslevel=6, mtime=0)


def _vega() -> bytes:
    """The library that draws the figures. Bundling it takes seconds, so it is cached."""
    cached = platformdirs.user_cache_path("adbench") / f"vega-{version('vl-convert-python')}.js.gz"
    with suppress(OSError):
        return cached.read_bytes()
    bundle = _compressed(javascript_bundle("window.vegaEmbed = vegaEmbed;").encode())
    with suppress(OSError), replacing(cached) as scratch:
        scratch.write_bytes(bundle)
    return bundle
