"""SiamHSFT, cut down and as published: the blocks in the order of the paper's algorithm 1."""

from torch import Tensor, nn

from siamhsft_ros.core.architecture import Architecture
from siamhsft_ros.models.attention import MultiHeadAttention, OneHeadAttention
from siamhsft_ros.models.backbones import Backbone
from siamhsft_ros.models.backbones.alexnet import AlexNet
from siamhsft_ros.models.backbones.mobilenet import MobileNetV4
from siamhsft_ros.models.correlation import DepthwiseCorrelation, PointCorrelation
from siamhsft_ros.models.form import Form
from siamhsft_ros.models.fusion import CBAM, InteractiveFusion
from siamhsft_ros.models.head import CompactHead, Prediction, PredictionHead
from siamhsft_ros.models.layers import ChannelsLast, conv_norm, separable_conv
from siamhsft_ros.models.modulation import LinearTripletAttention, TripletAttention
from siamhsft_ros.models.network import Network
from siamhsft_ros.models.refinement import Refinement
from siamhsft_ros.models.sparse_attention import InterlacedSparseAttention
from siamhsft_ros.models.transformer import CompactDecoder, CompactEncoder, Decoder, PublishedEncoder

BACKBONES: dict[str, type[Backbone]] = {"mobilenetv4": MobileNetV4}
COMPACT = Form(
    cbam=lambda channels: CBAM(channels, reduction=4, kernel=3),
    tran=nn.Identity,
    widen=nn.Identity,
    top_convolution=conv_norm,
    convolution=lambda channels, width: separable_conv(width),
    attention=lambda width, heads: OneHeadAttention(width),
    triplet_attention=LinearTripletAttention,
)
PUBLISHED = Form(
    cbam=lambda channels: CBAM(channels, reduction=16, kernel=7),
    tran=lambda width, channels: ChannelsLast(nn.ConvTranspose2d(width, channels, 1)),
    widen=nn.Linear,
    top_convolution=lambda channels, width: conv_norm(channels, width, 3),
    convolution=lambda channels, width: conv_norm(channels, width, 3),
    attention=MultiHeadAttention,
    triplet_attention=lambda width, grid: TripletAttention(),
)


class SiamHSFT(Network):
    encoder: nn.Module
    decoder: nn.Module

    def _add_fusion(self, form: Form) -> None:
        architecture = self.architecture
        self.fusion = InteractiveFusion(architecture, form, self.layout.levels[-1].channels)
        self.refinement = Refinement(architecture.width, architecture.refinement_blocks)
        self.sparse_attention = (
            InterlacedSparseAttention(architecture, form) if architecture.sparse_attention else nn.Identity()
        )

    def predict(self, *correlated: Tensor) -> Prediction:
        p3, p4, p5 = self.fusion(*correlated)
        p3 = self.refinement(p3)
        decoded = self.decoder(self.encoder(self.sparse_attention(p3), p4), p5)
        return self.head(decoded + p3)


class CompactSiamHSFT(SiamHSFT):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture, BACKBONES)
        width, grid = architecture.width, self.level_grids[-1]
        samples = self.layout.views * self.layout.levels[-1].lattice ** 2
        self.candidates = grid * grid
        self.correlations = nn.ModuleList(
            PointCorrelation(inputs, samples, width, pooling=cells // grid)
            for inputs, cells in zip(self.backbone.channels, self.level_grids, strict=True)
        )
        self._add_fusion(COMPACT)
        self.encoder = CompactEncoder(architecture, COMPACT, grid)
        self.decoder = CompactDecoder(width)
        self.head = CompactHead(width, grid)


class PublishedSiamHSFT(SiamHSFT):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture, {"alexnet": AlexNet})
        grid = (self.level_grids[-1] - self.layout.levels[-1].lattice) // 2 + 1
        self.candidates = grid * grid
        self.correlations = nn.ModuleList(
            DepthwiseCorrelation(inputs, level.lattice**2, level.channels)
            for inputs, level in zip(self.backbone.channels, self.layout.levels, strict=True)
        )
        self._add_fusion(PUBLISHED)
        self.encoder = PublishedEncoder(architecture, PUBLISHED, grid)
        self.decoder = Decoder(architecture.width, architecture.spec.heads)
        self.head = PredictionHead(architecture.width, grid, architecture.crop_size)
