"""The layers in which the published SiamHSFT and the cut-down one differ."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import nn


@dataclass(frozen=True)
class Form:
    """Makers of layers, so that each block is written once. `width` is the paper's d, and `channels` its C."""

    cbam: Callable[[int], nn.Module]  # of channels
    tran: Callable[[int, int], nn.Module]  # from width to channels
    widen: Callable[[int, int], nn.Module]  # from width to channels
    top_convolution: Callable[[int, int], nn.Module]  # of level 5, from channels to width
    convolution: Callable[[int, int], nn.Module]  # of levels 3 and 4, from channels to width
    attention: Callable[[int, int], nn.Module]  # of width and heads
    triplet_attention: Callable[[int, int], nn.Module]  # of width and grid
