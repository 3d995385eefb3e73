"""Backbones. To add one, subclass Backbone and list it beside its network."""

from torch import nn

WHITE = 255.0  # backbones that start from nothing divide by this, to keep their statistics in half precision's range


class Backbone(nn.Module):
    """Maps BGR pixels (B, 3, S, S), 0 to 255, to a tuple of levels, each (B, C, H, W)."""

    channels: tuple[int, ...]
    strides: tuple[int, ...]

    def grids(self, crop_size: int) -> list[int]:
        """Cells along a side of each level."""
        return [-(-crop_size // stride) for stride in self.strides]

    def load_pretrained(self) -> None:
        """Loads published weights, where there are any."""

    def early_layers(self) -> nn.Module:
        """The layers that training leaves as they were pretrained."""
        return nn.Identity()
