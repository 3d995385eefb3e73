"""The information interactive fusion module (section 3.2.1, figure 2)."""

import torch
from torch import Tensor, nn

from siamhsft_ros.core.architecture import Architecture
from siamhsft_ros.models.form import Form
from siamhsft_ros.models.layers import ChannelsLast, feed_forward


class CBAM(nn.Module):
    """Channel attention, then spatial attention, on (B, H, W, C)."""

    def __init__(self, channels: int, reduction: int, kernel: int) -> None:
        super().__init__()
        self.channel = feed_forward(channels, channels // reduction)
        self.spatial = ChannelsLast(nn.Conv2d(2, 1, kernel, padding=kernel // 2))

    def forward(self, x: Tensor) -> Tensor:
        pooled = torch.cat([x.mean((1, 2), keepdim=True), x.amax((1, 2), keepdim=True)], 1)
        x = x * self.channel(pooled).sum(1, keepdim=True).sigmoid()
        pooled = torch.cat([x.mean(3, keepdim=True), x.amax(3, keepdim=True)], 3)
        return x * self.spatial(pooled).sigmoid()


class InteractiveFusion(nn.Module):
    """Equations 2 to 4: S3, S4, S5, all (B, G, G, C), to P3, P4, P5, all (B, G, G, d).

    The levels share one grid, so Tran only brings d channels back to C; where C = d it is left out.
    Switched off, each level keeps its convolution and hears nothing of the others.
    """

    def __init__(self, architecture: Architecture, form: Form, channels: int) -> None:
        super().__init__()
        width, self.interactive = architecture.width, architecture.fusion
        if self.interactive:
            self.cbam = form.cbam(channels)
            self.tran = form.tran(width, channels)
            self.widen = form.widen(width, channels)
        self.conv5 = ChannelsLast(form.top_convolution(channels, width))
        self.conv4 = ChannelsLast(form.convolution(channels, width))
        self.conv3 = ChannelsLast(form.convolution(channels, width))

    def forward(self, s3: Tensor, s4: Tensor, s5: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        p5 = self.conv5(s5)
        if not self.interactive:
            return self.conv3(s3), self.conv4(s4), p5
        p4 = self.conv4(self.cbam(s4) + self.tran(p5))
        return self.conv3(s3 + self.widen(p4)), p4, p5
