"""SiamADN's attentional dense backbones (section 2.2, figures 1b and 2)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from siamhsft_ros.models.backbones import WHITE, Backbone
from siamhsft_ros.models.layers import conv_norm, feed_forward

OUTPUT_CHANNELS = 128


def _activation(channels: int) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm2d(channels), nn.ReLU())


class ChannelAttention(nn.Module):
    """Figure 2, on (B, C, H, W): each channel's mean over the map decides how much of every channel passes."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = feed_forward(channels, channels // 8)

    def forward(self, x: Tensor) -> Tensor:
        x = x.permute(0, 2, 3, 1)  # keeps the gradient channels-last too, which is several times faster
        return (x * self.gate(x.mean((1, 2), keepdim=True)).sigmoid()).permute(0, 3, 1, 2)


class DenseBlock(nn.Module):
    """Each layer reads all maps before it, and adds `growth` channels."""

    def __init__(self, inputs: int, layers: int, growth: int, bottleneck: int) -> None:
        super().__init__()
        self.outputs = inputs + layers * growth
        self.layers = nn.ModuleList(
            nn.Sequential(
                _activation(channels),
                conv_norm(channels, bottleneck),
                nn.Conv2d(bottleneck, growth, 3, padding=1, bias=False),
            )
            for channels in range(inputs, self.outputs, growth)
        )
        self.activation = _activation(self.outputs)
        self.attention = ChannelAttention(self.outputs)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = torch.cat([x, layer(x)], 1)
        return self.attention(self.activation(x))


class DenseNet(Backbone):
    """The paper's three equal blocks. Its one level adds the last block to the second, at stride 8."""

    channels = (OUTPUT_CHANNELS,)
    strides = (8,)
    stem_channels, growth, bottleneck = 16, 24, 48
    depths: tuple[int, ...] = (4, 4, 4)

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(conv_norm(3, self.stem_channels, 7, 2), nn.MaxPool2d(3, 2, 1))
        blocks = [DenseBlock(self.stem_channels, self.depths[0], self.growth, self.bottleneck)]
        self.transitions = nn.ModuleList()
        for number, depth in enumerate(self.depths[1:], 2):
            channels = blocks[-1].outputs
            # Averaging before the convolution gives the same map for a quarter of the work. Stride 16 is the limit.
            pool = nn.AvgPool2d(2) if number <= 3 else nn.Identity()
            self.transitions.append(nn.Sequential(pool, nn.Conv2d(channels, channels // 2, 1, bias=False)))
            blocks.append(DenseBlock(channels // 2, depth, self.growth, self.bottleneck))
        self.blocks = nn.ModuleList(blocks)
        self.fine = conv_norm(blocks[1].outputs, OUTPUT_CHANNELS, relu=False)
        self.coarse = conv_norm(blocks[-1].outputs, OUTPUT_CHANNELS, relu=False)

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        maps = [self.blocks[0](self.stem(pixels / WHITE))]
        for transition, block in zip(self.transitions, self.blocks[1:], strict=True):
            maps.append(block(transition(maps[-1])))
        return (self.fine(maps[1]) + interpolate(self.coarse(maps[-1]), scale_factor=2),)


class DenseNet121(DenseNet):
    stem_channels, growth, bottleneck = 64, 32, 128
    depths = (6, 12, 24, 16)


class DenseNet169(DenseNet121):
    depths = (6, 12, 32, 32)
