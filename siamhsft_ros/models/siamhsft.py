"""SiamHSFT, cut down and as published: the blocks in the order of the paper's algorithm 1."""

from torch import Tensor, nn

from siamhsft_ros.architecture import Architecture
from siamhsft_ros.models.backbones import Backbone
from siamhsft_ros.models.backbones.alexnet import AlexNet
from siamhsft_ros.models.backbones.mobilenet import MobileNetV4
from siamhsft_ros.models.correlation import DepthwiseCorrelation, PointCorrelation
from siamhsft_ros.models.fusion import InteractiveFusion
from siamhsft_ros.models.head import CompactHead, Prediction, PredictionHead
from siamhsft_ros.models.network import Network
from siamhsft_ros.models.sparse_attention import InterlacedSparseAttention
from siamhsft_ros.models.transformer import CompactDecoder, Decoder, Encoder

BACKBONES: dict[str, type[Backbone]] = {"mobilenetv4": MobileNetV4}


class SiamHSFT(Network):
    def __init__(self, architecture: Architecture) -> None:
        compact, width = architecture.compact, architecture.width
        super().__init__(architecture, BACKBONES if compact else {"alexnet": AlexNet})
        level, grid = self.layout.levels[-1], self.level_grids[-1]
        if compact:
            self.correlations = nn.ModuleList(
                PointCorrelation(inputs, self.layout.views * level.lattice**2, width, pooling=cells // grid)
                for inputs, cells in zip(self.backbone.channels, self.level_grids, strict=True)
            )
        else:
            self.correlations = nn.ModuleList(
                DepthwiseCorrelation(inputs, own.lattice**2, own.channels)
                for inputs, own in zip(self.backbone.channels, self.layout.levels, strict=True)
            )
            grid = (grid - level.lattice) // 2 + 1
        self.candidates = grid * grid
        self.fusion = InteractiveFusion(architecture, level.channels)
        self.sparse_attention = (
            InterlacedSparseAttention(architecture) if architecture.sparse_attention else nn.Identity()
        )
        self.encoder = Encoder(architecture, grid)
        self.decoder = CompactDecoder(architecture) if compact else Decoder(architecture)
        self.head = CompactHead(width, grid) if compact else PredictionHead(width, grid, architecture.crop_size)

    def predict(self, *correlated: Tensor) -> Prediction:
        p3, p4, p5 = self.fusion(*correlated)
        decoded = self.decoder(self.encoder(self.sparse_attention(p3), p4), p5)
        return self.head(decoded + p3)
