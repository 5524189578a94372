"""The files in figures/. A figure's label budgets become the panels of one file."""

import io
import os
import pickle
import re
import sys
from base64 import b64encode
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from html import escape
from pathlib import Path
from subprocess import PIPE, CalledProcessError, Popen

from adbench.contracts.blocks import Figure
from adbench.report.document import Document, Part
from adbench.report.figures.style import CONFIG, INK, Spec, as_json
from adbench.report.wording import one_line

HELPER = sys.executable, "-P", str(Path(__file__).with_name("convert.py"))
HELPERS = min(os.cpu_count() or 1, 4)
HEADING = 24  # pixels above an image, for its title

_waiting: list[Popen[bytes]] = []


def start_helpers() -> None:
    """Call this early, and the helpers are ready when the figures are. They end with us."""
    while len(_waiting) < HELPERS:
        _waiting.append(Popen(HELPER, stdin=PIPE, stdout=PIPE, start_new_session=True))


def figure_files(document: Document) -> Iterator[tuple[str, bytes]]:
    sheets = [
        {
            "name": name,
            "panels": [_panel(figure, part.title) for part, figure in figures],
            "footer": "synthetic data" if figures[0][0].synthetic else "",
            "config": CONFIG,
        }
        for name, figures in _by_file(document).items()
    ]
    start_helpers()
    shares = {_waiting.pop(): sheets[first::HELPERS] for first in range(HELPERS)}
    with ThreadPoolExecutor(HELPERS) as threads:
        try:
            for files in threads.map(_converted, shares, shares.values()):
                yield from files
        finally:
            for helper in shares:
                helper.kill()


def _converted(helper: Popen[bytes], sheets: Sequence[object]) -> list[tuple[str, bytes]]:
    reply, _ = helper.communicate(as_json(sheets))
    if helper.returncode:
        raise CalledProcessError(helper.returncode, HELPER)
    return pickle.loads(reply)


def _by_file(document: Document) -> dict[str, list[tuple[Part, Figure]]]:
    """The figures of the ranking metric, by the path of their files without the suffix."""
    groups: dict[tuple[bool, str, str, str], list[tuple[Part, Figure]]] = {}
    for part, figure in document.every(Figure):
        if part.choices.metric in ("", document.metrics[0].label):
            key = figure.private, figure.name, part.choices.cohort, part.choices.task
            groups.setdefault(key, []).append((part, figure))
    several = len({(cohort, task) for _, _, cohort, task in groups}) > 1
    files: dict[str, list[tuple[Part, Figure]]] = {}
    for (private, name, cohort, task), figures in groups.items():
        stem = f"{_slug(name)}-{_slug(f'{cohort} {task}')}" if several else _slug(name)
        stem = f"private/figures/{stem}" if private else f"figures/{stem}"
        while stem in files:  # different names can have the same slug
            stem += "_"
        files[stem] = figures
    return files


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:60].strip("-")


def _panel(figure: Figure, title: str) -> Spec | str:
    if isinstance(figure.content, bytes):
        return _image(figure.content, title)
    heading = {"text": title, "anchor": "start", "color": INK, "fontSize": 13, "offset": 12}
    spec = {**figure.content, "title": heading}
    if figure.leading and isinstance(data := spec.get("data"), dict):
        rows = [row for row in data["values"] if row.get("method") in (None, *figure.leading)]
        spec["data"] = {**data, "values": rows}
    return spec


def _image(png: bytes, title: str) -> str:
    from PIL import Image

    width, height = Image.open(io.BytesIO(png)).size
    address = f"data:image/png;base64,{b64encode(png).decode()}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height + HEADING}">'
        f'<text y="13" font-size="13" font-weight="bold">{escape(one_line(title))}</text>'
        f'<image y="{HEADING}" width="{width}" height="{height}" href="{address}"/></svg>'
    )
