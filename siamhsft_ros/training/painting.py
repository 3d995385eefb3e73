"""Painting training crops: posed sprites, shadows, occluders and camera faults."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from siamhsft_ros.core.boxes import Array

OTHER_PAINT = 110  # the distance in BGR from which a colour is another, and no change of light


def rotation(angle: float) -> Array:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


@dataclass
class Pose:
    linear: Array  # (2, 2)
    bend: Array  # (4, 4, 2) displacements, as shares of the sprite's size
    colour: Array  # (3, 3)
    opacity: float  # under 1 for a target that haze or bare branches merge with the ground

    @classmethod
    def random(cls, overhead: bool, rng: Generator) -> "Pose":
        angle = rng.uniform(-math.pi, math.pi) if overhead or rng.random() < 0.15 else rng.normal(0, 0.1)
        colour = np.eye(3)[rng.permutation(3)] if rng.random() < 0.3 else np.eye(3)
        opacity = rng.uniform(0.6, 0.9) if rng.random() < 0.15 else 1.0
        return cls(rotation(angle), np.zeros((4, 4, 2)), colour * math.exp(rng.normal(-0.05, 0.2)), opacity)

    def changed(self, amount: float, overhead: bool, rng: Generator) -> "Pose":
        """An amount of 1 is what many seconds do to an object's look."""
        stretch = math.exp(rng.normal(0, 0.14 * amount))
        mirror = -1 if rng.random() < 0.3 * amount**2 else 1
        skew = np.array([[stretch * mirror, rng.normal(0, 0.12 * amount)], [0, 1 / stretch]])
        turn = rotation(rng.normal(0, (0.7 if overhead else 0.2) * amount))
        bend = rng.normal(0, (0.03 if overhead else 0.085) * math.sqrt(amount), self.bend.shape)
        light = np.exp(amount * (rng.normal(0, 0.18) + rng.normal(0, 0.04, 3)))
        return Pose(turn @ self.linear @ skew, self.bend + bend, self.colour * light[:, None], self.opacity)


def pose_sprite(sprite: Array, pose: Pose, side: float) -> Array:
    """The BGRA sprite in that pose, cut to its outline, which covers about side x side pixels."""
    size = np.array(sprite.shape[1::-1], dtype=np.float64)
    extent = np.abs(pose.linear) @ size
    canvas = np.ceil(1.4 * extent).astype(int) + 2
    lattice = np.stack(np.meshgrid(*(np.linspace(-0.375, 0.375, 4) * length for length in canvas)), -1)
    coarse = lattice @ np.linalg.inv(pose.linear).T + (0.5 + pose.bend) * size
    # Resizing repeats the outermost points, so extend the lattice by one each way first.
    coarse = np.concatenate([2 * coarse[:1] - coarse[1:2], coarse, 2 * coarse[-1:] - coarse[-2:-1]])
    coarse = np.concatenate([2 * coarse[:, :1] - coarse[:, 1:2], coarse, 2 * coarse[:, -1:] - coarse[:, -2:-1]], 1)
    points = cv2.resize(coarse.astype(np.float32), (int(canvas[0] * 1.5), int(canvas[1] * 1.5)))
    margin_x, margin_y = canvas // 4
    points = points[margin_y : -margin_y or None, margin_x : -margin_x or None]
    posed = cv2.remap(sprite, points[..., 0].copy(), points[..., 1].copy(), cv2.INTER_LINEAR)
    x, y, width, height = cv2.boundingRect((posed[..., 3] > 100).view(np.uint8))
    if min(width, height) >= 2:
        posed = posed[y : y + height, x : x + width]
    scale = side / math.sqrt(posed.shape[0] * posed.shape[1])
    posed = cv2.resize(posed, (max(round(posed.shape[1] * scale), 2), max(round(posed.shape[0] * scale), 2)))
    tint = pose.opacity * np.eye(4)
    tint[:3, :3] = pose.colour
    return cv2.transform(posed, tint)


