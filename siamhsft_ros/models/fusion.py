"""The information interactive fusion module (section 3.2.1, figure 2)."""

import torch
from torch import Tensor, nn

from siamhsft_ros.architecture import Architecture
from siamhsft_ros.models.layers import ChannelsLast, conv_norm, feed_forward, separable_conv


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

    def __init__(self, architecture: Architecture, channels: int) -> None:
        super().__init__()
        width, compact, self.interactive = architecture.width, architecture.compact, architecture.fusion
        if self.interactive:
            self.cbam = CBAM(channels, reduction=4, kernel=3) if compact else CBAM(channels, reduction=16, kernel=7)
            self.tran = nn.Identity() if compact else ChannelsLast(nn.ConvTranspose2d(width, channels, 1))
            self.widen = nn.Identity() if compact else nn.Linear(width, channels)
        self.conv5 = ChannelsLast(conv_norm(channels, width, 1 if compact else 3))
        self.conv4 = ChannelsLast(separable_conv(width) if compact else conv_norm(channels, width, 3))
        self.conv3 = ChannelsLast(separable_conv(width) if compact else conv_norm(channels, width, 3))

    def forward(self, s3: Tensor, s4: Tensor, s5: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        p5 = self.conv5(s5)
        if not self.interactive:
            return self.conv3(s3), self.conv4(s4), p5
        p4 = self.conv4(self.cbam(s4) + self.tran(p5))
        return self.conv3(s3 + self.widen(p4)), p4, p5
