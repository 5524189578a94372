"""End-to-end training: tune the network through its frozen SVM, refit the SVM, and repeat."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import PositiveFloat, PositiveInt

import adbench
from adbench_plugins.methods.pet import fusion
from adbench_plugins.methods.pet.base import Shape, TrainedNetwork
from adbench_plugins.methods.pet.svm import CnnSvm
from adbench_plugins.methods.pet.training import Arrays, Schedule, Trainer


@dataclass(frozen=True)
class EndToEnd(CnnSvm):
    rounds: PositiveInt = 3
    round_epochs: PositiveInt = 5
    tuning_rate: PositiveFloat = 1e-4
    tune_on_validation: bool = False  # as the paper does, which gives this row a third more data

    about = replace(
        CnnSvm.about, summary="The 3DCNN, fine-tuned through its SVM", extras=("embedding", "maps")
    )

    def fit(self, train: adbench.Train) -> adbench.Predictor:
        pairs = fusion.pairs(train)
        untuned = tuple(map(self.fit_pair, pairs))
        tuned = tuple(map(self.fine_tune, pairs, untuned, strict=True))
        return FineTuned(tuned, train.n_classes, untuned)

    def fine_tune(self, pair: adbench.Train, model: TrainedNetwork) -> TrainedNetwork:
        """Each round is a stage, so an interrupted or longer run goes on from the last one."""
        weights = model.weights
        for done in range(self.rounds):
            weights = pair.stage(learn, replace(self, rounds=done + 1), weights)
        return self.trained(pair, weights)

    def cost(self, shape: Shape, device: str) -> float:
        return super().cost(shape, device) * (1 + self.rounds * self.round_epochs / self.epochs)


def learn(
    train: adbench.Train, checkpoint: adbench.Checkpoint, settings: EndToEnd, weights: Arrays
) -> Arrays:
    """Round number `settings.rounds`, from the weights that the round before it left."""
    network = settings.restored(train.x.grid, train.n_classes, weights)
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
    Trainer(network, schedule, train.device).fit(data, checkpoint)
    return settings.with_new_svm(network.cnn, data)


@dataclass(frozen=True, eq=False)
class FineTuned(fusion.Fused[TrainedNetwork]):
    untuned: tuple[TrainedNetwork, ...]

    def extra(self, kind: str, scans: adbench.Volumes) -> Arrays:
        """An embedding is the features as the SVMs see them, every pair's side by side."""
        if kind != "embedding":
            return super().extra(kind, scans)

        def embed(models: tuple[TrainedNetwork, ...]) -> np.ndarray:
            return np.hstack([model.trainer().apply(scans, "embedding") for model in models])

        return {"before end-to-end": embed(self.untuned), "after end-to-end": embed(self.models)}
