"""Equation 19's three losses, and a fourth that teaches the embedding to tell objects apart."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from siamhsft_ros.models.siamhsft import SiamHSFT
from siamhsft_ros.tracking.geometry import cell_centres, decode_boxes
from siamhsft_ros.tracking.template import SAMPLES
from siamhsft_ros.training.pairs import PAIRS_PER_SCENE, Batch

LOSS_WEIGHTS = {"inside": 0.5, "quality": 1.0, "box": 3.0, "identity": 0.1}


def overlap(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of centred boxes."""
    lows = first[..., :2] - first[..., 2:] / 2, second[..., :2] - second[..., 2:] / 2
    highs = first[..., :2] + first[..., 2:] / 2, second[..., :2] + second[..., 2:] / 2
    shared, hull = (torch.minimum(*highs) - torch.maximum(*lows)).relu(), torch.maximum(*highs) - torch.minimum(*lows)
    union = _area(first[..., 2:]) + _area(second[..., 2:]) - _area(shared)
    iou = _area(shared) / union
    return iou, iou - 1 + union / _area(hull)


def _area(size: Tensor) -> Tensor:
    return size[..., 0] * size[..., 1]


class Objective(nn.Module):
    """Runs the network on a batch. Gives the loss, and figures to report."""

    cells: Tensor

    def __init__(self, network: SiamHSFT) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("cells", torch.tensor(cell_centres(network.level_grids[-1])), persistent=False)

    def forward(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        features, embeddings = self.network.embed(batch.crops)
        templates = [(w @ e[batch.sampled]).flatten(1, 2) for w, e in zip(batch.weights, embeddings, strict=True)]
        prediction = self.network.match(
            [level.permute(0, 2, 3, 1)[batch.searched].permute(0, 3, 1, 2) for level in features],
            [level[batch.searched] for level in embeddings],
            _with_hardest_strangers(templates, embeddings[-1][batch.searched], batch),
        )
        cell = 1 / self.network.level_grids[-1]
        truth, present = batch.truth[:, None], batch.present[:, None]
        offset = (self.cells - truth[..., :2]).abs()
        # Even a target thinner than a cell must own one.
        inside = (offset < (truth[..., 2:] / 2).clamp(min=0.6 * cell)).all(-1) & present
        central = inside & (offset < cell).all(-1)
        iou, generalised_iou = overlap(decode_boxes(prediction.box_code, self.cells, torch), truth)
        quality = iou.detach() * central
        focus = (prediction.quality.sigmoid() - quality).square()
        nearness = (offset < (truth[..., 2:] / 2).clamp(min=cell)).all(-1) * present * (0.25 + central)
        inside_loss = binary_cross_entropy_with_logits(prediction.inside, inside.float(), reduction="sum")
        quality_loss = binary_cross_entropy_with_logits(prediction.quality, quality, reduction="none")
        losses = {
            "inside": inside_loss / inside.sum().clamp(min=1),
            "quality": (focus * quality_loss).sum() / central.sum().clamp(min=1),
            "box": (nearness * (1 - generalised_iou)).sum() / nearness.sum().clamp(min=1),
            "identity": _identity_loss(templates[-1][:, :SAMPLES], embeddings[-1], batch, inside),
        }
        loss = torch.stack([LOSS_WEIGHTS[name] * value for name, value in losses.items()]).sum()
        top_score, top_cell = prediction.score().detach().max(1, keepdim=True)
        figures = {
            "loss": loss.detach(),
            "iou": (iou.detach().gather(1, top_cell) * present).sum() / present.sum().clamp(min=1),
            "score_when_absent": (top_score * ~present).sum() / (~present).sum().clamp(min=1),
        }
        return loss, figures


def _with_hardest_strangers(templates: list[Tensor], embedding: Tensor, batch: Batch) -> list[Tensor]:
    """Swaps each stranger for the batch's most convincing one: a search meets harder cases than chance.

    They must come from this batch. Given remembered templates, the embedding learns to tell their age.
    """
    pairs = torch.arange(len(embedding), device=embedding.device)
    likeness = (embedding.detach() @ normalize(templates[-1].detach().mean(1), dim=1).T).amax(1)
    unrelated = (batch.clips[:, 0] != batch.clips[..., None]).all(1) & ~batch.stranger[:, 0]
    # A scene's rival may come from any of its clips, so only targets are candidates.
    unrelated = unrelated & (pairs % PAIRS_PER_SCENE < 3)
    hardest = likeness.masked_fill(~unrelated, -2).argmax(1)
    swap = (batch.stranger & unrelated.any(1, keepdim=True)).repeat_interleave(SAMPLES, 1)[..., None]
    return [torch.where(swap, level[hardest], level) for level in templates]


def _identity_loss(first_view: Tensor, embedding: Tensor, batch: Batch, inside: Tensor) -> Tensor:
    """The target's cells must match its first view better than any cell of the other scenes."""
    logits = 10 * torch.einsum("pd,ncd->pnc", normalize(first_view.mean(1), dim=1), embedding).float()
    crops = torch.arange(len(embedding), device=logits.device)
    searched = crops == batch.searched[:, None]
    rivals = searched | (crops // 3 != batch.searched[:, None] // 3)
    odds = logits.exp()  # cosines are bounded, so this cannot overflow
    chance = (odds * searched[..., None] * inside[:, None]).sum((1, 2)) / (odds * rivals[..., None]).sum((1, 2))
    usable = inside.any(1)
    return -((chance + 1e-9).log() * usable).sum() / usable.sum().clamp(min=1)
