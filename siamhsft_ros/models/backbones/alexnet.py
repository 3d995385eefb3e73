"""SiamHSFT's published backbone (section 3.1)."""

from torch import Tensor, nn

from siamhsft_ros.models.backbones import WHITE, Backbone


def _pooled_layer(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Sequential:
    """Pooling first leaves the norm a quarter of the cells."""
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, bias=False)
    return nn.Sequential(convolution, nn.MaxPool2d(3, 2), nn.BatchNorm2d(outputs), nn.ReLU())


def _layer(inputs: int, outputs: int, relu: bool = True) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU() if relu else nn.Identity())


class AlexNet(Backbone):
    """L1 to L5, unpadded: 287 px give f3, f4 and f5 of 30, 28 and 26 cells, and 127 px of 10, 8 and 6."""

    channels = (384, 384, 256)
    strides = (8, 8, 8)

    def __init__(self) -> None:
        super().__init__()
        self.layer1 = _pooled_layer(3, 96, 11, stride=2)
        self.layer2 = _pooled_layer(96, 256, 5, stride=1)
        self.layer3 = _layer(256, 384)
        self.layer4 = _layer(384, 384)
        self.layer5 = _layer(384, 256, relu=False)

    def grids(self, crop_size: int) -> list[int]:
        return [(crop_size - receptive_field) // 8 + 1 for receptive_field in (55, 71, 87)]

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        f3 = self.layer3(self.layer2(self.layer1(pixels / WHITE)))
        f4 = self.layer4(f3)
        return f3, f4, self.layer5(f4)
