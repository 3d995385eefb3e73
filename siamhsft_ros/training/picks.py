"""What the picker learns from: clicks and rough boxes, in crops that show their object at any size."""

import math

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from siamhsft_ros.core.boxes import Array, Centred, intersection_union_hull, side_of
from siamhsft_ros.core.crops import CONTEXT, decode_boxes
from siamhsft_ros.core.layouts import CLICK_SIDE
from siamhsft_ros.training.library import Subject
from siamhsft_ros.training.objective import Objective, mean_iou, overlaps
from siamhsft_ros.training.outcome import Outcome
from siamhsft_ros.training.pairs import CLEAR, Batch, Batches
from siamhsft_ros.training.scenes import Scene, SceneMaker

# An object's side, over the one that its crop was cut for.
FITTING = (0.55, 1.7)  # beyond these a click must find nothing, so that its score can choose the size
BOXED = (0.45, 1.3)  # what a box from loose to tight gives
LARGEST_WHOLE = 12  # times a part's area; a larger object is merely behind it


class PickScenes(SceneMaker):
    def _framing(self, drift: float, rng: Generator) -> tuple[Array, float]:
        least, most = [FITTING, (FITTING[1], 6.0), (0.15, FITTING[0])][rng.choice(3, p=[0.66, 0.2, 0.14])]
        scale = math.exp(rng.uniform(math.log(least), math.log(most)))
        return 0.5 + rng.normal(0, 0.12 * scale / CONTEXT, 2), scale

    def _absent_view(self, rng: Generator) -> int:
        return -1

    def _draw_filmed(self, rng: Generator) -> Subject:
        """A click on a tie or a rucksack means the person."""
        while True:
            subject = super()._draw_filmed(rng)
            boxes = subject.clip.boxes[:, subject.frames[0]]
            areas, shared = boxes[:, 2:].prod(1), intersection_union_hull(boxes, boxes[subject.index])[0]
            own = areas[subject.index]
            if not ((shared > 0.85 * own) & (areas > 2 * own) & (areas < LARGEST_WHOLE * own)).any():
                return subject


def _click(box: Centred, rng: Generator) -> Centred:
    point = box[:2] + np.clip(rng.normal(0, 0.14, 2), -0.45, 0.45) * box[2:]
    return Centred(np.array([*np.clip(point, 0.25, 0.75), CLICK_SIDE, CLICK_SIDE]))


def _rough_box(box: Centred, rng: Generator) -> Centred:
    size = box[2:] * (rng.uniform(1.1, 2.0, 2) if rng.random() < 0.65 else np.exp(rng.normal(0, 0.06, 2)))
    return Centred(np.concatenate([box[:2] + rng.uniform(-0.5, 0.5, 2) * np.abs(size - box[2:]), size]))


class PickBatches(Batches):
    """Each crop gets a click, and each scene two boxes."""

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([*self._seed, step])
        scenes = [self._usable_scene(rng) for _ in range(self._scenes)]
        boxes, shown = (np.concatenate(parts) for parts in zip(*map(_target, scenes), strict=True))
        scales = CONTEXT * np.array([side_of(box) for box in boxes])
        boxable = np.flatnonzero(shown & (scales > BOXED[0]) & (scales < BOXED[1]))
        boxed = np.resize(rng.permutation(boxable if len(boxable) else np.flatnonzero(shown)), 2 * len(scenes))
        picks = [_click(box, rng) for box in boxes] + [_rough_box(boxes[crop], rng) for crop in boxed]
        fitting = shown & (scales > FITTING[0]) & (scales < FITTING[1])
        searched = torch.tensor([*range(len(boxes)), *boxed])
        return Batch(
            crops=torch.from_numpy(np.concatenate([scene.crops for scene in scenes])),
            searched=searched,
            sampled=searched[:, None],
            axis_weights=self._axis_weights([[pick] for pick in picks]),
            truth=torch.tensor(boxes, dtype=torch.float32)[searched],
            present=torch.tensor([*fitting.tolist(), *[True] * len(boxed)]),
            stranger=torch.zeros(len(picks), 1, dtype=torch.bool),
            families=torch.zeros(len(picks), 1),
        )


def _target(scene: Scene) -> tuple[Array, Array]:
    return scene.boxes[0], scene.visibility[0] > CLEAR


class PickObjective(Objective):
    def forward(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        features, embeddings = self.network.embed(batch.crops)
        marks = [weights[:, 0] for weights in batch.weights]
        prediction = self.network.predict(*self.network.correlate(*self._searched(features, embeddings, batch), marks))
        boxes = decode_boxes(prediction.box_code, self.origins, torch)
        outcome = Outcome(batch, self.origins, prediction, *overlaps(boxes, batch.truth), marks[-1], embeddings[-1])
        loss = torch.stack(list(self._losses(outcome).values())).sum()
        return loss, {"loss": loss.detach(), "iou": mean_iou(outcome)}
