"""What the network methods share: how they are fitted, and the predictor that they return."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

import adbench
from adbench_plugins.methods.pet import maps
from adbench_plugins.methods.pet.training import (
    Arrays,
    Network,
    Schedule,
    Trainer,
    seeded,
    tensors_of,
)

Shape = tuple[int, ...]
# What the `About` of every method here says.
about_scans = partial(adbench.About, twin=False, inputs="volume", validation=True, extras=("maps",))


@dataclass(frozen=True)
class NetworkMethod(Schedule):
    """A method whose fitted state is one network's weights."""

    def network(self, grid: Shape, n_classes: int) -> Network:
        raise NotImplementedError

    def untrained(self, train: adbench.Train) -> Network:
        with seeded(train.device, train.seed):
            return self.network(train.x.grid, train.n_classes)

    def restored(self, grid: Shape, n_classes: int, weights: Arrays) -> Network:
        with torch.random.fork_rng([]):
            network = self.network(grid, n_classes)
        network.load_state_dict(tensors_of(weights))
        return network

    def trained(self, train: adbench.Train, weights: Arrays) -> TrainedNetwork:
        return TrainedNetwork(self, train.x.grid, train.n_classes, weights, train.device)


@dataclass(frozen=True, eq=False)
class TrainedNetwork:
    """A predictor of plain state, which builds its network whenever it is called."""

    method: NetworkMethod
    grid: Shape
    n_classes: int
    weights: Arrays
    device: str  # where it was trained; a machine without a GPU predicts on its CPU

    def trainer(self) -> Trainer:
        network = self.method.restored(self.grid, self.n_classes, self.weights)
        return Trainer(network, self.method, self.device if torch.cuda.is_available() else "cpu")

    def __call__(self, scans: adbench.Volumes) -> np.ndarray:
        """Class probabilities, averaged over the views of a network that has several."""
        probabilities = self.trainer().apply(scans).double().softmax(1).numpy()
        return probabilities.reshape(len(scans), self.n_classes, -1).mean(2)

    def scores(self, scans: adbench.Volumes) -> np.ndarray:
        """Half the log odds of the second of two classes, which is an SVM's score."""
        logits = self.trainer().apply(scans).double().numpy()
        return (logits[:, 1] - logits[:, 0]) / 2

    def extra(self, kind: str, scans: adbench.Volumes) -> Arrays:
        if scans.affine is None:
            return {}
        sample, trainer = maps.Sample(scans, scans.affine), self.trainer()
        shares = sample.each(lambda scan: maps.integrated_gradients(trainer, scan, sample.mean))
        return sample.geometry() | {"attribution": shares}
