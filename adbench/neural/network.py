"""The default network, arranged so that a stack of copies runs as a few batched products."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

Pool = Literal["max", "avg"]


class Dense(nn.Linear):
    """`nn.Linear`, computed with rows on the innermost axis."""

    def forward(self, rows: Tensor) -> Tensor:
        return (self.weight @ rows.T).add_(self.bias[:, None]).T


class Encoder(nn.Module):
    """Twice Conv1d(kernel 3, padding 1), ReLU and ceiling-mode pooling by 2; then linear to 64.

    Even and odd output positions are computed apart, so pooling is elementwise.
    """

    windows: Tensor
    lone: Tensor

    def __init__(self, n_features: int, pool: Pool) -> None:
        super().__init__()
        self.pool = pool
        half, self.length = -(-n_features // 2), -(-n_features // 4)
        self.conv1 = nn.Conv1d(1, 16, 3, padding=1)
        self.conv2 = nn.Conv1d(16, 32, 3, padding=1)
        self.linear = Dense(32 * self.length, 64)
        self.register_buffer("windows", _windows(n_features, half, self.length), persistent=False)
        # The last pooling window of an odd length holds one position.
        self.has_lone = half % 2 == 1
        self.register_buffer("lone", torch.arange(self.length) == half // 2, persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        n = len(rows)
        # Each row, then a zero for padding and a one for the bias.
        columns = torch.cat([rows.T, rows.new_zeros(1, n), rows.new_ones(1, n)])
        even, odd = (columns.index_select(0, index).view(4, -1) for index in self.windows)
        w = torch.cat([self.conv1.weight[:, 0], self.conv1.bias[:, None]], 1)
        h = self._pooled(w @ even, w @ (odd - even if self.pool == "max" else odd))

        # Pair k holds positions 2k-1 and 2k, so pairs k and k+1 feed outputs 2k and 2k+1.
        pairs = h.view(32, -1)
        h = torch.cat([pairs[:, :-n], pairs[:, n:]])
        w = self.conv2.weight if self.pool == "max" else self.conv2.weight / 2
        w_even, w_odd = (
            pad(w, shift).view(32, 16, 2, 2).transpose(1, 2).reshape(32, 64)
            for shift in ((0, 1), (1, 0))
        )
        bias = self.conv2.bias[:, None]
        first = (w_even @ h).add_(bias)
        second = (w_odd - w_even) @ h if self.pool == "max" else (w_odd @ h).add_(bias)
        if self.has_lone:
            lone = self.lone.repeat_interleave(n)
            second = second * ~lone if self.pool == "max" else first.where(lone, second)
        h = self._pooled(first, second).view(-1, n)
        w = self.linear.weight if self.pool == "max" else self.linear.weight / 2
        return (w @ h).add_(self.linear.bias[:, None]).T

    def _pooled(self, first: Tensor, second: Tensor) -> Tensor:
        if self.pool == "max":
            return first.add_(second.relu_()).relu_()
        return first.relu_() + second.relu_()


def _windows(n_features: int, half: int, length: int) -> Tensor:
    position = (torch.arange(2)[:, None] + 2 * torch.arange(length + 1) - 1).flatten()
    zero, one = n_features, n_features + 1
    centre = (2 * position + torch.arange(2)[:, None]).clamp(max=n_features - 1)
    taps = centre[:, None] + torch.arange(-1, 2)[:, None]
    taps = torch.cat([taps.where(taps >= 0, zero), torch.full_like(taps[:, :1], one)], 1)
    return taps.where((position >= 0) & (position < half), zero).flatten(1)


class ConvNet(nn.Module):
    """Rows to logits, through `encoder` (64 features) and `head`."""

    Dense = Dense  # for subclasses that add layers

    def __init__(self, n_features: int, n_classes: int, pool: Pool = "max") -> None:
        super().__init__()
        self.encoder = Encoder(n_features, pool)
        self.head = nn.Sequential(Dense(64, 32), nn.ReLU(), Dense(32, n_classes))

    def forward(self, rows: Tensor) -> Tensor:
        return self.head(self.encoder(rows))
