"""Puts a network's scores on the scale that the tracker's thresholds expect."""

import torch
from torch import Tensor, nn


class Calibration(nn.Module):
    """Log confidence to score. It keeps the candidates' order, and its loss teaches nothing else."""

    def __init__(self) -> None:
        super().__init__()
        self.log_slope = nn.Parameter(torch.tensor(0.7))
        self.bias = nn.Parameter(torch.tensor(2.0))

    def forward(self, log_confidence: Tensor) -> Tensor:
        # The floor keeps the logarithm of a half-precision zero from spreading.
        return (self.log_slope.exp() * log_confidence.detach().clamp(min=-20) + self.bias).sigmoid()
