"""Invented targets with limbs that swing. Cut-outs are mostly compact and stiff; birds, riders and drones are not."""

import cmath
import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from siamhsft_ros.core.boxes import Array

CANVAS = 192
MIDDLE = complex(CANVAS, CANVAS) / 2


@dataclass(frozen=True)
class Limb:
    """Two segments, from a place on the body. Points are complex, in pixels from the body's centre."""

    root: complex
    segments: tuple[complex, complex]
    width: float
    colours: tuple[int, int]  # which of the creature's

    @classmethod
    def random(cls, body: complex, rng: Generator) -> "Limb":
        upper = cmath.rect(rng.uniform(8, 26), rng.uniform(0.3, math.pi - 0.3))
        lower = upper * cmath.rect(rng.uniform(0.5, 1.2), rng.normal(0, 0.6))
        colours = int(rng.random() < 0.4), int(rng.integers(3))
        return cls(complex(rng.uniform(-0.7, 0.7) * body.real), (upper, lower), rng.uniform(2.5, 12), colours)

    def mirrored(self) -> "Limb":
        upper, lower = self.segments
        return Limb(self.root, (upper.conjugate(), lower.conjugate()), self.width, self.colours)


@dataclass(frozen=True)
class Creature:
    body: complex  # half its length and half its width
    limbs: list[Limb]
    colours: Array  # (3, 3)
    shading: Array  # (CANVAS, CANVAS, 3), around 128
    agility: float  # radians by which limbs swing

    @classmethod
    def random(cls, picture: Array, rng: Generator) -> "Creature":
        """Its markings come from that picture."""
        body = complex(rng.uniform(8, 24), rng.uniform(3, 9))
        limbs = [Limb.random(body, rng) for _ in range(rng.choice([1, 1, 2, 2, 3]))]
        colours = rng.choice([rng.uniform(15, 70), rng.uniform(70, 190), rng.uniform(190, 250)], (3, 1))
        colours = colours + rng.normal(0, rng.choice([5, 45]), (3, 3))
        patch = cv2.getRectSubPix(picture, (CANVAS, CANVAS), (rng.uniform(0.3, 0.7, 2) * picture.shape[1::-1]).tolist())
        strength = rng.uniform(0.2, 1)
        shading = cv2.addWeighted(patch, strength, cv2.blur(patch, (31, 31)), -strength, 128)
        return cls(body, limbs + [limb.mirrored() for limb in limbs], colours, shading, rng.uniform(0.15, 0.7))

    def sprite(self, rng: Generator) -> Array:
        """BGRA, cut to its outline, in a new pose."""
        paints = [(*colour, 255) for colour in np.clip(self.colours * rng.normal(1, 0.06, (3, 1)), 0, 255).tolist()]
        canvas = np.full((CANVAS, CANVAS, 4), (*paints[0][:3], 0), np.uint8)
        for limb in self.limbs:
            joint, swing, width = MIDDLE + limb.root, 1 + 0j, limb.width
            for segment, colour, taper in zip(limb.segments, limb.colours, (0.8, 0.25), strict=True):
                # The real part foreshortens it.
                swing *= cmath.exp(self.agility * complex(min(rng.normal(-0.1, 0.4), 0.2), rng.normal(0, 0.8)))
                _paint_segment(canvas, joint, swing * segment, (width, taper * width), paints[colour])
                joint, width = joint + swing * segment, taper * width
        axes = round(self.body.real), round(self.body.imag)
        cv2.ellipse(canvas, (CANVAS // 2, CANVAS // 2), axes, 0, 0, 360, paints[0], cv2.FILLED, cv2.LINE_AA)
        canvas[..., :3] = cv2.addWeighted(cv2.cvtColor(canvas, cv2.COLOR_BGRA2BGR), 1, self.shading, 1, -128)
        x, y, width, height = cv2.boundingRect(canvas[..., 3].copy())
        return cv2.GaussianBlur(canvas, (3, 3), 0)[y : y + height, x : x + width]


def _paint_segment(canvas: Array, start: complex, segment: complex, widths: tuple[float, float], paint: tuple) -> None:
    across, end = 0.5j * segment / abs(segment), start + segment
    corners = [
        start + widths[0] * across,
        end + widths[1] * across,
        end - widths[1] * across,
        start - widths[0] * across,
    ]
    cv2.fillConvexPoly(canvas, np.rint([[p.real, p.imag] for p in corners]).astype(np.int32), paint, cv2.LINE_AA)
