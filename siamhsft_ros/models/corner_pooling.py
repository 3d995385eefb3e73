"""Cascade corner pooling (SiamADN's section 2.3, figure 3), on (B, C, H, W)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d, pad

from siamhsft_ros.models.layers import conv_norm

DOWN, ACROSS = 2, 3


def corner_pool(x: Tensor, axis: int, onwards: bool) -> Tensor:
    """Gives each cell the maximum from itself to the map's end (top and left pooling), or to its start."""
    length = int(x.shape[axis])
    rim = (0, length - 1) if onwards else (length - 1, 0)
    # ONNX has no running maximum, but a window as long as the map does the same.
    padded = pad(x, (0, 0, *rim) if axis == DOWN else rim, value=-torch.inf)
    return max_pool2d(padded, (length, 1) if axis == DOWN else (1, length), stride=1)


class Cascade(nn.Module):
    """Looks from each edge cell into the object, then pools along the edge."""

    def __init__(self, inputs: int, width: int, inwards: int, along: int, onwards: bool) -> None:
        super().__init__()
        self.interior, self.edge = conv_norm(inputs, width), conv_norm(inputs, width)
        self.merge = conv_norm(width, width, 3)
        self.inwards, self.along, self.onwards = inwards, along, onwards

    def forward(self, x: Tensor) -> Tensor:
        inside = corner_pool(self.interior(x), self.inwards, self.onwards)
        return corner_pool(self.merge(self.edge(x) + inside), self.along, self.onwards)


class CascadeCornerPooling(nn.Module):
    """For the top left: top pooling feeds left pooling, left feeds top, and the two are added."""

    def __init__(self, width: int, top_left: bool) -> None:
        super().__init__()
        self.horizontal_edge = Cascade(width, width // 4, DOWN, ACROSS, top_left)
        self.vertical_edge = Cascade(width, width // 4, ACROSS, DOWN, top_left)
        self.pooled = conv_norm(width // 4, width, 3, relu=False)
        self.skip = conv_norm(width, width, relu=False)

    def forward(self, x: Tensor) -> Tensor:
        return (self.pooled(self.horizontal_edge(x) + self.vertical_edge(x)) + self.skip(x)).relu()
