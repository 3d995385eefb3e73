"""The information interactive fusion module (section 3.2.1, figure 2)."""

import torch
from torch import Tensor, nn

from siamhsft_ros.models.layers import ChannelsLast, conv_norm, feed_forward, separable_conv


class CBAM(nn.Module):
    """Channel attention, then spatial attention, on (B, H, W, C)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.channel = feed_forward(width, width // 4)
        self.spatial = ChannelsLast(nn.Conv2d(2, 1, 3, padding=1))

    def forward(self, x: Tensor) -> Tensor:
        pooled = torch.cat([x.mean((1, 2), keepdim=True), x.amax((1, 2), keepdim=True)], 1)
        x = x * self.channel(pooled).sum(1, keepdim=True).sigmoid()
        pooled = torch.cat([x.mean(3, keepdim=True), x.amax(3, keepdim=True)], 3)
        return x * self.spatial(pooled).sigmoid()


class InteractiveFusion(nn.Module):
    """Equations 2 to 4: S3, S4, S5 to P3, P4, P5, all (B, G, G, d).

    The levels already share one grid, so the paper's upsampling, Tran, has nothing to do.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.cbam = CBAM(width)
        self.conv5 = ChannelsLast(conv_norm(width, width))
        self.conv4 = ChannelsLast(separable_conv(width))
        self.conv3 = ChannelsLast(separable_conv(width))

    def forward(self, s3: Tensor, s4: Tensor, s5: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        p5 = self.conv5(s5)
        p4 = self.conv4(self.cbam(s4) + p5)
        return self.conv3(s3 + p4), p4, p5
