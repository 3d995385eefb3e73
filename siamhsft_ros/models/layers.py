"""Small layers that several blocks share."""

from torch import Tensor, nn


class ChannelsLast(nn.Sequential):
    """Runs convolutions on a (B, H, W, C) map. The permutations move no memory."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def conv_norm(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, relu: bool = True
) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU() if relu else nn.Identity())


def separable_conv(width: int) -> nn.Sequential:
    """A 3 x 3 convolution at about an eighth of the usual cost."""
    depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False)
    return nn.Sequential(depthwise, conv_norm(width, width))


def feed_forward(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width))


class Attention(nn.Module):
    """Equations 12 to 14 with one head: queries (B, N, C) attend to keys and values (B, M, C).

    With one head, the query and key projections multiply into one matrix, and so do the value
    and output projections. Learning the two products halves the operations.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query_key = nn.Linear(width, width)
        self.value_output = nn.Linear(width, width)
        self.scale = width**-0.5

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        affinity = (self.query_key(queries) @ keys.transpose(1, 2) * self.scale).softmax(-1)
        return self.value_output(affinity @ values)
