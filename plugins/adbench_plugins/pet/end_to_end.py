"""End-to-end training: tune the network through its frozen SVM, refit the SVM, and repeat."""

from dataclasses import dataclass, replace

import numpy as np

import adbench
from adbench_plugins.pet import fusion, svm
from adbench_plugins.pet.methods import CnnSvm, EndToEnd, Schedule
from adbench_plugins.pet.training import Arrays


def after_rounds(train: adbench.Train, settings: EndToEnd, rounds: int) -> svm.Model:
    """Each round is a stage, so an interrupted or longer run goes on from the last one."""
    if not rounds:
        return svm.fit(train, CnnSvm.within(settings))
    return svm.Model(train, settings, train.stage(learn, replace(settings, rounds=rounds)))


def learn(train: adbench.Train, checkpoint: adbench.Checkpoint, settings: EndToEnd) -> Arrays:
    """The last of `settings.rounds` rounds."""
    model = after_rounds(train, settings, settings.rounds - 1)
    schedule = replace(
        Schedule.within(settings),
        epochs=settings.round_epochs,
        learning_rate=settings.tuning_rate,
        label_smoothing=0.0,
        clip=1.0,
    )
    held = train.validation
    data = replace(train, validation=None, seed=train.seed + settings.rounds)
    if held and settings.tune_on_validation:
        data = replace(data, x=train.x + held.x, y=np.concatenate([train.y, held.y]))
    replace(model.whole, schedule=schedule).fit(data, checkpoint)
    return svm.with_new_svm(model.cnn, data, settings)


@dataclass(frozen=True)
class Tuned:
    before: list[svm.Model]
    after: list[svm.Model]
    n_classes: int

    def __call__(self, scans: adbench.Volumes) -> adbench.Prediction:
        return fusion.Fused(self.after, self.n_classes)(scans)

    def extra(self, kind: str, scans: adbench.Volumes) -> Arrays:
        """The features as the SVMs see them, every pair's side by side."""
        return {
            label: np.hstack([model.whole.apply(scans, "embedding").numpy() for model in models])
            for label, models in [
                ("before end-to-end", self.before),
                ("after end-to-end", self.after),
            ]
        }


def fit(train: adbench.Train, settings: EndToEnd) -> Tuned:
    pairs = fusion.pairs(train)
    before = [after_rounds(pair, settings, 0) for pair in pairs]
    after = [after_rounds(pair, settings, settings.rounds) for pair in pairs]
    return Tuned(before, after, train.n_classes)
