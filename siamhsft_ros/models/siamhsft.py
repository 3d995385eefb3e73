"""SiamHSFT: the blocks in the order of the paper's algorithm 1."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from siamhsft_ros.architecture import Architecture
from siamhsft_ros.models.backbones import BACKBONES
from siamhsft_ros.models.correlation import Correlation
from siamhsft_ros.models.fusion import InteractiveFusion
from siamhsft_ros.models.head import Prediction, PredictionHead
from siamhsft_ros.models.sparse_attention import InterlacedSparseAttention
from siamhsft_ros.models.transformer import Decoder, Encoder


class SiamHSFT(nn.Module):
    """Both Siamese branches are `embed`: a template is sampled from an earlier crop's embeddings."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        if architecture.backbone not in BACKBONES:
            raise ValueError(f"unknown backbone {architecture.backbone!r}; choose from {', '.join(BACKBONES)}")
        self.architecture = architecture
        self.backbone = BACKBONES[architecture.backbone]()
        self.level_grids = [architecture.crop_size // stride for stride in self.backbone.strides]
        width, grid = architecture.width, self.level_grids[-1]
        self.correlations = nn.ModuleList(
            Correlation(channels, width, pooling=cells // grid)
            for channels, cells in zip(self.backbone.channels, self.level_grids, strict=True)
        )
        self.fusion = InteractiveFusion(width)
        self.sparse_attention = InterlacedSparseAttention(width)
        self.encoder = Encoder(width, grid)
        self.decoder = Decoder(width)
        self.head = PredictionHead(width)

    def embed(self, crops: Tensor) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
        """Crops (B, S, S, 3) to each level's features (B, C, H, W) and embedding (B, H * W, d)."""
        features = self.backbone(crops.permute(0, 3, 1, 2).to(self.encoder.position.dtype))
        return features, [level.embed(f) for level, f in zip(self.correlations, features, strict=True)]  # type: ignore[operator]

    def match(
        self, features: Sequence[Tensor], embeddings: Sequence[Tensor], templates: Sequence[Tensor]
    ) -> Prediction:
        """Looks for each level's template (B, VIEWS * SAMPLES, d) in embedded crops."""
        levels = zip(self.correlations, features, embeddings, templates, strict=True)
        p3, p4, p5 = self.fusion(*(correlate(*inputs) for correlate, *inputs in levels))
        memory = self.encoder(self.sparse_attention(p3), p4)
        return self.head(self.decoder(memory, p5) + p3)

    def forward(self, crop: Tensor, *templates: Tensor) -> tuple[Tensor, ...]:
        """What engines run. Gives (B, G * G, 5) of score and box code, then the three embeddings."""
        features, embeddings = self.embed(crop)
        prediction = self.match(features, embeddings, templates)
        return torch.cat([prediction.score().unsqueeze(2), prediction.box_code], 2), *embeddings
