"""The kinds of figure. Each draws plain numbers, with a panel per key of its mapping."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from adbench.report.canvas import (
    BLUE,
    GREY,
    INK,
    LETTER,
    LINE,
    VERMILION,
    WIDTH,
    Canvas,
    look,
    margin,
    name_at_right,
    same_x,
    short,
    shortened,
)


class Mark(NamedTuple):
    name: str
    mean: float
    low: float
    high: float
    control: bool = False
    filled: bool = True


class Line(NamedTuple):
    name: str
    x: np.ndarray
    y: np.ndarray
    style: int = 0  # a method keeps its colour and shape from figure to figure
    band: tuple[np.ndarray, np.ndarray] | None = None


def forest(canvas: Canvas, panels: Mapping[str, Sequence[Mark]], label: str, zero: bool) -> None:
    axes = canvas.listing([(t, [mark.name for mark in ms]) for t, ms in panels.items()], label)
    for ax, marks in zip(axes, panels.values(), strict=True):
        if zero:
            ax.axvline(0, c=INK, lw=0.7)
        for control, filled in {(mark.control, mark.filled): 0 for mark in marks}:
            y = [i for i, mark in enumerate(marks) if mark[4:] == (control, filled)]
            mean, low, high = np.transpose([marks[i][1:4] for i in y])
            colour = GREY if control else BLUE
            ax.hlines(y, low, high, colour)
            ax.plot(mean, y, "s" if control else "o", c=colour, mfc=colour if filled else "white")
    same_x(axes)


def spread(canvas: Canvas, panels: Mapping[str, Mapping[str, np.ndarray]], label: str) -> None:
    """Box plots of folds × draws scores, with each fold's mean."""
    axes = canvas.listing([(title, list(rows)) for title, rows in panels.items()], label)
    for ax, rows in zip(axes, panels.values(), strict=True):
        y = np.arange(len(rows))
        quartiles = [np.percentile(scores, [0, 25, 50, 75, 100]) for scores in rows.values()]
        least, low, median, high, most = np.transpose(quartiles)
        ax.hlines(y, least, most, GREY, lw=0.7)
        ax.hlines(y, low, high, "#a6d3ef", lw=9)
        ax.vlines(median, y - 0.33, y + 0.33, BLUE)
        folds = [(mean, i) for i, scores in enumerate(rows.values()) for mean in scores.mean(1)]
        ax.plot(*np.transpose(folds), "o", ms=2.2, c=VERMILION)
    same_x(axes)


def bars(canvas: Canvas, panels: Mapping[str, Sequence[tuple[str, float]]], label: str) -> None:
    axes = canvas.listing([(t, [name for name, _ in rows]) for t, rows in panels.items()], label)
    for ax, rows in zip(axes, panels.values(), strict=True):
        ax.hlines(range(len(rows)), 0, [size for _, size in rows], BLUE, lw=9)
        ax.set_xlim(left=0)


def trends(
    canvas: Canvas, panels: Mapping[str, Sequence[Line]], ticks: Sequence[str], label: str
) -> None:
    """Lines over evenly spaced ticks. A panel's key labels its vertical axis."""
    right = margin([line.name for lines in panels.values() for line in lines]) + 0.3
    axes = canvas.panels(
        [""] * len(panels), 2.3 if len(panels) == 1 else 1.5, right=right, across=1
    )
    for ax, (quantity, lines) in zip(axes, panels.items(), strict=True):
        for line in lines:
            ax.plot(line.x, line.y, **look(line.style))
            if line.band:
                ax.fill_between(line.x, *line.band, fc=look(line.style)["color"], alpha=0.12)
        ax.set_xticks(range(len(ticks)), [short(tick, 12) for tick in ticks])
        ax.set(xlabel=short(label), ylabel=short(quantity), xlim=(-0.2, len(ticks) - 0.8))
        ax.grid(axis="y")
        name_at_right(ax, [(n, x[-1], y[-1], look(s)["color"]) for n, x, y, s, _ in lines])


