"""How numbers, lists and names are written, in every format."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from adbench.contracts.metric import Metric
from adbench.scores.boards import Board
from adbench.scores.grouping import group_by
from adbench.scores.inference import ALPHA, Interval

LEVEL = f"{1 - ALPHA:.0%}"
UNDEFINED = "–"


def scale(metric: Metric) -> int:
    """Fractions are shown in percent."""
    return 100 if tuple(metric.limits) == (0, 1) else 1


def number(value: float, metric: Metric, signed: bool = False) -> str:
    return decimal(value * scale(metric), 1 if scale(metric) > 1 else 3, signed)


def decimal(value: float, places: int, signed: bool = False) -> str:
    if not math.isfinite(value):
        return UNDEFINED
    rounded = round(value, places) + 0.0  # never "-0.0"
    return f"{rounded:{'+' if signed and rounded else ''}.{places}f}".replace("-", "−")


def span(found: Interval, metric: Metric, signed: bool = False) -> str:
    """Empty where no variation was seen, as with a perfect score: that is no certainty."""
    if not found.high - found.low > 1e-9:
        return ""
    low, high = (
        _limit(value, metric) if signed else number(value, metric)
        for value in (found.low, found.high)
    )
    return f"{low} to {high}" if signed or found.low < 0 else f"{low}–{high}"


def _limit(value: float, metric: Metric) -> str:
    """A difference's limit, with the digits needed to show which side of zero it lies on."""
    scaled, places = value * scale(metric), 1 if scale(metric) > 1 else 3
    if abs(value) > 1e-9 and not round(scaled, places):
        places = math.ceil(-math.log10(abs(scaled)))
    return decimal(scaled, places, signed=True)


def p_value(p: float) -> str:
    """One that is below ALPHA is never rounded up to it."""
    return "<0.001" if p < 0.001 else decimal(min(p, ALPHA - 0.001) if p < ALPHA else p, 3)


def unit(metric: Metric, text: str = "%") -> str:
    """The text that follows a number, if the metric is shown in percent."""
    return text if scale(metric) > 1 else ""


def noun(metric: Metric) -> str:
    """A metric's name inside a sentence."""
    return metric.noun or metric.label


def listed(names: Iterable[str], conjunction: str = "and") -> str:
    *most, last = names
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def abridged(names: Sequence[str], most: int) -> str:
    """A long list by its first names, as in "a, b and 7 others"."""
    if len(names) <= most:
        return listed(names)
    return listed([*names[: most - 1], f"{len(names) - most + 1} others"])


def grouped(phrases: Mapping[str, str]) -> dict[str, list[str]]:
    """From each name's phrase to each phrase's names. An empty phrase is left out."""
    return group_by(filter(phrases.get, phrases), lambda name: phrases[name])


def counted(n: int, one: str, many: str = "") -> str:
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def cohort(name: str, synthetic: bool) -> str:
    if not synthetic:
        return "Study cohort" if name == "table" else name  # a file that was given no --name
    return "Synthetic cohort" if name == "synthetic" else f"{name} (synthetic)"


def subject(board: Board) -> str:
    """A board's dataset and task."""
    if not board.task:
        return cohort("Average over cohorts", board.synthetic)
    return f"{cohort(board.dataset, board.synthetic)}, {'/'.join(board.task)}"


def title(board: Board) -> str:
    return f"{subject(board)}, {board.budget} labels"


def one_line(text: str) -> str:
    """Without line breaks, terminal escapes or other control characters."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)
