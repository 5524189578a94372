"""A fitted model, and what is saved with it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import JsonValue

from adbench.contracts.method import Prediction, Predictor
from adbench.contracts.schema import Schema
from adbench.contracts.volumes import Inputs

if TYPE_CHECKING:
    from adbench.methods.decision import Decision
    from adbench.methods.preprocessing import Preprocessing

NO_DEVICE = "adbench is a research tool and no medical device. Do not use it to diagnose anyone."


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedModel:
    """All that is needed to classify new rows."""

    schema: Schema
    classes: tuple[str, ...]
    takes_scans: bool  # or else rows of the schema's features
    preprocessing: Preprocessing
    predictor: Predictor  # the method's state
    decision: Decision

    @property
    def used(self) -> tuple[str, ...]:
        """The features that reach the method."""
        features = self.schema.features
        return () if self.takes_scans else tuple(features[c] for c in self.preprocessing.used)

    def __call__(self, x: Inputs) -> Prediction:
        inputs = self.preprocessing(x, np.arange(len(x)))
        return self.decision.predict(self.predictor, inputs)


@dataclass(frozen=True, kw_only=True)
class Origin:
    """How the training cohort was read, so that new people are read alike."""

    dataset: str
    kind: str
    plain: bool  # whether it was the user's own table, and no study's download or scans
    settings: dict[str, JsonValue]  # the dataset's
    ids: str | None = None


@dataclass(frozen=True, kw_only=True)
class Card:
    """What someone who is handed a model should know. It holds no identifier or path."""

    method: str
    summary: str
    citation: str
    settings: tuple[str, ...]  # each as in --set
    labelled: dict[str, int]  # people in each class
    unlabelled: int
    inputs: str
    notes: tuple[str, ...]  # the cohort's, with its credit
    synthetic: bool
    person_level: bool  # whether the model holds values of the people it was trained on
    versions: tuple[str, ...]

    @property
    def privacy(self) -> str:
        if self.person_level:
            return (
                "This model is person-level data: its method keeps values of the people it was "
                "trained on. Share it only as you may share the cohort."
            )
        return "This model holds no training row and no identifier."

    def __str__(self) -> str:
        classes = ", ".join(f"{count:,} {name}" for name, count in self.labelled.items())
        people = "Synthetic people" if self.synthetic else "People"
        lines = {
            "Method": ". ".join(filter(None, (self.method, self.summary, self.citation))),
            "Settings": ", ".join(self.settings),
            "Trained on": f"{people}: {classes}, and {self.unlabelled:,} without a label",
            "Inputs": self.inputs,
            "Notes": " ".join(self.notes),
            "Accuracy": "Not measured, since everyone was used for training. `adbench run` does "
            "that. The probabilities are not calibrated for another population.",
            "Privacy": self.privacy,
            "Versions": ", ".join(self.versions),
            "Use": NO_DEVICE,
        }
        return "\n".join(f"{title}: {text}" for title, text in lines.items() if text)


@dataclass(frozen=True, eq=False)
class SavedModel:
    fitted: FittedModel
    origin: Origin
    card: Card
