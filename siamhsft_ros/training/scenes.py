"""Training scenes: three crops of a target and a rival, the first long before the other two."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from siamhsft_ros.core.boxes import Array, Centred, iou
from siamhsft_ros.core.crops import CONTEXT, PADDING, crop, frame_to_crop, paint_out, window_around
from siamhsft_ros.core.frame import ASSUMED_FPS
from siamhsft_ros.simulation.sprites import paste
from siamhsft_ros.training.creatures import Creature
from siamhsft_ros.training.graphics import Graphics
from siamhsft_ros.training.library import Library, Subject
from siamhsft_ros.training.painting import Camera, Pose, cast_shadow, make_occluder, pose_sprite, recolour, rotation

CHANGE = (1.0, 0.25, 0.25)  # how far each view strays from the scene's base look
FAR_FRAMES, NEAR_FRAMES = 70, 7  # at most, from the second view to the first and to the third
SUDDEN_TURN_SHARE = 0.3  # of objects with views but no video, whose last two crops show different views
DRIFTED_SHARE, DRIFT = 0.35, 0.36  # of scenes, and the deviation of their drift
MOST_OBJECTS = 5
INVENTED_SHARE = 0.17  # of pasted scenes, in which target and rival are creatures
NEAREST_PASSER_BY = 2.0  # times the target's side
OUT_OF_REACH = 0.08  # this far beyond what the network reaches, in crop sides, an object counts as absent
SCENERY = 255  # the owner of pixels that belong to no labelled object


@dataclass
class Scene:
    crops: Array  # (3, S, S, 3)
    boxes: Array  # (2, 3, 4) of target and rival, centred, in crop coordinates
    visibility: Array  # (2, 3): the share of each that shows
    cast: list[Subject]  # the target first
    drift: float  # the log of how much too large a tracker has taken the target in the last two crops, or 0


def _choose_frames(subject: Subject, rng: Generator) -> list[int]:
    last = len(subject.frames) - 1
    now = int(rng.integers(last + 1))
    if not subject.clip.fps:
        next_view = min(now + 1, last) if rng.random() < SUDDEN_TURN_SHARE else now
        return subject.frames[[int(rng.integers(last + 1)), now, next_view]].tolist()
    far, near = (math.ceil(frames * subject.clip.fps / ASSUMED_FPS) for frames in (FAR_FRAMES, NEAR_FRAMES))
    first = rng.integers(max(now - far, 0), min(now + far, last) + 1)
    steps = [first, now, np.clip(now + rng.integers(-near, near + 1), 0, last)]
    return subject.frames[np.array(steps)].tolist()


class SceneMaker:
    def __init__(self, library: Library, size: int, reach: float) -> None:
        self._library = library
        self._reach = reach
        self._size = size
        self._side = size / CONTEXT

    def make(self, rng: Generator) -> Scene:
        filmed, pasted = self._library.weight("filmed"), self._library.weight("pasted") * self._library.can_paste
        scene = self._filmed(rng) if rng.random() * (filmed + pasted) < filmed else self._pasted(rng)
        if rng.random() < 0.13:
            self._burn_graphics(scene, rng)
        camera = Camera.random(rng)
        for view, change in enumerate(CHANGE):
            scene.crops[view] = camera.film(scene.crops[view], change, rng)
        scene.visibility[~(np.abs(scene.boxes[..., :2] - 0.5) < self._reach + OUT_OF_REACH).all(-1)] = 0
        return scene

    def _framing(self, drift: float, rng: Generator) -> tuple[Array, float]:
        """Where the target is in a crop and how much larger than expected, as a tracker errs."""
        offset = rng.normal(0, 0.06, 2) if rng.random() < 0.55 else rng.uniform(-self._reach, self._reach - 0.02, 2)
        spread = 0.08 if drift else 0.15 if rng.random() < 0.8 else 0.35
        return 0.5 + offset, math.exp(rng.normal(-drift, spread))

    def _absent_view(self, rng: Generator) -> int:
        return int(rng.integers(3)) if rng.random() < 0.42 else -1

    def _draw_filmed(self, rng: Generator) -> Subject:
        return self._library.draw("filmed", rng)

    def _burn_graphics(self, scene: Scene, rng: Generator) -> None:
        """A gimbal holds the target under its crosshair, most of all when it is picked."""
        graphics = Graphics.random(self._side, rng)
        for view, share_on_target in enumerate((0.8, 0.35, 0.5)):
            centre = np.nan_to_num(scene.boxes[0, view, :2], nan=0.5)
            if scene.visibility[0, view] and rng.random() < share_on_target:
                centre = centre + rng.normal(0, 0.025, 2)
            else:
                centre = 0.5 + rng.normal(0, 0.07 if rng.random() < 0.6 else 0.2, 2)
            graphics.burn(scene.crops[view], centre * self._size)

    def _blank(self, cast: list[Subject], rng: Generator) -> Scene:
        crops = np.empty((3, self._size, self._size, 3), np.uint8)
        drift = rng.normal(0, DRIFT) if rng.random() < DRIFTED_SHARE else 0.0
        return Scene(crops, np.full((2, 3, 4), np.nan), np.zeros((2, 3)), cast, drift)

    def _filmed(self, rng: Generator) -> Scene:
        """Objects where they were photographed."""
        subject = self._draw_filmed(rng)
        scene = self._blank([subject], rng)
        clip, frames, absent = subject.clip, _choose_frames(subject, rng), self._absent_view(rng)
        objects = [subject.index, *self._nearest_rival(subject, frames[1])]
        mirrored = rng.random() < 0.5
        for view, frame in enumerate(frames):
            boxes = Centred(clip.boxes[objects, frame])
            centre, scale = self._framing(scene.drift if view else 0.0, rng)
            painted_out = view == absent and rng.random() < 0.5
            if view == absent and not painted_out:
                centre = 0.5 + rotation(rng.uniform(0, 2 * math.pi)) @ [rng.uniform(0.85, 1.2), 0]
            window = window_around(boxes[0])
            window[2:] *= np.exp(rng.normal(0, 0.1 * CHANGE[view], 2)) / scale
            window[:2] -= (centre - 0.5) * window[2:]
            canvas = crop(self._library.picture(clip, frame), window, self._size)
            boxes = frame_to_crop(boxes, window)
            if mirrored != (view == 0 and rng.random() < 0.3):
                canvas, boxes[:, 0] = cv2.flip(canvas, 1), 1 - boxes[:, 0]
            if painted_out:  # its surroundings stay, and must not pass for it
                paint_out(canvas, boxes[0] * [1, 1, 1.15, 1.15])
                boxes[iou(boxes, boxes[0]) > 0.15] = np.nan
            owners = np.zeros(canvas.shape[:2], np.uint8)
            if self._library.can_paste:
                if rng.random() < 0.35:
                    self._add_passer_by(canvas, owners, subject, centre, scale, rng)
                self._maybe_occlude(canvas, owners, self._backdrop(rng), centre * self._size, rng)
            scene.crops[view], scene.boxes[: len(objects), view] = canvas, boxes
            for index, box in enumerate(boxes * self._size):
                if np.isfinite(box).all():
                    x0, y0, x1, y1 = np.maximum([*(box[:2] - box[2:] / 2), *(box[:2] + box[2:] / 2)], 0).astype(int)
                    scene.visibility[index, view] = np.count_nonzero(owners[y0:y1, x0:x1] == 0) / (box[2] * box[3])
        return scene

    def _add_passer_by(
        self, canvas: Array, owners: Array, target: Subject, centre: Array, scale: float, rng: Generator
    ) -> None:
        """One of the target's kind, anywhere, or else crossing in front of it and so larger."""
        other, place = self._library.draw_look_alike(target, rng), rng.uniform(0.1, 0.9, 2)
        if rng.random() < 0.35:
            place, scale = centre + rng.normal(0, [0.13, 0.06]), scale * rng.uniform(1, NEAREST_PASSER_BY)
        sprite = self._library.sprite(other, int(rng.choice(other.frames)))
        sprite = pose_sprite(sprite, Pose.random(other.overhead, rng), self._side * scale)
        paste(canvas, sprite, place * self._size, owners, SCENERY)

    @staticmethod
    def _nearest_rival(subject: Subject, frame: int) -> list[int]:
        boxes = Centred(subject.clip.boxes[:, frame])
        target = boxes[subject.index]
        similar = np.abs(np.log(boxes[:, 2:].prod(1) / target[2:].prod())) < 0.9
        rivals = np.flatnonzero(similar & (iou(boxes, target) < 0.3))
        return rivals[np.argsort(np.linalg.norm(boxes[rivals, :2] - target[:2], axis=1))][:1].tolist()

    def _pasted(self, rng: Generator) -> Scene:
        """Cut-outs that move, turn and bend over a backdrop, among others of their kind."""
        library = self._library
        target = library.draw("pasted", rng)
        others = [
            library.draw_look_alike(target, rng) if rng.random() < 0.8 else library.draw("pasted", rng)
            for _ in range(rng.choice(MOST_OBJECTS, p=[0.2, 0.3, 0.25, 0.15, 0.1]))
        ]
        scene = self._blank([target, *others], rng)
        cast = [(s, _choose_frames(s, rng), Pose.random(s.overhead, rng)) for s in scene.cast]
        sprites = [[library.sprite(subject, frame) for frame in frames] for subject, frames, _ in cast]
        if rng.random() < INVENTED_SHARE:
            for index in range(min(len(cast), 2)):
                creature = Creature.random(self._backdrop(rng), rng)
                cast[index] = (*cast[index][:2], Pose.random(True, rng))
                sprites[index] = [creature.sprite(rng) for _ in CHANGE]
        if others and rng.random() < 0.3:  # a rival that only its colours tell from the target
            paint = rng.integers(2**32)
            cast[1], sprites[1] = cast[0], [recolour(sprite, np.random.default_rng(paint)) for sprite in sprites[0]]
        sizes = np.exp(rng.normal(0, 0.13, len(cast)))
        places, depth_order, absent = self._places(len(cast), rng), rng.permutation(len(cast)), self._absent_view(rng)
        backdrop, spot = self._backdrop(rng), rng.uniform(0.15, 0.85, 2)
        ground = rotation(rng.normal(0, 0.3)) * math.exp(rng.uniform(math.log(0.2), math.log(1.6)))
        sun = rng.uniform([-1, 0.15], [1, 0.6]) * [1, rng.choice([-1, 1])] if rng.random() < 0.3 else None
        darkness = rng.uniform(0.25, 0.7)
        for view in (2, 1, 0):
            if view == 0:
                places = self._places(len(cast), rng) if rng.random() < 0.7 else places
                spot = rng.uniform(0.15, 0.85, 2) if rng.random() < 0.7 else spot
                backdrop = self._backdrop(rng) if rng.random() < 0.2 else backdrop
            centre, scale = self._framing(scene.drift if view else 0.0, rng)
            centre = centre * self._size
            linear = ground @ rotation(rng.normal(0, 0.15 * CHANGE[view])) / scale
            anchor = spot * backdrop.shape[1::-1] - linear @ (centre + rng.normal(0, 0.5 * self._side, 2))
            canvas = cv2.warpAffine(
                backdrop,
                np.column_stack([linear, anchor]),
                (self._size, self._size),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REFLECT,
            )
            owners = np.full(canvas.shape[:2], SCENERY, np.uint8)
            areas = np.full(2, np.inf)
            for index in depth_order:
                if index == 0 and view == absent:
                    continue
                subject, _, pose = cast[index]
                pose = pose.changed(CHANGE[view], subject.overhead, rng)
                sprite = pose_sprite(sprites[index][view], pose, self._side * scale * sizes[index])
                place = centre + (places[index] + rng.normal(0, 0.2, 2)) * self._side * scale * (index > 0)
                if sun is not None and not subject.overhead:
                    paste(canvas, cast_shadow(sprite, sun, darkness), place + [0, len(sprite) / 2])
                box = paste(canvas, sprite, place, owners, index)
                if index < 2:
                    scene.boxes[index, view] = box / self._size
                    areas[index] = max(np.count_nonzero(sprite[..., 3] > 127), 1)
            if not target.overhead and rng.random() < 0.15:
                self._add_passer_by(canvas, owners, target, centre / self._size, scale, rng)
            self._maybe_occlude(canvas, owners, backdrop, centre, rng)
            self._maybe_end_frame(canvas, owners, rng)
            scene.crops[view] = canvas
            scene.visibility[:, view] = [np.count_nonzero(owners == index) for index in range(2)] / areas
        return scene

    @staticmethod
    def _places(count: int, rng: Generator) -> Array:
        """Positions relative to the target, in target sizes; many are shoulder to shoulder."""
        angles = rng.uniform(0, 2 * math.pi, count)
        return np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.5, 1.9, (count, 1))

    def _backdrop(self, rng: Generator) -> Array:
        subject = self._library.draw("backdrop", rng)
        return self._library.picture(subject.clip, int(rng.choice(subject.frames)))

    def _maybe_occlude(self, canvas: Array, owners: Array, scenery: Array, centre: Array, rng: Generator) -> None:
        if rng.random() < 0.17:
            place = centre + rng.normal(0, 0.5 * self._side, 2)
            paste(canvas, make_occluder(scenery, self._side, rng), place, owners, SCENERY)

    def _maybe_end_frame(self, canvas: Array, owners: Array, rng: Generator) -> None:
        if rng.random() < 0.15:
            turns, depth = int(rng.integers(4)), int(rng.uniform(0.05, 0.42) * self._size)
            np.rot90(canvas, turns)[:depth] = PADDING
            np.rot90(owners, turns)[:depth] = SCENERY
