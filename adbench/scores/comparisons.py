"""Paired differences between rows, with intervals that hold for a whole family of them at once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from adbench.scores.inference import ALPHA, ROUNDING, Interval, TTest, corrected_t, t_test
from adbench.scores.multiplicity import holm, max_t
from adbench.scores.rows import MAIN, Row
from adbench.scores.scoring import Score


@dataclass(frozen=True, eq=False)
class Comparison:
    row: Row
    against: Row
    metric: str
    test: TTest  # of row minus against, taken alone
    difference: Interval  # the same, simultaneous within its family
    p_adjusted: float  # below ALPHA exactly when `difference` excludes zero
    p_holm: float  # a second opinion
    p_corrected_t: float  # another, also after Holm's correction

    @property
    def significant(self) -> bool:
        return self.p_adjusted < ALPHA

    @property
    def scores(self) -> tuple[Score, Score]:
        return self.row.scores[MAIN][self.metric], self.against.scores[MAIN][self.metric]

    def reversed(self) -> Comparison:
        test = replace(self.test, mean=-self.test.mean)
        return replace(
            self, row=self.against, against=self.row, test=test, difference=-self.difference
        )


Pairs = Mapping[tuple[Row, Row], Comparison]


def compare(family: Iterable[tuple[Row, Row]], metric: str) -> list[Comparison]:
    """Test, as one family, those of the pairs that were scored on the same people and folds."""
    scored = ((a, b) for a, b in family if a.score(metric) and b.score(metric))
    pairs = [(a, b) for a, b in scored if a.pairing == b.pairing]
    tests, p_splits = [], []
    for a, b in pairs:
        cohorts = a.scores[MAIN][metric].minus(b.scores[MAIN][metric])
        tests.append(t_test(cohorts))
        p_splits.append(corrected_t(*cohorts) if len(cohorts) == 1 else np.nan)
    opinions = zip(holm([test.p for test in tests]), holm(p_splits), strict=True)
    return _simultaneous(
        [
            Comparison(a, b, metric, test, test.interval(), test.p, *map(float, opinion))
            for (a, b), test, opinion in zip(pairs, tests, opinions, strict=True)
        ]
    )


def against_best(ranked: Sequence[Row], pairs: Pairs) -> list[Comparison]:
    """Each row against the first, stepping down as in Hansen's model confidence set.

    Any row still in contention could have come first, so a step's family is every pair of them.
    The rows that it shows to be behind then leave, which narrows the intervals of the rest.
    """
    best = ranked[0]
    rivals = [row for row in ranked[1:] if (row, best) in pairs]
    found: dict[Row, Comparison] = {}
    floor = 0.0  # a step is reached only through the earlier ones, so its p-values are no smaller
    while rivals:
        family = _simultaneous([pairs[b, a] for a, b in combinations([best, *rivals], 2)])
        step = [replace(c, p_adjusted=max(c.p_adjusted, floor)) for c in family[: len(rivals)]]
        found |= {c.row: c for c in step}
        if not any(c.significant for c in step):
            break
        floor = max(c.p_adjusted for c in step if c.significant)
        rivals = [c.row for c in step if not c.significant]
    return list(found.values())


def against_controls(
    methods: Sequence[Row], controls: Sequence[Row], pairs: Pairs, higher_is_better: bool
) -> list[Comparison]:
    """Each method against the first control, with bounds for its lead over the truly best one.

    To beat the best control a method must beat each, so that bound allows only for the number of
    methods. To trail it, trailing any one is enough, so the other bound allows for every pair.
    """
    methods = [row for row in methods if all((row, control) in pairs for control in controls)]
    families = [[pairs[row, control] for row in methods] for control in controls]
    overall = _simultaneous([c for family in families for c in family])[: len(methods)]
    by_method = zip(*map(_simultaneous, families), strict=True)
    found = []
    for c, each in zip(overall, by_method, strict=True):
        if higher_is_better:
            difference = replace(c.difference, low=min(one.difference.low for one in each))
        else:
            difference = replace(c.difference, high=max(one.difference.high for one in each))
        ahead = (difference.mean > 0) == higher_is_better
        p = max(one.p_adjusted for one in each) if ahead else c.p_adjusted
        found.append(replace(c, difference=difference, p_adjusted=p))
    return found


def _simultaneous(family: Sequence[Comparison]) -> list[Comparison]:
    """The same comparisons as one family. A difference that never varies costs the rest nothing."""
    varying = [c for c in family if c.test.error > ROUNDING]
    places: dict[Score, int] = {}
    pairs = [[places.setdefault(score, len(places)) for score in c.scores] for c in varying]
    resamples = np.array([score.resamples for score in places])
    p, level = max_t(np.array([c.test.p for c in varying]), resamples, np.array(pairs))
    adjusted = dict(zip(varying, p.tolist(), strict=True))
    return [
        replace(c, difference=_interval(c, level), p_adjusted=adjusted.get(c, c.test.p))
        for c in family
    ]


def _interval(c: Comparison, level: float) -> Interval:
    """Cut at the largest difference that the metric allows."""
    least, most = c.scores[0].limits
    return c.test.interval(level).within(least - most, most - least)
