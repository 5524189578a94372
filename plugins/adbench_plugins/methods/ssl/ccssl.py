"""CCSSL: FixMatch plus a contrastive loss that pulls together rows of one guessed class."""

from dataclasses import dataclass

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

import adbench

from .common import Fraction, ProjectingNet, about, confident, cross_entropy, eye, split
from .fixmatch import weak_prediction


def class_aware_contrast(q: Tensor, z: Tensor, temperature: float, push: float) -> Tensor:
    """`z` holds the embeddings of two views of the rows behind `q`, concatenated."""
    c = q * confident(q, push)
    same_row = eye(len(q), z)
    others = (c @ c.T) * (1 - same_row)
    total = 2 * others.sum(1, keepdim=True) + 1
    within, across = others / total, (others + same_row) / total
    w = torch.cat([torch.cat([within, across], 1), torch.cat([across, within], 1)])

    log_p = ((z / temperature) @ z.T - 1e9 * eye(len(z), z)).log_softmax(1)
    return -(w * log_p).sum() / len(z)


@dataclass(frozen=True)
class CCSSL(adbench.Neural):
    about = about("FixMatch plus class-aware contrast", "Yang et al. 2022, CVPR")

    threshold: Fraction = 0.95
    lam_contrast: NonNegativeFloat = 1.0
    temperature: PositiveFloat = 0.07
    push: Fraction = 0.0  # the confidence that both rows need to attract each other

    def network(self, n_features: int, n_classes: int) -> nn.Module:
        return ProjectingNet(super().network(n_features, n_classes), self.hidden_units)

    def loss(self, step: adbench.Step) -> Tensor:
        b, u = len(step.x), len(step.u)
        q = weak_prediction(step)
        f = step.net.encoder(
            torch.cat([step.weak(step.x), step.strong(step.u), step.strong(step.u)])
        )
        labelled, strong, _ = split(step.net.head(f), b, u)

        l_u = cross_entropy(confident(q, self.threshold), strong)
        l_c = class_aware_contrast(q, step.net.embed(split(f, b)[1]), self.temperature, self.push)
        return cross_entropy(step.y, labelled) + l_u + self.lam_contrast * l_c
