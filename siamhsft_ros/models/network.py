"""What engines and training need of every network."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from siamhsft_ros.core.architecture import Architecture
from siamhsft_ros.models.backbones import Backbone


class Network(nn.Module):
    """Both Siamese branches are `embed`: a template is sampled from an earlier crop's embeddings."""

    backbone: Backbone
    correlations: nn.ModuleList  # one for each level
    head: nn.Module
    level_grids: list[int]
    candidates: int  # a square number

    def __init__(self, architecture: Architecture, backbones: dict[str, type[Backbone]]) -> None:
        super().__init__()
        if architecture.backbone not in backbones:
            choices = ", ".join(backbones)
            raise ValueError(f"{architecture.network} has no backbone {architecture.backbone!r}; choose from {choices}")
        self.architecture, self.layout = architecture, architecture.layout
        self.backbone = backbones[architecture.backbone]()
        self.level_grids = self.backbone.grids(architecture.crop_size)

    def embed(self, crops: Tensor) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
        """Crops (B, S, S, 3) to each level's features (B, C, H, W) and embedding (B, H * W, channels)."""
        features = self.backbone(crops.permute(0, 3, 1, 2).to(next(self.parameters()).dtype))
        return features, [level.embed(f) for level, f in zip(self.correlations, features, strict=True)]  # type: ignore[operator]

    def correlate(
        self, features: Sequence[Tensor], embeddings: Sequence[Tensor], templates: Sequence[Tensor]
    ) -> list[Tensor]:
        """Looks for each level's template (B, samples, channels) in embedded crops."""
        levels = zip(self.correlations, features, embeddings, templates, strict=True)
        return [correlation(*inputs) for correlation, *inputs in levels]

    def predict(self, *correlated: Tensor) -> Any:
        """Gives at least `score` (B, candidates) and `box_code` (B, candidates, 4)."""
        raise NotImplementedError

    def forward(self, crop: Tensor, *templates: Tensor) -> tuple[Tensor, ...]:
        """What engines run. Gives (B, candidates, 5) of score and box code, then the embeddings."""
        features, embeddings = self.embed(crop)
        prediction = self.predict(*self.correlate(features, embeddings, templates))
        return torch.cat([prediction.score.unsqueeze(2), prediction.box_code], 2), *embeddings
