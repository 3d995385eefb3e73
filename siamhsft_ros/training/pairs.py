"""Batches of pairs. Every crop of a scene is searched once, and lends templates to the others."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from siamhsft_ros.tracking.geometry import Array
from siamhsft_ros.tracking.template import sampling_weights
from siamhsft_ros.training.scenes import Scene, SceneMaker

CLEAR = 0.55  # the share of an object that must show for it to be a template
HIDDEN = 0.3  # below this share it counts as absent

Sighting = tuple[int, Array]  # a crop's index in the batch, and a box in it


class Batch(NamedTuple):
    crops: Tensor  # (crops, S, S, 3)
    searched: Tensor  # (pairs,) index of the crop to search
    sampled: Tensor  # (pairs, VIEWS) indices of the crops that give the template
    weights: list[Tensor]  # per level, (pairs, VIEWS, SAMPLES, cells)
    truth: Tensor  # (pairs, 4), centred, in crop coordinates
    present: Tensor  # (pairs,)

    def to(self, device: torch.device) -> "Batch":
        moved = ([t.to(device) for t in part] if isinstance(part, list) else part.to(device) for part in self)
        return Batch(*moved)  # type: ignore[arg-type]


def _jitter(sighting: Sighting, amount: float, rng: Generator) -> Sighting:
    index, box = sighting
    shift, stretch = rng.normal(0, amount, (2, 2))
    return index, np.concatenate([box[:2] + 0.7 * shift * box[2:], box[2:] * np.exp(stretch)])


class Batches(Dataset[Batch]):
    """Batch n depends only on the seed and n, so a resumed run sees what an unbroken one would."""

    def __init__(self, maker: SceneMaker, scenes: int, level_grids: list[int], seed: tuple[int, ...]) -> None:
        self._maker, self._scenes, self._level_grids, self._seed = maker, scenes, level_grids, seed

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([*self._seed, step])
        scenes = [self._usable_scene(rng) for _ in range(self._scenes)]
        searched, templates, truths = [], [], []
        for number in range(len(scenes)):
            for subject, view in ((0, 0), (0, 1), (0, 2), (1, int(rng.integers(3)))):
                template, truth = self._pair(scenes, number, subject, view, rng)
                searched.append(3 * number + view)
                templates.append(template)
                truths.append(truth)
        weights = {
            grid: torch.from_numpy(np.array([[sampling_weights(box, grid) for _, box in t] for t in templates]))
            for grid in set(self._level_grids)
        }
        return Batch(
            crops=torch.from_numpy(np.concatenate([scene.crops for scene in scenes])),
            searched=torch.tensor(searched),
            sampled=torch.tensor([[index for index, _ in template] for template in templates]),
            weights=[weights[grid] for grid in self._level_grids],
            truth=torch.tensor(np.array([np.ones(4) if t is None else t for t in truths]), dtype=torch.float32),
            present=torch.tensor([truth is not None for truth in truths]),
        )

    def _usable_scene(self, rng: Generator) -> Scene:
        while True:
            scene = self._maker.make(rng)
            if (scene.visibility[0] > CLEAR).any():
                return scene

    @staticmethod
    def _pair(
        scenes: list[Scene], number: int, subject: int, view: int, rng: Generator
    ) -> tuple[list[Sighting], Array | None]:
        def sightings(number: int, subject: int, but: int = -1) -> list[Sighting]:
            clear = np.flatnonzero(scenes[number].visibility[subject] > CLEAR)
            return [(3 * number + int(v), scenes[number].boxes[subject, v]) for v in clear if v != but]

        scene, seen = scenes[number], sightings(number, subject, but=view)
        truth = scene.boxes[subject, view] if scene.visibility[subject, view] > HIDDEN else None
        if not seen or (subject == 1 and rng.random() < 0.25):
            seen, truth = sightings((number + 1) % len(scenes), 0), None  # a stranger
        first, recent = seen[0], seen[-1]
        chance = rng.random()
        if chance < 0.15:
            recent = first
        elif chance < 0.2 and (rivals := sightings(number, 1 - subject, but=view)):
            recent = rivals[-1]  # the tracker slipped: the first view must win
        return [_jitter(first, 0.04, rng), _jitter(recent, 0.1, rng)], truth
