"""Templates: a crop's embeddings, sampled on a lattice around the target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from siamhsft_ros.core.boxes import Array, Centred, side_of
from siamhsft_ros.core.crops import CONTEXT, cell_centres, centred_cells

CLICK_SIDE = 0.04  # of the box that stands for a click, in crop sides
PATCH_STRIDE = 8  # pixels between the cells of the papers' templates


def join_axes(weights: Any) -> Any:
    """(..., 2, lattice, grid) across and down, to (..., lattice * lattice, grid * grid), in numpy or torch."""
    *leading, _, lattice, grid = weights.shape
    joined = weights[..., 1, :, None, :, None] * weights[..., 0, None, :, None, :]
    return joined.reshape(*leading, lattice**2, grid**2)


@dataclass(frozen=True)
class Level:
    name: str  # ends the names of its tensors in an exported graph
    lattice: int  # samples along each side
    channels: int


@dataclass(frozen=True)
class BoxLayout:
    """The lattice fills the target's box."""

    levels: tuple[Level, ...]
    views: int = 2  # one that is mostly the operator's first, and a recent one
    reach: float = 0.42  # how far from a crop's centre the network finds a target, in crop sides

    @property
    def input_shapes(self) -> list[tuple[int, int, int]]:
        """Of what the network takes for each level, beside the crop."""
        return [(1, self.views * level.lattice**2, level.channels) for level in self.levels]

    def cell_places(self, grid: int) -> Array:
        """What each cell of an embedding looks at, (grid * grid, 2) in crop coordinates."""
        return cell_centres(grid)

    def points(self, box: Array, steps: Array, grid: int) -> Array:
        """Columns and rows (2, lattice), in cells, for `steps` that count from the lattice's centre."""
        return (box[:2, None] + box[2:, None] * (steps / len(steps))) * grid

    def sampling_weights(self, box: Centred, lattice: int, grid: int) -> Array:
        """Bilinear weights (lattice * lattice, grid * grid) for a box in crop coordinates."""
        return join_axes(self.axis_weights(box, lattice, grid))

    def sample_view(self, embeddings: Sequence[Array], box: Centred) -> list[Array]:
        """One view of the target, per level (1, samples, channels), from embeddings (1, cells, channels).

        One axis at a time: a single large product would wake BLAS's threads, which then spin between frames.
        """
        shapes = [(level.lattice, math.isqrt(e.shape[1])) for level, e in zip(self.levels, embeddings, strict=True)]
        weights = {shape: self.axis_weights(box, *shape) for shape in set(shapes)}
        view = []
        for (lattice, grid), embedding in zip(shapes, embeddings, strict=True):
            across, down = weights[lattice, grid]
            columns = (across @ embedding.reshape(grid, grid, -1)).swapaxes(0, 1)
            view.append((down @ columns).swapaxes(0, 1).reshape(1, lattice**2, -1))
        return view

    def axis_weights(self, box: Centred, lattice: int, grid: int) -> Array:
        """(2, lattice, grid), across and down."""
        steps = np.arange(lattice, dtype=np.float32) - (lattice - 1) / 2
        points = np.minimum(np.maximum(self.points(box.astype(np.float32), steps, grid), 0), grid - 1)
        return np.maximum(1 - np.abs(points[..., None] - np.arange(grid, dtype=np.float32)), 0)


@dataclass(frozen=True)
class PatchLayout(BoxLayout):
    """The papers' square template. In a crop centred on the box, its points are the central cells."""

    views: int = 1
    reach: float = 0.28
    crop_size: int = field(kw_only=True)

    def cell_places(self, grid: int) -> Array:
        return centred_cells(grid, PATCH_STRIDE / self.crop_size)

    def points(self, box: Array, steps: Array, grid: int) -> Array:
        centre = (grid - 1) / 2 + (box[:2, None] - 0.5) * (self.crop_size / PATCH_STRIDE)
        return centre + steps * (CONTEXT * side_of(box))


@dataclass(frozen=True)
class PickLayout(BoxLayout):
    """The picker samples its own template, and is told only where."""

    grids: tuple[int, ...] = field(kw_only=True)  # cells along each side, for each level

    @property
    def input_shapes(self) -> list[tuple[int, int, int]]:
        return [(1, level.lattice**2, grid**2) for level, grid in zip(self.levels, self.grids, strict=True)]

    def marks(self, pick: Centred) -> list[Array]:
        """For a box in crop coordinates."""
        levels = zip(self.levels, self.grids, strict=True)
        return [self.sampling_weights(pick, level.lattice, grid)[None] for level, grid in levels]
