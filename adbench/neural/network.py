"""The default network, arranged so that a stack of copies runs as a few batched products."""

from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

Pool = Literal["max", "avg"]


class Dense(nn.Linear):
    """`nn.Linear`, computed with rows on the innermost axis."""

    def forward(self, rows: Tensor) -> Tensor:
        return (self.weight @ rows.T).to(self.bias.dtype).add_(self.bias[:, None]).T


class Encoder(nn.Module):
    """Twice Conv1d(kernel 3, padding 1), ReLU and ceiling-mode pooling by 2; then linear to 64.

    Each final position pools two outputs of the second convolution, which between them read four
    pooled positions of the first: its taps. Every tap gets channels of its own, and the even and
    odd half of each pooling window is computed apart. So both convolutions are matrix products
    and both poolings are elementwise: max(0, a, b) = relu(a + relu(b - a)), whose gradient is
    cheap, and the mean is relu(a/2) + relu(b/2).
    """

    windows: Tensor
    to_taps: Tensor
    paired: Tensor
    conv1: Any  # nn.Conv1d, kept for its weights and their stock initialisation
    conv2: Any

    def __init__(self, n_features: int, pool: Pool) -> None:
        super().__init__()
        half, length = -(-n_features // 2), -(-n_features // 4)
        self.maximum, self.has_lone = pool == "max", half % 2 == 1
        self.conv1 = nn.Conv1d(1, 16, 3, padding=1)
        self.conv2 = nn.Conv1d(16, 32, 3, padding=1)
        self.linear = Dense(32 * length, 64)
        to_taps = torch.eye(16).view(4, 4, 16).transpose(0, 1).reshape(4, 64)
        constants = {
            "windows": _windows(n_features, half, length),
            "to_taps": to_taps if self.maximum else to_taps / 2,
            "paired": torch.arange(length) < half // 2,  # an odd length's last window holds one
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        n = len(rows)
        w = torch.cat([self.conv1.weight[:, 0], self.conv1.bias[:, None]], 1)
        w = (w @ self.to_taps).view(64, 16)
        dtype = w.dtype  # narrower under autocast, which would cast again for every product
        columns = torch.cat([rows.T, rows.new_zeros(1, n), rows.new_ones(1, n)]).to(dtype)
        even, odd = (columns[index].view(16, -1) for index in self.windows)
        h = self._pooled(w @ even, w @ (odd - even if self.maximum else odd))

        w, bias = self.conv2.weight.to(dtype), self.conv2.bias[:, None].to(dtype)
        if not self.maximum:
            w, bias = w / 2, bias / 2
        w_even, w_odd = pad(w, (0, 1)).view(32, 64), pad(w, (1, 0)).view(32, 64)
        first = (w_even @ h).add_(bias)
        second = (w_odd - w_even) @ h if self.maximum else (w_odd @ h).add_(bias)
        if self.has_lone:
            paired = self.paired[:, None].expand(-1, n).flatten().to(dtype)
            second = second * paired if self.maximum else first + (second - first) * paired
        return self.linear(self._pooled(first, second).view(-1, n).T)

    def _pooled(self, first: Tensor, second: Tensor) -> Tensor:
        if self.maximum:
            return first.add_(second.relu_()).relu_()
        return first.relu_() + second.relu_()


def _windows(n_features: int, half: int, length: int) -> Tensor:
    """Which column the first convolution reads, by parity, tap, weight (bias last) and position.

    After the features come a column of zeros, for padding, and one of ones, for the bias.
    """
    zero, one = n_features, n_features + 1
    pooled = (torch.arange(-1, 3)[:, None] + 2 * torch.arange(length))[:, None]
    centre = (2 * pooled + torch.arange(2).view(2, 1, 1, 1)).clamp(max=n_features - 1)
    read = centre + torch.arange(-1, 2)[:, None]
    read = torch.cat([read.where(read >= 0, zero), torch.full_like(centre, one)], 2)
    return read.where((pooled >= 0) & (pooled < half), zero).flatten(1)


class ConvNet(nn.Module):
    """Rows to logits, through `encoder` (64 features) and `head`."""

    Dense = Dense  # for subclasses that add layers

    def __init__(self, n_features: int, n_classes: int, pool: Pool = "max") -> None:
        super().__init__()
        self.encoder = Encoder(n_features, pool)
        self.head = nn.Sequential(Dense(64, 32), nn.ReLU(), Dense(32, n_classes))

    def forward(self, rows: Tensor) -> Tensor:
        return self.head(self.encoder(rows))
