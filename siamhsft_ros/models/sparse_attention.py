"""The feature sparse enhancement module (section 3.2.2)."""

from torch import Tensor, nn

from siamhsft_ros.core.architecture import Architecture
from siamhsft_ros.models.form import Form


class InterlacedSparseAttention(nn.Module):
    """Equations 7 to 11 on (B, G, G, d), with P = Q = G, the split that costs least.

    In reading order, cells G apart form a column and G neighbours form a row. So long-distance
    attention runs within columns, short-distance within rows, and together they link all cells.
    """

    def __init__(self, architecture: Architecture, form: Form) -> None:
        super().__init__()
        self.long_distance = form.attention(architecture.width, 1)
        self.short_distance = form.attention(architecture.width, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = _within_rows(self.long_distance, x.transpose(1, 2)).transpose(1, 2)
        return _within_rows(self.short_distance, x)


def _within_rows(attention: nn.Module, x: Tensor) -> Tensor:
    rows = x.flatten(0, 1)
    return (rows + attention(rows, rows, rows)).reshape(x.shape)
