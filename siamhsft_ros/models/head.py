"""The prediction head (section 3.3)."""

from typing import NamedTuple

from torch import Tensor, nn

from siamhsft_ros.models.layers import ChannelsLast, separable_conv


class Prediction(NamedTuple):
    inside: Tensor  # (B, G * G) logit: the cell lies in the target's box (cls1)
    quality: Tensor  # (B, G * G) logit: the cell is near the centre, and its box is good (cls2)
    box_code: Tensor  # (B, G * G, 4), as tracking.geometry.decode_boxes reads it (loc)

    def score(self) -> Tensor:
        return (self.inside.sigmoid() * self.quality.sigmoid()).sqrt()


class PredictionHead(nn.Module):
    """Two classification branches and box regression on (B, G, G, d), run as one matrix."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.tower = ChannelsLast(separable_conv(width), separable_conv(width))
        self.branches = nn.Linear(width, 6)
        nn.init.normal_(self.branches.weight, std=0.01)
        nn.init.zeros_(self.branches.bias)
        nn.init.constant_(self.branches.bias[:2], -3.0)  # most cells are background

    def forward(self, x: Tensor) -> Prediction:
        output = self.branches(self.tower(x)).flatten(1, 2).float()
        return Prediction(inside=output[..., 0], quality=output[..., 1], box_code=output[..., 2:])
