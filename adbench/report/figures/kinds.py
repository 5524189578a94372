"""The kinds of figure. Each function names the fields that its rows of data must have."""

from collections.abc import Mapping, Sequence

from adbench.report.figures.axes import Axis
from adbench.report.figures.style import (
    COLOURS,
    GUIDE,
    INK,
    MUTED,
    PAPER,
    RULE,
    Palette,
    Spec,
    category,
    data,
    quantity,
    tooltip,
)
from adbench.report.wording import LEVEL

Rows = Sequence[Mapping[str, object]]

LIST_HEIGHT = {"step": 22}
MOST_BANDS = 3  # more would blur into one
BANDS = f"With up to {MOST_BANDS} methods, bands show the {LEVEL} intervals."
INTERVAL = {"mean": "Mean", "low": "From", "high": "To"}


def forest(rows: Rows, axis: Axis) -> Spec:
    """Fields: name, mean, low, high, control (a grey square) and hollow."""
    colour = {"expr": f"datum.control ? '{MUTED}' : '{INK}'"}
    point = {
        "type": "point",
        "shape": {"expr": "datum.control ? 'square' : 'circle'"},
        "fill": {"expr": f"datum.hollow ? '{PAPER}' : {colour['expr']}"},
        "stroke": colour,
        "strokeWidth": 1.4,
    }
    marks = {
        "encoding": {"y": category("name"), "tooltip": tooltip(name="Method", **INTERVAL)},
        "layer": [
            {"mark": {"type": "rule", "stroke": colour}, "encoding": _span(axis, "low", "high")},
            {"mark": point, "encoding": {"x": axis.encoding("mean")}},
        ],
    }
    return {"data": data(rows), "height": LIST_HEIGHT, "layer": [axis.guides("x"), marks]}


def grouped_forest(rows: Rows, axis: Axis, palette: Palette) -> Spec:
    """Fields: name, and a list for each of group, mean, low and high."""
    marks = {
        **_flatten("group", *INTERVAL),
        "encoding": {
            "y": category("group") | {"scale": {"paddingInner": 0.35}},
            "yOffset": category("name"),
            "color": palette.points()["color"],
            "tooltip": tooltip(name="Method", group="Group", **INTERVAL),
        },
        "layer": [
            {"mark": "rule", "encoding": _span(axis, "low", "high")},
            {"mark": "point", "encoding": {"x": axis.encoding("mean"), **palette.points()}},
        ],
    }
    height = {"step": 11, "for": "offset"}
    return {"data": data(rows), "height": height, "layer": [marks, axis.guides("x")]}


def boxes(rows: Rows, axis: Axis) -> Spec:
    """Fields: name, least, low, median, high, most, and a list of dots."""
    whiskers = {"type": "rule", "color": MUTED, "strokeWidth": 1}
    box = {"type": "bar", "color": RULE, "size": 12}
    dots = {"type": "point", "color": MUTED, "size": 12}
    median = {"type": "tick", "thickness": 2, "size": 12, "opacity": 1}
    marks = {
        "encoding": {"y": category("name"), "tooltip": tooltip(name="Method", median="Median")},
        "layer": [
            {"mark": whiskers, "encoding": _span(axis, "least", "most")},
            {"mark": box, "encoding": _span(axis, "low", "high")},
            {"mark": dots, "encoding": {"x": axis.encoding("dots")}, **_flatten("dots")},
            {"mark": median, "encoding": {"x": axis.encoding("median")}},
        ],
    }
    return {"data": data(rows), "height": LIST_HEIGHT, "layer": [axis.guides("x"), marks]}


def bars(rows: Rows, title: str) -> Spec:
    """Fields: name, and a size in percent."""
    return {
        "data": data(rows),
        "height": LIST_HEIGHT,
        "mark": {"type": "bar", "size": 12},
        "encoding": {
            "y": category("name"),
            "x": quantity("size", title, domain=[0, 100]),
            "tooltip": tooltip(name="Name", size="Percent"),
        },
    }