def curves(canvas: Canvas, panels: Mapping[str, Sequence[Line]], x: str, y: str) -> None:
    """Curves in the unit square, with its diagonal."""
    right = 0.2 if len(panels) > 1 else WIDTH / 2
    for ax, lines in zip(
        canvas.panels(list(panels), 2.7, right=right), panels.values(), strict=True
    ):
        ax.plot([0, 1], [0, 1], c=GREY, lw=0.7, ls="--")
        drawn = [
            ax.plot(
                line.x,
                line.y,
                lw=1,
                ms=3,
                markevery=(line.style, 8) if len(line.x) > 10 else None,
                **look(line.style),
            )[0]
            for line in lines
        ]
        names = shortened([line.name for line in lines], 28).values()
        ax.legend(drawn, names, loc="lower right", fontsize=7)
        ax.set(xlabel=x, ylabel=y, xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))


def cost(canvas: Canvas, panels: Mapping[str, Mapping[str, tuple]], label: str) -> None:
    """Each row's (seconds, score, whether it is a control)."""
    height = max(1.8, 0.8 * LINE * max(map(len, panels.values())))
    right = margin([name for rows in panels.values() for name in rows]) + 0.1
    axes = canvas.panels(list(panels), height, right=right)
    for ax, rows in zip(axes, panels.values(), strict=True):
        points = [(n, np.log10(s), y, GREY if c else BLUE) for n, (s, y, c) in rows.items()]
        for _, x, y, colour in points:
            ax.plot(x, y, "s" if colour == GREY else "o", c=colour)
        powers = [point[1] for point in points]
        ticks = np.arange(np.floor(min(powers)), np.floor(max(powers)) + 2)
        ax.set_xticks(ticks, [f"{10**tick:g}" for tick in ticks])
        ax.set(xlabel="Training seconds per split", ylabel=short(label))
        name_at_right(ax, points)


def confusions(
    canvas: Canvas, panels: Mapping[str, Mapping[str, np.ndarray]], classes: Sequence[str]
) -> None:
    """Matrices of percentages side by side, on one axes to a panel."""
    classes = list(shortened(classes, 20).values())
    n, left = len(classes), margin(classes) + 0.15
    across = max(12 // n, *map(len, panels.values()))
    side = (WIDTH - left - 0.2) / (across * (n + 0.5))
    upright = max(map(len, classes)) * LETTER > side
    below = left if upright else 0.42
    axes = canvas.panels(list(panels), side * n + 0.3, left, below=below, across=1)
    for ax, matrices in zip(axes, panels.values(), strict=True):
        ax.set(xlim=(0, across * (n + 0.5)), ylim=(n, -0.3 / side))
        ax.axis("off")
        for place, (name, shares) in enumerate(matrices.items()):
            start = place * (n + 0.5)
            ax.pcolormesh(
                start + np.arange(n + 1), range(n + 1), shares, cmap="Blues", clim=(0, 100)
            )
            room = int((n + 0.4) * side / LETTER)
            heading = textwrap.fill(short(name, 2 * room - 4), room)
            ax.text(start, -0.04 / side, heading, va="bottom")
            for (y, x), share in np.ndenumerate(shares):
                text, colour = f"{share:.0f}".replace("nan", "–"), "w" if share > 60 else INK
                ax.text(start + x + 0.5, y + 0.5, text, c=colour, ha="center", va="center")
            for x, name in enumerate(classes):
                at = start + x + 0.5, n + 0.05 / side
                ax.text(*at, name, rotation=90 * upright, ha="center", va="top")
        for y, name in enumerate(classes):
            ax.text(-0.05 / side, y + 0.5, name, ha="right", va="center")
        ax.text((0.12 - left) / side, n / 2, "True", c=GREY, rotation=90, va="center")
        ax.text(0, n + (below - 0.08) / side, "Predicted", c=GREY)
