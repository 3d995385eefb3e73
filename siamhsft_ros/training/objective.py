"""Runs a network on a batch, and adds up the losses that belong to it."""

import math
from pkgutil import resolve_name

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from siamhsft_ros.core.boxes import intersection_union_hull
from siamhsft_ros.core.crops import cell_centres, decode_boxes
from siamhsft_ros.models.network import Network
from siamhsft_ros.training.distillation import Distillation
from siamhsft_ros.training.outcome import Outcome
from siamhsft_ros.training.pairs import PAIRS_PER_SCENE, Batch

DISTILLATION_WEIGHT = 4.0


class Objective(nn.Module):
    """Gives the loss, and figures to report."""

    origins: Tensor

    def __init__(self, network: Network, distillation: Distillation | None = None) -> None:
        super().__init__()
        self.network, self.distillation = network, distillation
        self._losses = resolve_name(network.architecture.spec.losses)
        origins = cell_centres(math.isqrt(network.candidates))
        self.register_buffer("origins", torch.tensor(origins), persistent=False)

    def forward(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        features, embeddings = self.network.embed(batch.crops)
        templates = [(w @ e[batch.sampled]).flatten(1, 2) for w, e in zip(batch.weights, embeddings, strict=True)]
        searched = [level[batch.searched] for level in embeddings]
        correlated = self.network.correlate(
            [level.permute(0, 2, 3, 1)[batch.searched].permute(0, 3, 1, 2) for level in features],
            searched,
            _with_hardest_strangers(templates, searched[-1], batch),
        )
        prediction = self.network.predict(*correlated)
        boxes = decode_boxes(prediction.box_code, self.origins, torch)
        intersection, union, hull = intersection_union_hull(boxes, batch.truth[:, None], torch)
        iou = intersection / union
        generalised_iou = iou - 1 + union / hull
        outcome = Outcome(batch, self.network.head, prediction, iou, generalised_iou, templates[-1], embeddings[-1])
        losses = self._losses(outcome)
        top_score, top_iou = outcome.best_candidates()
        present = batch.present[:, None]
        figures = {
            "iou": top_iou.sum() / present.sum().clamp(min=1),
            "score_when_absent": (top_score.detach() * ~present).sum() / (~present).sum().clamp(min=1),
        }
        if self.distillation:
            losses["distillation"] = DISTILLATION_WEIGHT * self.distillation(batch.crops, embeddings)
        loss = torch.stack(list(losses.values())).sum()
        return loss, {"loss": loss.detach(), **figures}


def _with_hardest_strangers(templates: list[Tensor], embedding: Tensor, batch: Batch) -> list[Tensor]:
    """Swaps each stranger for the batch's most convincing one: a search meets harder cases than chance.

    They must come from this batch. Given remembered templates, the embedding learns to tell their age.
    """
    pairs = torch.arange(len(embedding), device=embedding.device)
    likeness = (embedding.detach() @ normalize(templates[-1].detach().mean(1), dim=1).T).amax(1)
    unrelated = (batch.families[:, 0] != batch.families[..., None]).all(1) & ~batch.stranger[:, 0]
    # A scene's rival may come from any of its families, so only targets are candidates.
    unrelated = unrelated & (pairs % PAIRS_PER_SCENE < 3)
    hardest = likeness.masked_fill(~unrelated, -2).argmax(1)
    swap = batch.stranger & unrelated.any(1, keepdim=True)
    return [
        torch.where(swap.repeat_interleave(level.shape[1] // swap.shape[1], 1)[..., None], level[hardest], level)
        for level in templates
    ]
