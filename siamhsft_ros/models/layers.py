"""Small layers that several blocks share."""

from torch import Tensor, nn


class ChannelsLast(nn.Sequential):
    """Runs convolutions on a (B, H, W, C) map. The permutations move no memory."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def middle(grid_table: Tensor, cells: int) -> Tensor:
    """What a narrow crop of that many cells a side uses of a table whose first two axes span the whole crop."""
    rim = (len(grid_table) - cells) // 2
    return grid_table[rim : rim + cells, rim : rim + cells]


def conv_norm(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, relu: bool = True
) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU() if relu else nn.Identity())


def separable_conv(width: int, dilation: int = 1) -> nn.Sequential:
    """A 3 x 3 convolution at about an eighth of the usual cost."""
    depthwise = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation, groups=width, bias=False)
    return nn.Sequential(depthwise, conv_norm(width, width))


def feed_forward(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width))


def output_layer(width: int, outputs: int, classes: int) -> nn.Linear:
    """Starts near zero, but for its first `classes` outputs: logits, of which most mean background."""
    layer = nn.Linear(width, outputs)
    nn.init.normal_(layer.weight, std=0.01)
    nn.init.zeros_(layer.bias)
    nn.init.constant_(layer.bias[:classes], -3.0)
    return layer
