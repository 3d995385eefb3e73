"""Three-level correlation (equation 1)."""

from torch import Tensor, nn

from siamhsft_ros.models.layers import conv_norm
from siamhsft_ros.tracking.template import SAMPLES, VIEWS


class Correlation(nn.Module):
    """One level: compares every search cell with every point sampled inside the target's box."""

    def __init__(self, channels: int, width: int, pooling: int) -> None:
        super().__init__()
        self.project = conv_norm(channels, width, relu=False)
        self.deform_similarity = conv_norm(VIEWS * SAMPLES, width, pooling, stride=pooling, relu=False)
        self.deform_features = conv_norm(channels, width, pooling, stride=pooling, relu=False)

    def embed(self, features: Tensor) -> Tensor:
        """(B, C, H, W) to unit vectors (B, H * W, d), from which templates are sampled too."""
        cells = self.project(features).permute(0, 2, 3, 1).flatten(1, 2)
        return cells / cells.norm(dim=2, keepdim=True).clamp(min=1e-4)

    def forward(self, features: Tensor, embedding: Tensor, template: Tensor) -> Tensor:
        """With a template (B, VIEWS * SAMPLES, d), gives S_i on the output grid, (B, G, G, d)."""
        batch, _, rows, columns = features.shape
        similarity = (embedding @ template.transpose(1, 2)).reshape(batch, rows, columns, -1).permute(0, 3, 1, 2)
        # Similarity says which object is the target; the features say where its edges are.
        return (self.deform_similarity(similarity) + self.deform_features(features)).relu().permute(0, 2, 3, 1)
