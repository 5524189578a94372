"""A metric as the axis of a figure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from adbench.contracts.metric import Metric
from adbench.report import wording
from adbench.report.figures.style import GUIDE, Spec, quantity
from adbench.scores.inference import Interval

LEAST_MARGIN = 0.01  # to either side of the value that an axis must show


@dataclass(frozen=True)
class Axis:
    metric: Metric
    around: float  # a value that it must show
    against: str = ""  # what is subtracted, on an axis of differences

    def values(self, scores: ArrayLike) -> np.ndarray:
        """In the unit of the tables, without the rounding noise between equal scores."""
        scale = wording.scale(self.metric)
        return np.round(np.asarray(scores) * scale, 2 if scale > 1 else 4)

    def interval(self, found: Interval) -> dict[str, float]:
        return {name: self.values(value).item() for name, value in vars(found).items()}

    def intervals(self, found: Sequence[Interval]) -> dict[str, np.ndarray]:
        mean, low, high = self.values([(one.mean, one.low, one.high) for one in found]).T
        return {"mean": mean, "low": low, "high": high}

    def encoding(self, field: str) -> Spec:
        if self.against:
            unit = wording.unit(self.metric, " (points)")
            return quantity(field, f"Difference from {self.against}{unit}")
        return quantity(field, self.metric.label + wording.unit(self.metric, " (%)"))

    def guides(self, channel: str) -> Spec:
        """A layer that keeps the axis a sensible length when all rows tie, and marks a zero."""
        ends = self.around + np.array([-LEAST_MARGIN, 0, LEAST_MARGIN])
        if not self.against:
            ends = ends.clip(*self.metric.limits)
        opacity = {"expr": "datum.at == 0 ? 1 : 0"} if self.against else 0
        return {
            "data": {"values": [{"at": at} for at in self.values(ends)]},
            "mark": {"type": "rule", "opacity": opacity, **GUIDE},
            "encoding": {channel: self.encoding("at")},
        }
