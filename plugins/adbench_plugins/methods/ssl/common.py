"""Terms that several losses share. Rows run down a matrix and classes across it."""

from dataclasses import replace
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn

import adbench
from adbench_plugins.methods import TUNED

Fraction = Annotated[float, Field(ge=0, le=1)]
EMBEDDING = 64  # the size of a projection head's output

# The search space of a method whose paper fixes the network. It leaves out `noise`.
CONVOLUTIONAL = {
    **{
        name: adbench.Neural.about.space[name]
        for name in ("steps", "learning_rate", "weight_decay")
    },
    "max_columns": (8, 15, 30),
}


def about(summary: str, citation: str) -> adbench.About:
    return replace(adbench.Neural.about, summary=summary, citation=citation, **TUNED)


def split(rows: Tensor, *sizes: int) -> list[Tensor]:
    """Cut off blocks of rows of these sizes, then the rest, keeping the memory layout."""
    return [part.T for part in rows.T.split([*sizes, len(rows) - sum(sizes)], 1)]


def eye(n: int, like: Tensor) -> Tensor:
    return torch.eye(n, dtype=like.dtype, device=like.device)


def log_softmax(logits: Tensor) -> Tensor:
    """Over the classes. Transposing lets torch vectorise over the rows, which is faster."""
    return logits.mT.log_softmax(-2).mT


def softmax(logits: Tensor) -> Tensor:
    """Class probabilities as targets: without gradient."""
    return logits.detach().mT.softmax(-2).mT


def cross_entropy(targets: Tensor, logits: Tensor) -> Tensor:
    """The mean over all rows. To weight or mask a row, scale its target."""
    return (log_softmax(logits) * targets).sum() * (-1 / len(logits))


def squared_error(targets: Tensor, logits: Tensor) -> Tensor:
    return (log_softmax(logits).exp() - targets).square()


def harden(q: Tensor) -> Tensor:
    """Each row's likeliest class, as a one-hot row."""
    return (torch.arange(q.shape[-1], device=q.device)[:, None] == q.max(-1).indices).T.to(q.dtype)


def confident(q: Tensor, threshold: Tensor | float) -> Tensor:
    """One-hot pseudo-labels, zero for rows below the threshold, which may be one for each class."""
    return harden(q) * (q >= threshold)


def normalise(rows: Tensor) -> Tensor:
    """Each row divided by its sum."""
    return rows / rows.sum(-1, keepdim=True)


def unit(rows: Tensor) -> Tensor:
    """Each row scaled to unit length."""
    return rows * (rows * rows).sum(-1, keepdim=True).clamp(min=1e-24).rsqrt()


def guess(logits: Tensor, views: int, temperature: float) -> Tensor:
    """The sharpened mean prediction over several views of a batch, concatenated."""
    return normalise(softmax(logits).unflatten(0, (views, -1)).mean(0) ** (1 / temperature))


def running(step: adbench.Step, name: str, value: Tensor, momentum: Tensor | float) -> Tensor:
    """Update and return a moving average kept in the step's state."""
    step.state[name] = momentum * step.state[name] + (1 - momentum) * value
    return step.state[name]


def align(step: adbench.Step, p: Tensor, momentum: Tensor | float) -> Tensor:
    """Rescale predictions so that their running mean meets the labelled class frequencies."""
    return normalise(p * step.prior / running(step, "mean", p.mean(0), momentum))


def uniform(n_classes: int) -> Tensor:
    return torch.full((n_classes,), 1 / n_classes, dtype=torch.float64)


class ProjectingNet(nn.Module):
    """A network with a projection head added, for contrastive losses."""

    def __init__(self, net: Any, hidden_units: int) -> None:
        super().__init__()
        self.encoder, self.head = net.encoder, net.head
        dense = adbench.ConvNet.Dense
        self.projection = nn.Sequential(
            dense(hidden_units, hidden_units), nn.LeakyReLU(0.1), dense(hidden_units, EMBEDDING)
        )

    def forward(self, rows: Tensor) -> Tensor:
        return self.head(self.encoder(rows))

    def embed(self, features: Tensor) -> Tensor:
        return unit(self.projection(features))
