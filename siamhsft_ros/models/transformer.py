"""The hierarchical triplet transformer (section 3.2.3, figure 3). Maps are (B, G, G, d)."""

import torch
from torch import Tensor, nn

from siamhsft_ros.core.architecture import Architecture
from siamhsft_ros.models.attention import MultiHeadAttention, OneHeadAttention
from siamhsft_ros.models.form import Form
from siamhsft_ros.models.layers import feed_forward, middle
from siamhsft_ros.models.modulation import ModulationEnhancement

FEED_FORWARD_WIDTH = 2048
DECODER_LAYERS = 2


def _attend(attention: nn.Module, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return attention(queries.flatten(1, 2), keys.flatten(1, 2), values.flatten(1, 2)).reshape(queries.shape)


class FeedForwardLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.ffn = feed_forward(width, FEED_FORWARD_WIDTH)
        # Starts small: left alone, so wide a branch soon drowns the cells that it is added to.
        self.gain = nn.Parameter(torch.full((width,), 0.02))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(x + self.gain * self.ffn(x))


class Encoder(nn.Module):
    """Equation 15 and modulation: P3' and P4 to the decoder's memory. Positions enter only here."""

    position: Tensor

    def __init__(self, architecture: Architecture, form: Form, grid: int) -> None:
        super().__init__()
        width = architecture.width
        self.norm1 = nn.LayerNorm(width)
        self.attention = form.attention(width, architecture.spec.heads)
        self.norm2 = nn.LayerNorm(width)
        self.modulation = ModulationEnhancement(width, form, grid) if architecture.modulation else None

    def _encode(self, p3: Tensor, p4: Tensor, positions: Tensor) -> Tensor:
        n1 = self.norm1(p3 + p4 + positions)
        n2 = self.norm2(_attend(self.attention, n1, n1, p4) + p3)
        return self.modulation(n2, p4) if self.modulation else n2


class CompactEncoder(Encoder):
    """A position vector for each cell, and no feed-forward layer."""

    def __init__(self, architecture: Architecture, form: Form, grid: int) -> None:
        super().__init__(architecture, form, grid)
        self.position = nn.Parameter(0.2 * torch.randn(grid, grid, architecture.width))

    def forward(self, p3: Tensor, p4: Tensor) -> Tensor:
        return self._encode(p3, p4, middle(self.position, int(p3.shape[1])))


class PublishedEncoder(Encoder):
    """Half a position vector for each row and for each column."""

    def __init__(self, architecture: Architecture, form: Form, grid: int) -> None:
        super().__init__(architecture, form, grid)
        self.position = nn.Parameter(0.2 * torch.randn(2, grid, architecture.width // 2))
        self.feed_forward = FeedForwardLayer(architecture.width)

    def forward(self, p3: Tensor, p4: Tensor) -> Tensor:
        rows, columns = self.position[:, None].expand(-1, self.position.shape[1], -1, -1).unbind()
        return self.feed_forward(self._encode(p3, p4, torch.cat([rows.transpose(0, 1), columns], 2)))


class DecoderLayer(nn.Module):
    """As in the original Transformer: self-attention, attention to the memory, and a feed-forward network."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.self_attention, self.cross_attention = MultiHeadAttention(width, heads), MultiHeadAttention(width, heads)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.feed_forward = FeedForwardLayer(width)

    def forward(self, memory: Tensor, x: Tensor) -> Tensor:
        x = self.norm1(x + _attend(self.self_attention, x, x, x))
        return self.feed_forward(self.norm2(x + _attend(self.cross_attention, x, memory, memory)))


class Decoder(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(DecoderLayer(width, heads) for _ in range(DECODER_LAYERS))

    def forward(self, memory: Tensor, p5: Tensor) -> Tensor:
        for layer in self.layers:
            p5 = layer(memory, p5)
        return p5


class CompactDecoder(nn.Module):
    """P5 attends to the encoder's memory, which is also added cell by cell to keep boxes sharp."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention = OneHeadAttention(width)
        self.norm = nn.LayerNorm(width)
        self.ffn = feed_forward(width, 2 * width)

    def forward(self, memory: Tensor, p5: Tensor) -> Tensor:
        queries = p5 + memory
        x = self.norm(queries + _attend(self.attention, queries, memory, memory))
        return x + self.ffn(x)
