"""SiamHSFT's losses: equation 19, and the default model's variant of it."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from siamhsft_ros.training.outcome import Outcome, calibration_loss
from siamhsft_ros.training.pairs import PAIRS_PER_SCENE, Batch

PUBLISHED_WEIGHTS = {"cls1": 1.0, "cls2": 1.0, "loc": 2.4, "calibration": 1.0}
COMPACT_WEIGHTS = {"inside": 0.5, "quality": 1.0, "box": 3.0, "identity": 0.1}


def _labels(places: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """Each cell's offset from the target's centre, whether it is inside the box, and a cell's side."""
    cell = places[1, 0] - places[0, 0]
    offset = (places - batch.truth[:, None, :2]).abs()
    # Even a target thinner than a cell must own one.
    inside = (offset < (batch.truth[:, None, 2:] / 2).clamp(min=0.6 * cell)).all(-1) & batch.present[:, None]
    return offset, inside, cell


def _cross_entropy(logits: Tensor, labels: Tensor, inside: Tensor) -> Tensor:
    """Per cell inside a target, so that the many easy background cells do not dilute it."""
    return binary_cross_entropy_with_logits(logits, labels, reduction="sum") / inside.sum().clamp(min=1)


def published_losses(outcome: Outcome) -> dict[str, Tensor]:
    """Equation 19. Cross-entropy over cls1's two classes is that of their logits' difference."""
    prediction, batch, iou = outcome.prediction, outcome.batch, outcome.iou
    offset, inside, cell = _labels(outcome.places, batch)
    radius = (batch.truth[:, None, 2:] / 2).clamp(min=1.5 * cell)
    proximity = (1 - (offset / radius).square().sum(-1)).relu().square() * inside
    losses = {
        "cls1": _cross_entropy(prediction.inside, inside.float(), inside),
        "cls2": _cross_entropy(prediction.quality, proximity, inside),
        "loc": -(proximity * iou.clamp(min=0.01).log()).sum() / proximity.sum().clamp(min=1),
        "calibration": calibration_loss(outcome),
    }
    return {name: PUBLISHED_WEIGHTS[name] * loss for name, loss in losses.items()}


def compact_head_losses(outcome: Outcome) -> dict[str, Tensor]:
    """The second classifier learns its box's IoU."""
    prediction, batch = outcome.prediction, outcome.batch
    offset, inside, cell = _labels(outcome.places, batch)
    central = inside & (offset < cell).all(-1)
    quality = outcome.iou.detach() * central
    focus = (prediction.quality.sigmoid() - quality).square()
    near = (offset < (batch.truth[:, None, 2:] / 2).clamp(min=cell)).all(-1) & batch.present[:, None]
    nearness = near * (0.25 + central)
    quality_loss = binary_cross_entropy_with_logits(prediction.quality, quality, reduction="none")
    losses = {
        "inside": _cross_entropy(prediction.inside, inside.float(), inside),
        "quality": (focus * quality_loss).sum() / central.sum().clamp(min=1),
        "box": (nearness * (1 - outcome.generalised_iou)).sum() / nearness.sum().clamp(min=1),
    }
    return {name: COMPACT_WEIGHTS[name] * loss for name, loss in losses.items()}


def compact_losses(outcome: Outcome) -> dict[str, Tensor]:
    """A fourth loss teaches the embedding to tell objects apart."""
    inside = _labels(outcome.places, outcome.batch)[1]
    identity = _identity_loss(outcome.template.chunk(2, 1)[0], outcome.embedding, outcome.batch, inside)
    return compact_head_losses(outcome) | {"identity": COMPACT_WEIGHTS["identity"] * identity}


def _identity_loss(first_view: Tensor, embedding: Tensor, batch: Batch, inside: Tensor) -> Tensor:
    """The target's cells must match its first view better than any cell of unrelated scenes."""
    logits = 10 * torch.einsum("pd,ncd->pnc", normalize(first_view.mean(1), dim=1), embedding).float()
    crops = torch.arange(len(embedding), device=logits.device)
    searched = crops == batch.searched[:, None]
    crop_families = batch.families[crops // 3 * PAIRS_PER_SCENE]
    rivals = searched | (batch.families[:, :1, None] != crop_families).all(2)
    odds = logits.exp()  # cosines are bounded, so this cannot overflow
    chance = (odds * searched[..., None] * inside[:, None]).sum((1, 2)) / (odds * rivals[..., None]).sum((1, 2))
    usable = inside.any(1)
    return -((chance + 1e-9).log() * usable).sum() / usable.sum().clamp(min=1)
