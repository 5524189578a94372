"""The helper process that turns figures into SVG and PDF. It runs as a script, to start quickly.

It reads one JSON list of sheets. A sheet has a `name`, its `panels`, a `footer` and a Vega-Lite
`config`. A panel is a Vega-Lite specification or an SVG.
"""

import json
import pickle
import sys
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

import vl_convert

ACROSS = 2  # panels side by side
MARGIN = 16  # pixels around a panel


def files(
    name: str, panels: Sequence[dict[str, object] | str], footer: str, config: dict[str, object]
) -> Mapping[str, bytes]:
    """A specification that cannot be drawn, which would be a plugin's, costs only its own files."""
    try:
        svgs = [
            panel
            if isinstance(panel, str)
            else vl_convert.vegalite_to_svg(panel, config=config, allowed_base_urls=[])
            for panel in panels
        ]
        svg = sheet(svgs, footer, str(config["font"]))
        return {f"{name}.svg": svg.encode(), f"{name}.pdf": vl_convert.svg_to_pdf(svg)}
    except (ValueError, RuntimeError) as error:
        print(
            f"{name} could not be drawn: {' '.join(str(error).splitlines()[:2])}", file=sys.stderr
        )
        return {}


def sheet(svgs: Sequence[str], footer: str, font: str) -> str:
    """The panels in a grid."""
    sizes = [ElementTree.fromstring(svg).attrib for svg in svgs]
    step_x, step_y = (
        max(float(size[side]) for size in sizes) + MARGIN for side in ("width", "height")
    )
    width = MARGIN + step_x * min(len(svgs), ACROSS)
    height = MARGIN + step_y * -(-len(svgs) // ACROSS)
    elements = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for place, svg in enumerate(svgs):
        row, column = divmod(place, ACROSS)
        x, y = MARGIN + column * step_x, MARGIN + row * step_y
        elements.append(f'<g transform="translate({x} {y})">{svg}</g>')
    if footer:
        where = f'x="{MARGIN}" y="{height - 6}"'
        elements.append(f'<text {where} font-size="11" fill="grey">{footer}</text>')
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{font}">'
    return f"{opening}{''.join(elements)}</svg>"


if __name__ == "__main__":
    # The first figure takes most of a second, so one is drawn while the sheets are awaited.
    encoding = {"x": {"field": "a", "type": "quantitative"}, "color": {"field": "a"}}
    vl_convert.vegalite_to_svg(
        {"data": {"values": [{"a": 1}]}, "mark": "line", "encoding": encoding}
    )
    if request := sys.stdin.buffer.read():
        made = [file for job in json.loads(request) for file in files(**job).items()]
        sys.stdout.buffer.write(pickle.dumps(made))
