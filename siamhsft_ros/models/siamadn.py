"""SiamADN (figure 1a): an attentional dense backbone, correlation, and two corner branches."""

from torch import Tensor, nn

from siamhsft_ros.core.architecture import Architecture
from siamhsft_ros.core.layouts import PATCH_STRIDE
from siamhsft_ros.models.backbones import Backbone
from siamhsft_ros.models.backbones.densenet import DenseNet, DenseNet121, DenseNet169
from siamhsft_ros.models.corner_head import PEAKS, CornerHead, CornerPrediction
from siamhsft_ros.models.correlation import CornerCorrelation
from siamhsft_ros.models.layers import ChannelsLast, separable_conv
from siamhsft_ros.models.network import Network

BACKBONES: dict[str, type[Backbone]] = {"densenet": DenseNet, "densenet121": DenseNet121, "densenet169": DenseNet169}


class SiamADN(Network):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture, BACKBONES)
        width = architecture.width
        grid = self.level_grids[0] - self.layout.levels[0].lattice + 1 + 2 * CornerCorrelation.PADDING
        self.correlations = nn.ModuleList([CornerCorrelation(self.backbone.channels[0], width)])
        # The response peaks at the target's centre. These carry it out to the edges, some four cells away.
        self.spread = ChannelsLast(separable_conv(width, dilation=2), separable_conv(width, dilation=3))
        self.candidates = PEAKS * PEAKS
        self.head = CornerHead(width, grid, PATCH_STRIDE / architecture.crop_size)

    def predict(self, *correlated: Tensor) -> CornerPrediction:
        (response,) = correlated
        return self.head(response + self.spread(response))