def recolour(sprite: Array, rng: Generator) -> Array:
    """The same shape in other paint or clothes: all of it, or its upper or lower part."""
    height = len(sprite)
    rows = [np.s_[:], np.s_[:], np.s_[height // 8 : height // 2], np.s_[height // 2 :]][rng.integers(4)]
    colours = sprite[rows, :, :3].astype(np.float32)
    present = np.array(cv2.mean(colours, (sprite[rows, :, 3] > 127).view(np.uint8))[:3])
    paints = rng.uniform(15, 240, (8, 1)) + rng.normal(0, 1, (8, 3)) * rng.choice([6, 55], (8, 1))
    paint = paints[(np.linalg.norm(paints - present, axis=1) > OTHER_PAINT).argmax()]
    recoloured = sprite.copy()
    recoloured[rows, :, :3] = np.clip(paint + rng.uniform(0.5, 1) * (colours - present), 0, 255)
    return recoloured


def cast_shadow(sprite: Array, sun: Array, darkness: float) -> Array:
    """A black sprite, centred on the object's feet. `sun` is where its top falls, in heights."""
    height, width = sprite.shape[:2]
    half = np.abs(sun) * height + [width / 2 + 1, 1]
    linear = np.array([[1, -sun[0]], [0, -sun[1]]])
    matrix = np.column_stack([linear, half - linear @ [width / 2, height]])
    alpha = cv2.warpAffine(sprite[..., 3].copy(), matrix, (int(2 * half[0]), int(2 * half[1])))
    shadow = np.zeros((*alpha.shape, 4), np.uint8)
    shadow[..., 3] = alpha * darkness
    return shadow


def make_occluder(picture: Array, side: float, rng: Generator) -> Array:
    """A ragged patch of scenery, a pole, or something to look through."""
    if rng.random() < 0.2:
        return _make_veil(picture, side, rng)
    width, height = (side * rng.uniform(0.7, 2.4, 2)).astype(int) + 2
    if rng.random() < 0.25:
        width, height = rng.permutation([int(side * rng.uniform(0.1, 0.4)) + 2, int(3 * side) + 2])
    outline = np.zeros((7, 7), np.uint8)
    outline[1:-1, 1:-1] = rng.integers(90, 255, (5, 5))
    alpha = cv2.convertScaleAbs(np.maximum(cv2.resize(outline, (int(width), int(height))), 60) - 60, alpha=6)
    return _scenery_within(alpha, picture, rng)


def _make_veil(picture: Array, side: float, rng: Generator) -> Array:
    """Strokes: tangled like bare branches, or aligned like a fence."""
    size = int(side * rng.uniform(1.5, 3.5)) + 2
    alpha = np.zeros((size, size), np.uint8)
    heading, tangle = rng.uniform(0, math.pi), rng.choice([0.03, 0.5, 1.5])
    for _ in range(rng.integers(10, 45)):
        middle, half = rng.uniform(0.15, 0.85, 2), rotation(rng.normal(heading, tangle))[0] * rng.uniform(0.1, 0.4)
        start, end = (size * np.array([middle - half, middle + half])).astype(int).tolist()
        cv2.line(alpha, start, end, (rng.uniform(130, 255),), 1 + int(rng.random() < 0.25), cv2.LINE_AA)
    return _scenery_within(alpha, picture, rng)


def _scenery_within(alpha: Array, picture: Array, rng: Generator) -> Array:
    centre = rng.uniform(0.2, 0.8, 2) * picture.shape[1::-1]
    return np.dstack([cv2.getRectSubPix(picture, alpha.shape[::-1], centre.tolist()), alpha])


@dataclass(frozen=True)
class Camera:
    """What all views of a scene share: sharpness, noise and colour response."""

    resolution: float
    noise: float  # levels of standard deviation
    colour: Array  # (3, 4)

    @classmethod
    def random(cls, rng: Generator) -> "Camera":
        saturation = 0.0 if rng.random() < 0.07 else rng.uniform(0.6, 1.35)
        contrast = rng.triangular(0.5, 1.0, 1.3)
        if saturation == 0 and rng.random() < 0.4:
            contrast = -contrast  # black-hot thermal
        middle = 128 + rng.normal(0, 12)
        if rng.random() < 0.08:  # dusk or haze
            contrast *= rng.uniform(0.18, 0.5)
            middle = rng.uniform(150, 210) if rng.random() < 0.35 else 140 * abs(contrast)
        mixing = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
        offset = np.full(3, middle - 128 * contrast)
        noise = abs(contrast) * rng.uniform(3, 22) if rng.random() < (0.6 if middle < 70 else 0.14) else 0.0
        resolution = math.exp(rng.uniform(math.log(0.17), 0)) if rng.random() < 0.3 else 1.0
        return cls(resolution, noise, np.column_stack([mixing, offset]))

    def film(self, canvas: Array, change: float, rng: Generator) -> Array:
        size = len(canvas)
        if rng.random() < 0.12:
            kernel = np.zeros((9, 9), np.float32)
            x, y = rng.integers(0, 9, 2).tolist()
            cv2.line(kernel, (x, y), (8 - x, 8 - y), (1,))
            canvas = cv2.filter2D(canvas, -1, kernel / kernel.sum())
        resolution = min(max(self.resolution * math.exp(rng.normal(0, 0.35 * change)), 0.16), 1)
        small = round(size * resolution)
        if small < size:
            canvas = cv2.resize(cv2.GaussianBlur(canvas, (0, 0), 0.35 / resolution), (small, small))
        gain = math.exp(rng.uniform(-1.3, 0.55) if rng.random() < 0.1 else rng.normal(0, 0.12 * change))
        colour = self.colour.mean(0, keepdims=True).repeat(3, 0) if rng.random() < 0.025 else self.colour
        canvas = cv2.transform(canvas, gain * colour)
        if self.noise:
            grain = rng.standard_normal((*canvas.shape[:2], rng.choice([1, 3])), np.float32)
            canvas = np.clip(canvas + self.noise * grain, 0, 255).astype(np.uint8)
        if rng.random() < 0.35:
            encoded = cv2.imencode(".jpg", canvas, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 95))])[1]
            canvas = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
        return cv2.resize(canvas, (size, size))
