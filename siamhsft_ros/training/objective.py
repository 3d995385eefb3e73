"""Runs a network on a batch, and adds up the losses that belong to it."""

import math
from collections.abc import Sequence
from pkgutil import resolve_name

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from siamhsft_ros.core.boxes import intersection_union_hull
from siamhsft_ros.core.crops import CONTEXT, cell_centres, decode_boxes
from siamhsft_ros.models.network import Network
from siamhsft_ros.training.distillation import Distillation
from siamhsft_ros.training.outcome import Outcome
from siamhsft_ros.training.pairs import NARROW_PAIR, PAIRS_PER_SCENE, Batch

DISTILLATION_WEIGHT = 4.0
NARROW_WEIGHT = 0.3
STRANGER_POOL = 8  # scenes; among many more, some stranger looks more like the target than its own earlier view


class Objective(nn.Module):
    """Gives the loss, and figures to report."""

    origins: Tensor
    narrow_origins: Tensor

    def __init__(self, network: Network, distillation: Distillation | None = None) -> None:
        super().__init__()
        self.network, self.distillation = network, distillation
        self._losses = resolve_name(network.architecture.spec.losses)
        origins = cell_centres(math.isqrt(network.candidates))
        self.register_buffer("origins", torch.tensor(origins), persistent=False)
        if (architecture := network.architecture).narrow_size:
            assert architecture.spec.narrow_losses
            self._narrow_losses = resolve_name(architecture.spec.narrow_losses)
            self._narrow_context = CONTEXT * architecture.narrow_size / architecture.crop_size
            origins = cell_centres(network.backbone.grids(architecture.narrow_size)[-1])
            self.register_buffer("narrow_origins", torch.tensor(origins), persistent=False)

    def forward(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        features, embeddings = self.network.embed(batch.crops)
        templates = [(w @ e[batch.sampled]).flatten(1, 2) for w, e in zip(batch.weights, embeddings, strict=True)]
        searched_features, searched = self._searched(features, embeddings, batch)
        hardest = _with_hardest_strangers(templates, searched[-1], batch)
        correlated = self.network.correlate(searched_features, searched, hardest)
        prediction = self.network.predict(*correlated)
        boxes = decode_boxes(prediction.box_code, self.origins, torch)
        places = self.network.head.get_buffer("places")
        outcome = Outcome(batch, places, prediction, *overlaps(boxes, batch.truth), templates[-1], embeddings[-1])
        losses = self._losses(outcome)
        absent = ~batch.present[:, None]
        score_when_absent = (outcome.best_candidates()[0].detach() * absent).sum() / absent.sum().clamp(min=1)
        figures = {"iou": mean_iou(outcome), "score_when_absent": score_when_absent}
        if batch.narrow_crops is not None:
            narrow = self._narrow_outcome(batch, templates)
            losses["narrow"] = NARROW_WEIGHT * torch.stack(list(self._narrow_losses(narrow).values())).sum()
            figures["narrow_iou"] = mean_iou(narrow)
        if self.distillation:
            losses["distillation"] = DISTILLATION_WEIGHT * self.distillation(batch.crops, embeddings)
        loss = torch.stack(list(losses.values())).sum()
        return loss, {"loss": loss.detach(), **figures}

    @staticmethod
    def _searched(
        features: Sequence[Tensor], embeddings: Sequence[Tensor], batch: Batch
    ) -> tuple[list[Tensor], list[Tensor]]:
        """For each pair, from those of each crop."""
        by_pair = [level.permute(0, 2, 3, 1)[batch.searched].permute(0, 3, 1, 2) for level in features]
        return by_pair, [level[batch.searched] for level in embeddings]

    def _narrow_outcome(self, batch: Batch, templates: list[Tensor]) -> Outcome:
        assert batch.narrow_crops is not None and batch.narrow_truth is not None
        pairs = slice(NARROW_PAIR, None, PAIRS_PER_SCENE)
        features, embeddings = self.network.embed(batch.narrow_crops)
        prediction = self.network.predict(*self.network.correlate(features, embeddings, [t[pairs] for t in templates]))
        boxes = decode_boxes(prediction.box_code, self.narrow_origins, torch, self._narrow_context)
        labels = batch._replace(truth=batch.narrow_truth, present=batch.present[pairs])
        iou = overlaps(boxes, labels.truth)
        return Outcome(labels, self.narrow_origins, prediction, *iou, templates[-1][pairs], embeddings[-1])


def overlaps(boxes: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of each pair's candidates."""
    intersection, union, hull = intersection_union_hull(boxes, truth[:, None], torch)
    iou = intersection / union
    return iou, iou - 1 + union / hull


def mean_iou(outcome: Outcome) -> Tensor:
    return outcome.best_candidates()[1].sum() / outcome.batch.present.sum().clamp(min=1)


def _with_hardest_strangers(templates: list[Tensor], embedding: Tensor, batch: Batch) -> list[Tensor]:
    """Swaps each stranger for its pool's most convincing one: a search meets harder cases than chance.

    They must come from this batch. Given remembered templates, the embedding learns to tell their age.
    """
    pairs = torch.arange(len(embedding), device=embedding.device)
    likeness = (embedding.detach() @ normalize(templates[-1].detach().mean(1), dim=1).T).amax(1)
    unrelated = (batch.families[:, 0] != batch.families[..., None]).all(1) & ~batch.stranger[:, 0]
    # A scene's rival may come from any of its families, so only targets are candidates.
    pools = pairs // (STRANGER_POOL * PAIRS_PER_SCENE)
    unrelated = unrelated & (pairs % PAIRS_PER_SCENE < 3) & (pools == pools[:, None])
    hardest = likeness.masked_fill(~unrelated, -2).argmax(1)
    swap = batch.stranger & unrelated.any(1, keepdim=True)
    return [
        torch.where(swap.repeat_interleave(level.shape[1] // swap.shape[1], 1)[..., None], level[hardest], level)
        for level in templates
    ]
