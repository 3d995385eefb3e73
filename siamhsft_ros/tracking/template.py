"""Templates: a crop's embeddings, sampled on a lattice inside the target's box."""

import math
from collections.abc import Sequence

import numpy as np

from siamhsft_ros.architecture import Architecture
from siamhsft_ros.tracking.geometry import Array

LEVELS = (3, 4, 5)
VIEWS = 2  # one that is mostly the operator's first, and a recent one
LATTICE = 5
SAMPLES = LATTICE * LATTICE

_OFFSETS = (np.arange(LATTICE, dtype=np.float32) + 0.5) / LATTICE - 0.5


def sampling_weights(box: Array, grid: int) -> Array:
    """Bilinear weights (SAMPLES, grid * grid) for a centred box in crop coordinates."""
    box = box.astype(np.float32) * grid
    points = np.minimum(np.maximum(box[:2, None] + box[2:, None] * _OFFSETS, 0), grid - 1)
    across, down = np.maximum(1 - np.abs(points[..., None] - np.arange(grid, dtype=np.float32)), 0)
    return (down[:, None, :, None] * across[None, :, None, :]).reshape(SAMPLES, -1)


def sample_view(embeddings: Sequence[Array], box: Array) -> Array:
    """One view of the target, (LEVELS, SAMPLES, d), from each level's embedding (1, cells, d)."""
    weights = {cells: sampling_weights(box, math.isqrt(cells)) for cells in {level.shape[1] for level in embeddings}}
    return np.concatenate([weights[level.shape[1]] @ level for level in embeddings])


def blank_inputs(architecture: Architecture) -> list[Array]:
    """What an engine takes: a crop, then each level's template."""
    crop = np.zeros((1, architecture.crop_size, architecture.crop_size, 3), np.uint8)
    return [crop, *(np.zeros((1, VIEWS * SAMPLES, architecture.width), np.float32) for _ in LEVELS)]
