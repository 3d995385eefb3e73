"""Residual blocks after the fusion, where the network knows which object is meant."""

from torch import nn

from siamhsft_ros.models.backbones.mobilenet import InvertedBottleneck
from siamhsft_ros.models.layers import ChannelsLast

EXPANSION, KERNEL = 4, 5


class Refinement(ChannelsLast):
    """Each block starts by changing nothing, so a trained network can be given more of them."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        for _ in range(blocks):
            block = InvertedBottleneck(width, EXPANSION * width, width, start=KERNEL, middle=0)
            # Not the usual zero gain, which noisy gradients keep at zero, and the block with it.
            nn.init.zeros_(block.get_parameter("pw_proj.0.weight"))
            self.append(block)
