"""Paired differences between rows, corrected within a family of tests."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from adbench.scores.inference import ALPHA, Interval, corrected_t, holm, interval
from adbench.scores.rows import MAIN, Row


@dataclass(frozen=True, eq=False)
class Comparison:
    row: Row
    against: Row
    difference: Interval  # row minus against
    p_holm: float
    p_corrected_t: float  # the second opinion, after Holm's correction likewise

    @property
    def significant(self) -> bool:
        return self.p_holm < ALPHA

    def reversed(self) -> "Comparison":
        d = self.difference
        difference = Interval(-d.mean, -d.high, -d.low, d.p)
        return Comparison(self.against, self.row, difference, self.p_holm, self.p_corrected_t)


def compare(family: Iterable[tuple[Row, Row]], metric: str) -> list[Comparison]:
    """Test those of the pairs that were scored on the same people and folds."""
    pairs = [
        (a, b) for a, b in family if a.score(metric) and b.score(metric) and a.pairing == b.pairing
    ]
    differences = [
        [x - y for x, y in zip(*(row.scores[MAIN][metric].cohorts for row in pair), strict=True)]
        for pair in pairs
    ]
    intervals = [interval(cohorts) for cohorts in differences]
    first = holm([found.p for found in intervals])
    second = holm([corrected_t(*d) if len(d) == 1 else np.nan for d in differences])
    return [
        Comparison(a, b, found, float(p), float(p_t))
        for (a, b), found, p, p_t in zip(pairs, intervals, first, second, strict=True)
    ]
