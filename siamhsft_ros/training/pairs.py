"""Batches of pairs. Every crop of a scene is searched once, and lends templates to the others."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from siamhsft_ros.core.boxes import Array, Centred
from siamhsft_ros.core.layouts import BoxLayout, join_axes
from siamhsft_ros.training.scenes import MOST_OBJECTS, Scene, SceneMaker

PAIRS_PER_SCENE = 5
NARROW_PAIR = 1  # of a scene's pairs
CLEAR = 0.55  # the share of an object that must show for it to be a template
HIDDEN = 0.3  # below this share it counts as absent

Sighting = tuple[int, Centred]  # a crop's index in the batch, and a box in it


class Batch(NamedTuple):
    crops: Tensor  # (crops, S, S, 3)
    searched: Tensor  # (pairs,) index of the crop to search
    sampled: Tensor  # (pairs, views) indices of the crops that give the template
    axis_weights: list[Tensor]  # per level, (pairs, views, 2, lattice, grid): far less to send than their product
    truth: Tensor  # (pairs, 4), centred, in crop coordinates
    present: Tensor  # (pairs,)
    stranger: Tensor  # (pairs, views): the view comes from another scene
    families: Tensor  # (pairs, MOST_OBJECTS): those of the searched scene's objects, the target's first
    narrow_crops: Tensor | None = None  # (scenes, N, N, 3): the NARROW_PAIR of each scene, cut near its target
    narrow_truth: Tensor | None = None  # (scenes, 4), in those crops' coordinates

    @property
    def weights(self) -> list[Tensor]:
        """Per level, (pairs, views, samples, cells)."""
        return [join_axes(level) for level in self.axis_weights]

    def to(self, device: torch.device) -> "Batch":
        parts = (part for part in self if part is not None)
        moved = ([t.to(device) for t in part] if isinstance(part, list) else part.to(device) for part in parts)
        return Batch(*moved)  # type: ignore[arg-type]


def _jitter(sighting: Sighting, amount: float, rng: Generator) -> Sighting:
    index, box = sighting
    shift, stretch = rng.normal(0, amount, 2), rng.normal(0, min(amount, 0.3), 2)
    return index, Centred(np.concatenate([box[:2] + (0.7 + amount) * shift * box[2:], box[2:] * np.exp(stretch)]))


def _drifted(sighting: Sighting, scene: Scene, rng: Generator) -> Sighting:
    """A box that has shrunk onto a part of the target, or swollen over what is beside it: the rival, if it shows."""
    index, box = sighting
    size = box[2:] * np.exp(scene.drift + rng.normal(0, 0.22) * np.array([1, -1]))
    slack, shift = np.abs(size - box[2:]), rng.uniform(-0.6, 0.6, 2)
    if scene.drift > 0 and scene.visibility[1, index % 3] > HIDDEN and rng.random() < 0.7:
        shift = np.clip((scene.boxes[1, index % 3, :2] - box[:2]) / box[2:], -0.5, 0.5)
    return index, Centred(np.concatenate([box[:2] + shift * slack, size]))


def _sightings(scenes: list[Scene], number: int, subject: int, but: int = -1) -> list[Sighting]:
    clear = np.flatnonzero(scenes[number].visibility[subject] > CLEAR)
    return [(3 * number + int(view), scenes[number].boxes[subject, view]) for view in clear if view != but]


def _stranger(scenes: list[Scene], number: int, rng: Generator) -> list[Sighting]:
    """Another scene's target. Where each may be this scene's own, the scenery beside one stands in."""
    families = {subject.family for subject in scenes[number].cast}
    others = [(number + step) % len(scenes) for step in range(1, len(scenes))]
    for other in others:
        if scenes[other].cast[0].family not in families:
            return _sightings(scenes, other, 0)
    index, box = _sightings(scenes, others[0], 0)[0]
    axis, beside = box[2:].argmin(), box.copy()
    beside[axis] += np.copysign(rng.uniform(1.1, 1.5) * box[2 + axis], 0.5 - box[axis])
    return [(index, beside)]


def _with_narrow_crops(batch: Batch, size: int, rng: Generator) -> Batch:
    whole, crops, truths = batch.crops.shape[1], [], []
    for pair in range(NARROW_PAIR, len(batch.searched), PAIRS_PER_SCENE):
        box = whole * batch.truth[pair].numpy()
        expected = box[:2] if batch.present[pair] else np.full(2, whole / 2)
        error = rng.normal(0, whole * (0.035 if rng.random() < 0.7 else 0.09), 2)
        left, top = np.clip(np.rint(expected + error - size / 2), 0, whole - size).astype(int)
        crops.append(batch.crops[batch.searched[pair], top : top + size, left : left + size])
        truths.append((box - [left, top, 0, 0]) / size)
    return batch._replace(narrow_crops=torch.stack(crops), narrow_truth=torch.tensor(np.array(truths)).float())


class Batches(Dataset[Batch]):
    """Batch n depends only on the seed and n, so a resumed run sees what an unbroken one would."""

    def __init__(
        self,
        maker: SceneMaker,
        scenes: int,
        layout: BoxLayout,
        level_grids: list[int],
        seed: tuple[int, ...],
        narrow_size: int = 0,
    ) -> None:
        self._maker, self._scenes, self._layout, self._seed = maker, scenes, layout, seed
        self._narrow_size = narrow_size
        self._shapes = [(level.lattice, grid) for level, grid in zip(layout.levels, level_grids, strict=True)]

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([*self._seed, step])
        scenes = [self._usable_scene(rng) for _ in range(self._scenes)]
        searched, templates, truths = [], [], []
        for number in range(len(scenes)):
            for subject, view in ((0, 0), (0, 1), (0, 2), (1, rng.integers(3)), (None, rng.integers(3))):
                template, truth = self._pair(scenes, number, subject, int(view), rng)
                searched.append(3 * number + int(view))
                templates.append(template)
                truths.append(truth)
        sampled = torch.tensor([[index for index, _ in template] for template in templates])
        families = [np.resize([subject.family for subject in scene.cast], MOST_OBJECTS) for scene in scenes]
        batch = Batch(
            crops=torch.from_numpy(np.concatenate([scene.crops for scene in scenes])),
            searched=torch.tensor(searched),
            sampled=sampled,
            axis_weights=self._axis_weights([[box for _, box in template] for template in templates]),
            truth=torch.tensor(np.array([np.ones(4) if t is None else t for t in truths]), dtype=torch.float32),
            present=torch.tensor([truth is not None for truth in truths]),
            stranger=sampled // 3 != torch.tensor(searched)[:, None] // 3,
            families=torch.from_numpy(np.repeat(families, PAIRS_PER_SCENE, 0)),
        )
        return _with_narrow_crops(batch, self._narrow_size, rng) if self._narrow_size else batch

    def _axis_weights(self, templates: list[list[Centred]]) -> list[Tensor]:
        weights = {
            shape: np.array([[self._layout.axis_weights(box, *shape) for box in views] for views in templates])
            for shape in set(self._shapes)
        }
        return [torch.from_numpy(weights[shape]) for shape in self._shapes]

    def _usable_scene(self, rng: Generator) -> Scene:
        while True:
            scene = self._maker.make(rng)
            if (scene.visibility[0] > CLEAR).any():
                return scene

    def _pair(
        self, scenes: list[Scene], number: int, subject: int | None, view: int, rng: Generator
    ) -> tuple[list[Sighting], Array | None]:
        """A template of the target (0), the rival (1) or a stranger (None), and its box in the view."""
        scene = scenes[number]
        own = [] if subject is None else _sightings(scenes, number, subject, but=view)
        seen = own or _stranger(scenes, number, rng)
        truth = scene.boxes[subject, view] if own and scene.visibility[subject, view] > HIDDEN else None
        if self._layout.views == 1:
            return [_jitter(seen[rng.integers(len(seen))], 0.04, rng)], truth
        first, recent = seen[0], seen[-1]
        # A tracker that slipped learns a wrong recent view. The first must overrule it, or the slip sticks.
        chance = rng.random()
        if subject is None or not own:
            if chance < 0.33 and (present := _sightings(scenes, number, 0, but=view)):
                recent = _jitter(present[-1], 0.5 * (chance < 0.13), rng)
        elif scene.drift and subject == 0 and recent[0] % 3 and first[0] % 3 == 0:
            # The crop and the recent view agree on the wrong box, as they do in a real drift.
            recent = _drifted(recent, scene, rng)
        elif chance < 0.17:
            recent = first
        elif chance < 0.27:
            recent = (_sightings(scenes, number, 1 - subject, but=view) or seen)[-1]
        elif chance < 0.42:
            recent = _jitter(recent, 0.3 if chance < 0.34 else 0.7, rng)
        return [_jitter(first, 0.04, rng), _jitter(recent, 0.1, rng)], truth
