"""DSSL: two encoders that teach each other and are kept different."""

from dataclasses import dataclass, replace
from typing import Literal

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

import adbench

from .common import Fraction, about, cross_entropy, harden, softmax, unit
from .insight import insight

CITATION = "Wang et al. 2023, Brain Sciences 13(2):306"


def difference(f1: Tensor, f2: Tensor) -> Tensor:
    """R_D, which falls as the two encoders' features move apart."""
    return 1 / (unit(f1) - unit(f2)).norm().clamp(min=1e-8)


@dataclass(frozen=True)
class DSSL(adbench.Neural):
    about = replace(
        about("A max-pooling and an average-pooling network label rows for each other", CITATION),
        twin="supervised-pair",
        extras=("pool", "embedding", "shapley"),
    )

    threshold: Fraction = 0.9  # τ
    lam: NonNegativeFloat = 1.0  # λ
    beta: NonNegativeFloat = 2.0  # β
    pooling: Literal["max+avg", "max+max", "avg+avg"] = "max+avg"
    shared_head: bool = False
    predict: Literal["mean", "first"] = "mean"  # of q₁ and q₂, or q₁ alone

    def loss(self, step: adbench.Step) -> Tensor:
        sizes = len(step.x), len(step.u)
        f1, f2 = step.net.features(torch.cat([step.x, step.u]))
        (x1, u1), (x2, u2) = (logits.split(sizes) for logits in step.net.logits(f1, f2))

        l_x = cross_entropy(step.y, x1) + cross_entropy(step.y, x2)
        l_u = self.teach(step, 2, softmax(u2), u1) + self.teach(step, 1, softmax(u1), u2)
        r_d = difference(f1[sizes[0] :], f2[sizes[0] :])
        return l_x + self.lam * l_u + self.beta * r_d

    def teach(self, step: adbench.Step, branch: int, q: Tensor, logits: Tensor) -> Tensor:
        """The other branch's loss on the confident hard labels in this branch's q."""
        confidence, label = harden(q)
        return cross_entropy(label, logits, confidence >= self.threshold)

    def network(self, n_features: int, n_classes: int) -> nn.Module:
        return TwoBranches(n_features, n_classes, self.pooling, self.shared_head)

    def probabilities(self, net: "TwoBranches", rows: Tensor) -> Tensor:
        q1, q2 = (logits.softmax(-1) for logits in net.logits(*net.features(rows)))
        return q1 if self.predict == "first" else (q1 + q2) / 2

    def extra(
        self, kind: str, net: "TwoBranches", train: adbench.Train, rows: Tensor
    ) -> dict[str, Tensor]:
        return insight(self, kind, net, train, rows)


class TwoBranches(nn.Module):
    def __init__(self, n_features: int, n_classes: int, pooling: str, shared_head: bool) -> None:
        super().__init__()
        nets = [adbench.ConvNet(n_features, n_classes, pool) for pool in pooling.split("+")]  # type: ignore[arg-type]
        self.encoders = nn.ModuleList(net.encoder for net in nets)
        self.heads = nn.ModuleList(net.head for net in nets[: 1 if shared_head else 2])

    def features(self, rows: Tensor) -> list[Tensor]:
        return [encoder(rows) for encoder in self.encoders]

    def logits(self, f1: Tensor, f2: Tensor) -> tuple[Tensor, Tensor]:
        return self.heads[0](f1), self.heads[-1](f2)
