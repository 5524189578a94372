"""report.html: one file that needs no network."""

from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from adbench.report.document import Document, Figure


def html(document: Document, svgs: Mapping[Figure, bytes]) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    images = {figure: b64encode(svg).decode() for figure, svg in svgs.items()}
    return templates.get_template("page.html").render(document=document, images=images)
