"""The scan networks from stock layers: the baseline for speed and the oracle for the tests.

Each registers its parameters in the order of the network it stands beside.
"""

import torch
from torch import nn


def copy_weights(source, target):
    with torch.no_grad():
        for old, new in zip(source.parameters(), target.parameters(), strict=True):
            new.copy_(old.view_as(new))
    return target


class ChannelAttention(nn.Module):
    def __init__(self, channels):
        super().__init__()
        hidden = max(1, channels // 16)
        self.mlp = nn.Sequential(
            nn.Linear(channels, hidden, bias=False),
            nn.ReLU(),
            nn.Linear(hidden, channels, bias=False),
        )

    def forward(self, x):
        weights = torch.sigmoid(self.mlp(x.mean((2, 3, 4))) + self.mlp(x.amax((2, 3, 4))))
        return x * weights[:, :, None, None, None]


class Plain3dcnn(nn.Sequential):
    def __init__(self, n_classes, width=32, attention=True, norm="instance", dropout=0.5):
        Norm = {"instance": nn.InstanceNorm3d, "batch": nn.BatchNorm3d}[norm]

        def conv(inputs, outputs, size=3, attend=attention):
            return nn.Sequential(
                nn.Conv3d(inputs, outputs, size, padding=size // 2, bias=False),
                Norm(outputs, affine=False),
                nn.ReLU(inplace=True),
                ChannelAttention(outputs) if attend else nn.Identity(),
            )

        super().__init__(
            conv(1, width, 1, attend=False),
            conv(width, 2 * width, attend=False),
            nn.MaxPool3d(2),
            conv(2 * width, 2 * width),
            nn.MaxPool3d(2),
            conv(2 * width, 4 * width),
            nn.MaxPool3d(2),
            conv(4 * width, 4 * width),
            nn.MaxPool3d(2),
            conv(4 * width, 8 * width),
            nn.AdaptiveAvgPool3d(1),
            nn.Flatten(),
            nn.Dropout(dropout),
            nn.Linear(8 * width, n_classes),
        )

    def forward(self, scans):
        return super().forward(scans[:, None])


class PlainAdcnn(nn.Module):
    """Without age or augmentation."""

    def __init__(self, grid, n_classes, f=8, padding=(0, 2, 1)):
        super().__init__()

        def conv(inputs, outputs, size, **options):
            layer = nn.Conv3d(inputs, outputs, size, **options)
            return layer, nn.InstanceNorm3d(outputs), nn.ReLU(inplace=True)

        self.convs = nn.Sequential(
            *conv(1, 4 * f, 1),
            nn.MaxPool3d(3, 2),
            *conv(4 * f, 32 * f, 3, padding=padding[0], dilation=2),
            nn.MaxPool3d(3, 2),
            *conv(32 * f, 64 * f, 5, padding=padding[1], dilation=2),
            nn.MaxPool3d(5, 2),
            *conv(64 * f, 64 * f, 3, padding=padding[2], dilation=2),
            nn.Flatten(),
        )
        features = self.convs(torch.zeros(0, 1, *grid)).shape[1]
        self.head = nn.Sequential(
            nn.Linear(features, 1024), nn.Linear(1024, 512), nn.Linear(512, n_classes)
        )

    def forward(self, scans):
        scaled = torch.stack([(scan - scan.min()) / (scan.max() - scan.min()) for scan in scans])
        return self.head(self.convs(scaled[:, None]))


class PlainSliceCnns(nn.Module):
    """CNN+BGRU's first stage, which holds nearly all of its arithmetic."""

    def __init__(self, groups, n_classes, f=16):
        super().__init__()

        def conv(inputs, outputs):
            return nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(inplace=True)

        self.groups = [(axis, run) for axis in range(3) for run in groups[axis]]
        self.cnns = nn.ModuleList(
            nn.Sequential(
                *conv(1, f),
                *conv(f, 2 * f),
                nn.MaxPool2d(2),
                *conv(2 * f, 2 * f),
                *conv(2 * f, 4 * f),
                nn.MaxPool2d(2),
                *conv(4 * f, 4 * f),
                nn.AdaptiveAvgPool2d(4),
                nn.Flatten(),
                nn.Linear(64 * f, 128),
                nn.ReLU(),
                nn.Dropout(0.5),
                nn.Linear(128, n_classes),
            )
            for _ in self.groups
        )

    def forward(self, scans):
        scans = torch.stack([(scan - scan.mean()) / scan.std(correction=0) for scan in scans])
        logits = []
        for cnn, (axis, run) in zip(self.cnns, self.groups, strict=True):
            slices = scans.movedim(axis + 1, 1)[:, run]
            flat = slices.reshape(-1, 1, *slices.shape[2:]).contiguous()
            logits.append(cnn(flat).view(*slices.shape[:2], -1))
        return torch.cat(logits, 1).transpose(1, 2)
