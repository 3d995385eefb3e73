"""SiamHSFT's prediction head (section 3.3): two classification branches and box regression on (B, G, G, d)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from siamhsft_ros.core.crops import CONTEXT, cell_centres, centred_cells
from siamhsft_ros.models.calibration import Calibration
from siamhsft_ros.models.layers import ChannelsLast, output_layer, separable_conv

STRIDE = 16  # pixels between the published head's cells


class Prediction(NamedTuple):
    score: Tensor  # (B, G * G)
    box_code: Tensor  # (B, G * G, 4), as core.crops.decode_boxes reads it (loc)
    inside: Tensor  # (B, G * G) logit: the cell lies in the target's box (cls1)
    quality: Tensor  # (B, G * G) logit: the cell is near the target's centre (cls2)


class CompactHead(nn.Module):
    """The three branches share a tower, and run as one matrix."""

    places: Tensor  # (G * G, 2): what each cell looks at, in crop coordinates

    def __init__(self, width: int, grid: int) -> None:
        super().__init__()
        self.tower = ChannelsLast(separable_conv(width), separable_conv(width))
        self.branches = output_layer(width, 6, classes=2)
        self.register_buffer("places", torch.tensor(cell_centres(grid)), persistent=False)

    def forward(self, x: Tensor) -> Prediction:
        output = self.branches(self.tower(x)).flatten(1, 2).float()
        inside, quality = output[..., 0], output[..., 1]
        return Prediction((inside.sigmoid() * quality.sigmoid()).sqrt(), output[..., 2:], inside, quality)


def _tower(width: int) -> ChannelsLast:
    def block() -> nn.Module:
        return nn.Sequential(nn.Conv2d(width, width, 3, padding=1), nn.GroupNorm(width // 6, width), nn.ReLU())

    return ChannelsLast(block(), block(), block())


class PredictionHead(nn.Module):
    """One tower classifies, and another regresses."""

    places: Tensor
    shift: Tensor

    def __init__(self, width: int, grid: int, crop_size: int) -> None:
        super().__init__()
        self.classify = nn.Sequential(_tower(width), output_layer(width, 2, classes=2))
        self.regress = nn.Sequential(_tower(width), output_layer(width, 4, classes=0))
        self.calibration = Calibration()
        self.register_buffer("places", torch.tensor(centred_cells(grid, STRIDE / crop_size)), persistent=False)
        # Without padding, the cells cover only the crop's middle; box codes count from cells that cover all of it.
        shift = CONTEXT * (self.places - torch.tensor(cell_centres(grid)))
        self.register_buffer("shift", torch.cat([shift, torch.zeros_like(shift)], 1), persistent=False)

    def forward(self, x: Tensor) -> Prediction:
        inside, quality = self.classify(x).flatten(1, 2).float().unbind(2)
        score = self.calibration((logsigmoid(inside) + logsigmoid(quality)) / 2)
        return Prediction(score, self.regress(x).flatten(1, 2).float() + self.shift, inside, quality)
