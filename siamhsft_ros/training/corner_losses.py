"""SiamADN's losses (section 2.5): focal on the heatmaps, offsets, pull and push."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, smooth_l1_loss

from siamhsft_ros.training.outcome import Outcome, calibration_loss

WEIGHTS = {"focal": 0.5, "offset": 1.0, "pull": 0.1, "push": 0.1, "calibration": 1.0}
SPREAD = 1.0  # of the bump around a corner, in cells
BACKGROUND = 3.0  # cells from a corner, beyond which another peak belongs to something else


def focal_loss(heat: Tensor, positive: Tensor, closeness: Tensor) -> Tensor:
    """Summed over cells. A miss costs less the closer it is to the corner, from 0 to 1."""
    probability = heat.sigmoid()
    hit = (1 - probability).square() * logsigmoid(heat)
    miss = (1 - closeness) ** 4 * probability.square() * logsigmoid(-heat)
    return -torch.where(positive, hit, miss).sum()


def corner_losses(outcome: Outcome) -> dict[str, Tensor]:
    prediction, places, batch = outcome.prediction, outcome.places, outcome.batch
    cell = places[1, 0] - places[0, 0]
    present, targets = batch.present[:, None], batch.present.sum().clamp(min=1)
    focal, offset, own, stray = [], [], [], []
    for corners, side in ((prediction.top_left, -0.5), (prediction.bottom_right, 0.5)):
        true_offset = ((batch.truth[:, :2] + side * batch.truth[:, 2:])[:, None] - places) / cell
        # Counted from the nearest cell, so that a corner beyond the map falls to its rim.
        nearest = true_offset.square().sum(2).argmin(1, keepdim=True)
        distance = ((places - places[nearest]) / cell).square().sum(2)
        closeness = (-distance / (2 * SPREAD**2)).exp() * present
        focal.append(focal_loss(corners.heat, (distance < 0.5) & present, closeness))
        # The neighbours learn offsets too: the peak is often one cell off.
        error = smooth_l1_loss(corners.offset, true_offset, reduction="none", beta=0.3).mean(2)
        offset.append((closeness * error).sum() / closeness.sum().clamp(min=1))
        own.append(corners.embedding.gather(1, nearest))
        hottest_elsewhere = corners.heat.masked_fill(distance < BACKGROUND**2, -torch.inf).argmax(1, keepdim=True)
        stray.append(corners.embedding.gather(1, hottest_elsewhere))
    centre = (own[0] + own[1]) / 2
    losses = {
        "focal": (focal[0] + focal[1]) / targets,
        "offset": offset[0] + offset[1],
        "pull": ((torch.cat(own, 1) - centre).square() * present).sum() / targets,
        "push": ((1 - (torch.cat(stray, 1) - centre).abs()).relu() * present).sum() / targets,
        "calibration": calibration_loss(outcome),
    }
    return {name: WEIGHTS[name] * loss for name, loss in losses.items()}
