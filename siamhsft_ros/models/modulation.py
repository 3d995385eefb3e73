"""The modulation enhancement layer and its triplet attention (equations 16 to 18), on (B, G, G, d)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from siamhsft_ros.models.form import Form
from siamhsft_ros.models.layers import conv_norm, feed_forward, middle


class TripletAttention(nn.Module):
    """Equation 18: the mean of three gates, each pooled over one of rows, columns and channels."""

    def __init__(self) -> None:
        super().__init__()
        self.gates = nn.ModuleList(conv_norm(2, 1, 7, relu=False) for _ in range(3))

    def forward(self, x: Tensor) -> Tensor:
        first, second, third = (
            gate(torch.stack([x.amax(axis), x.mean(axis)], 1))[:, 0].sigmoid().unsqueeze(axis)
            for axis, gate in enumerate(self.gates, 1)
        )
        return x * (first + second + third) / 3


class LinearTripletAttention(nn.Module):
    """Each gate mixes its mean along one axis with a matrix: processors run one-channel convolutions badly."""

    def __init__(self, width: int, grid: int) -> None:
        super().__init__()
        self.column_channel = nn.Linear(width, width)
        self.row_channel = nn.Linear(width, width)
        self.row_column = nn.Linear(grid, grid)

    def forward(self, x: Tensor) -> Tensor:
        cells, grid = int(x.shape[1]), self.row_column.in_features
        bias = self.row_column.bias[(grid - cells) // 2 : (grid + cells) // 2]
        gates = (
            self.column_channel(x.mean(1)).sigmoid().unsqueeze(1)
            + self.row_channel(x.mean(2)).sigmoid().unsqueeze(2)
            + linear(x.mean(3), middle(self.row_column.weight, cells), bias).sigmoid().unsqueeze(3)
        )
        return x * gates / 3


class ModulationEnhancement(nn.Module):
    """P4 modulates the encoder's map, then triplet attention sharpens it."""

    def __init__(self, width: int, form: Form, grid: int) -> None:
        super().__init__()
        self.conv = nn.Linear(2 * width, width)
        self.ffn = feed_forward(width, width // 2)
        self.gamma = nn.Parameter(torch.tensor(0.5))
        self.triplet_attention = form.triplet_attention(width, grid)

    def forward(self, n2: Tensor, p4: Tensor) -> Tensor:
        m1 = self.conv(torch.cat([n2, p4], 3)) * self.ffn(p4.mean((1, 2), keepdim=True))
        return self.triplet_attention(n2 + self.gamma * m1 * n2)