def curves(
    rows: Rows, x: Spec, y: Spec, palette: Palette, *, guides: Rows = (), dots: bool = False
) -> Spec:
    """Fields: name, and a list for each of x and y. Guides are grey curves with the same fields."""
    flat, named = _flatten("x", "y"), {"tooltip": tooltip(name="Name")}
    line = {"type": "line", "clip": True}
    grey = {"mark": line | GUIDE, "encoding": {"detail": {"field": "name"}, **named}}
    layers = [
        {"data": {"values": guides}, **flat, **grey},
        {**flat, "mark": line, "encoding": palette.lines() | named},
    ]
    if dots:
        encoding = {"color": palette.lines()["color"], **named}
        layers.append({**flat, "mark": {"type": "point", "size": 30}, "encoding": encoding})
    return {"data": data(rows), "encoding": {"x": x, "y": y}, "layer": layers}


def trends(rows: Rows, x: Spec, axis: Axis, palette: Palette) -> Spec:
    """Fields: name, and a list for each of x, mean, low and high."""
    many = f"length(data('rows')) > {MOST_BANDS}"  # then a band shrinks to its line
    ends = "low", "high"
    bands = {
        "transform": [{"calculate": f"{many} ? datum.mean : datum.{e}", "as": e} for e in ends],
        "mark": {"type": "area", "opacity": 0.12},
        "encoding": {"y": axis.encoding("low"), "y2": {"field": "high"}},
    }
    mean = {"y": axis.encoding("mean")}
    tip = {"tooltip": tooltip(name="Method", **INTERVAL)}
    marks = {
        **_flatten("x", *INTERVAL),
        "encoding": {"x": x, "color": palette.points()["color"]},
        "layer": [
            bands,
            {"mark": "line", "encoding": mean},
            {"mark": "point", "encoding": {**mean, **tip, **palette.points()}},
        ],
    }
    return {"data": data(rows), "layer": [axis.guides("y"), marks]}


def costs(rows: Rows, axis: Axis, palette: Palette) -> Spec:
    """Fields: name, seconds and mean."""
    x = quantity("seconds", "Training seconds per split") | {
        "scale": {"type": "log"},
        "axis": {"tickCount": 3, "grid": False, "domain": True, "ticks": True},
    }
    tip = tooltip(name="Method", seconds="Seconds", mean="Mean")
    marks = {
        "mark": {"type": "point", "size": 80},
        "encoding": {"x": x, "y": axis.encoding("mean"), "tooltip": tip, **palette.points()},
    }
    return {"data": data(rows), "layer": [axis.guides("y"), marks]}


def confusions(rows: Rows, n_classes: int) -> Spec:
    """Fields: name, and a list for each of actual, predicted and percent."""
    shade = quantity("percent", None, domain=[0, 100], range=[0.04, 0.75]) | {"legend": None}
    side = max(108, 32 * n_classes)
    return {
        "data": data(rows),
        "transform": [
            {"window": [{"op": "row_number", "as": "place"}]},
            {"flatten": ["actual", "predicted", "percent"]},
        ],
        "facet": category("name") | {"sort": {"field": "place", "op": "min"}},
        "columns": 3,
        "spec": {
            "width": side,
            "height": side,
            "encoding": {
                "x": category("predicted", "Predicted") | {"axis": {"labelAngle": -40}},
                "y": category("actual", "True"),
            },
            "layer": [
                {"mark": {"type": "rect", "color": COLOURS[0]}, "encoding": {"opacity": shade}},
                {"mark": "text", "encoding": {"text": {"field": "percent"}}},
            ],
        },
    }


def _span(axis: Axis, start: str, end: str) -> Spec:
    return {"x": axis.encoding(start), "x2": {"field": end}}


def _flatten(*fields: str) -> Spec:
    """The transform that gives each item of these lists a row of its own."""
    return {"transform": [{"flatten": list(fields)}]}
