"""The hierarchical triplet transformer (section 3.2.3, figure 3). Maps are (B, G, G, d)."""

import torch
from torch import Tensor, nn

from siamhsft_ros.models.layers import Attention, feed_forward


def _attend(attention: Attention, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return attention(queries.flatten(1, 2), keys.flatten(1, 2), values.flatten(1, 2)).reshape(queries.shape)


class TripletAttention(nn.Module):
    """Equation 18: the mean of three gates, each pooled over one of rows, columns and channels.

    A gate mixes its pooled map along one axis with a matrix, where the original has a 7 x 7
    convolution: processors run one-channel convolutions badly.
    """

    def __init__(self, width: int, grid: int) -> None:
        super().__init__()
        self.column_channel = nn.Linear(width, width)
        self.row_channel = nn.Linear(width, width)
        self.row_column = nn.Linear(grid, grid)

    def forward(self, x: Tensor) -> Tensor:
        gates = (
            self.column_channel(x.mean(1)).sigmoid().unsqueeze(1)
            + self.row_channel(x.mean(2)).sigmoid().unsqueeze(2)
            + self.row_column(x.mean(3)).sigmoid().unsqueeze(3)
        )
        return x * gates / 3


class ModulationEnhancement(nn.Module):
    """Equations 16 to 18: P4 modulates the encoder's map, then triplet attention sharpens it."""

    def __init__(self, width: int, grid: int) -> None:
        super().__init__()
        self.conv = nn.Linear(2 * width, width)
        self.ffn = feed_forward(width, width // 2)
        self.gamma = nn.Parameter(torch.tensor(0.5))
        self.triplet_attention = TripletAttention(width, grid)

    def forward(self, n2: Tensor, p4: Tensor) -> Tensor:
        m1 = self.conv(torch.cat([n2, p4], 3)) * self.ffn(p4.mean((1, 2), keepdim=True))
        return self.triplet_attention(n2 + self.gamma * m1 * n2)


class Encoder(nn.Module):
    """Equation 15 and modulation: P3' and P4 to the decoder's memory. Positions enter only here."""

    def __init__(self, width: int, grid: int) -> None:
        super().__init__()
        self.position = nn.Parameter(0.2 * torch.randn(grid, grid, width))
        self.norm1 = nn.LayerNorm(width)
        self.attention = Attention(width)
        self.norm2 = nn.LayerNorm(width)
        self.modulation = ModulationEnhancement(width, grid)

    def forward(self, p3: Tensor, p4: Tensor) -> Tensor:
        n1 = self.norm1(p3 + p4 + self.position)
        n2 = self.norm2(_attend(self.attention, n1, n1, p4) + p3)
        return self.modulation(n2, p4)


class Decoder(nn.Module):
    """P5 attends to the encoder's memory, which is also added cell by cell to keep boxes sharp."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention = Attention(width)
        self.norm = nn.LayerNorm(width)
        self.ffn = feed_forward(width, 2 * width)

    def forward(self, memory: Tensor, p5: Tensor) -> Tensor:
        queries = p5 + memory
        x = self.norm(queries + _attend(self.attention, queries, memory, memory))
        return x + self.ffn(x)
