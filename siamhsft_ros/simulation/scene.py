"""A generated aerial scene for the demo and the tests: cars on a ring road that passes under trees."""

import math

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array, Box
from siamhsft_ros.simulation.sprites import paste

WORLD = np.array([3000, 2000])
ROAD_RADII = np.array([720, 500])
LAP_SECONDS = 40.0
WOOD_ANGLE, WOOD_RADIUS = 1.25, 85  # where the trees stand on the road
LANE = 24  # from the middle of the road
CAR_SIZE = np.array([64, 30])
# Colour, angle on the road at the start, and direction. The first is the target.
CARS = [
    ((40, 40, 205), 0.0, 1),
    ((225, 225, 225), 0.45, 1),
    ((170, 100, 30), 1.0, -1),
    ((40, 190, 220), 2.9, -1),
    ((60, 60, 60), 4.0, -1),
    ((150, 150, 140), -0.5, 1),
    ((40, 40, 205), 2 * WOOD_ANGLE, -1),  # the target's twin, which meets it under the trees
]


def _on_road(angle: float, lane: float = 0) -> Array:
    return WORLD / 2 + (ROAD_RADII + lane) * [math.cos(angle), math.sin(angle)]


WOOD_CENTRE = _on_road(WOOD_ANGLE)


def _angle_of(car: int, seconds: float) -> float:
    _, start, direction = CARS[car]
    return start + direction * 2 * math.pi * seconds / LAP_SECONDS


def _point(position: Array) -> tuple[int, int]:
    return round(position[0]), round(position[1])


def _paint_tree(canvas: Array, centre: Array, radius: float, rng: np.random.Generator) -> None:
    cv2.circle(canvas, _point(centre + radius / 4), round(radius), (30, 52, 36, 255), cv2.FILLED)
    for _ in range(45):
        offset = rng.normal(0, radius / 3, 2)
        light = rng.uniform(0.7, 1.3) - 0.25 * offset.sum() / radius
        colour = (38 * light, 92 * light, 52 * light, 255)
        cv2.circle(canvas, _point(centre + offset), round(radius * rng.uniform(0.15, 0.3)), colour, cv2.FILLED)


def _paint_ground(rng: np.random.Generator) -> Array:
    crops = np.array([(78, 138, 104), (92, 158, 140), (104, 160, 176), (70, 120, 88), (96, 126, 148)], np.uint8)
    ground = cv2.resize(crops[rng.integers(len(crops), size=(8, 10))], _point(WORLD), interpolation=cv2.INTER_NEAREST)
    centre, radii = _point(WORLD / 2), _point(ROAD_RADII)
    for colour, width in (((150, 165, 170), 112), ((92, 90, 90), 96)):
        cv2.ellipse(ground, centre, radii, 0, 0, 360, colour, width, cv2.LINE_AA)
    for degrees in range(0, 360, 6):
        cv2.ellipse(ground, centre, radii, 0, degrees, degrees + 3, (215, 215, 215), 2, cv2.LINE_AA)
    for cell, strength in ((60, 22), (9, 14), (2, 12)):
        grain = rng.integers(0, strength, _point(WORLD[::-1] // cell), np.uint8)
        ground = cv2.subtract(ground, cv2.cvtColor(cv2.resize(grain, _point(WORLD)), cv2.COLOR_GRAY2BGR))
    for _ in range(220):
        place = _on_road(rng.uniform(0, 2 * math.pi), rng.choice([-rng.uniform(130, 470), rng.uniform(130, 700)]))
        if rng.random() < 0.8:
            _paint_tree(ground, place, rng.uniform(16, 38), rng)
        else:
            size, roof = rng.uniform(45, 95, 2), rng.uniform(0.8, 1.4) * np.array([105, 120, 140])
            cv2.rectangle(ground, _point(place + 8 - size / 2), _point(place + 8 + size / 2), (45, 60, 55), cv2.FILLED)
            cv2.rectangle(ground, _point(place - size / 2), _point(place + size / 2), roof.tolist(), cv2.FILLED)
            cv2.rectangle(ground, _point(place - size * [0.5, 0]), _point(place + size / 2), (0.8 * roof).tolist(), -1)
    return ground


def _paint_car(canvas: Array, centre: Array, heading: Array, colour: tuple[int, int, int]) -> Array:
    """Returns the corners of its body."""
    axes = np.array([heading, [-heading[1], heading[0]]]) * CAR_SIZE[:, None] / 2

    def part(outline: list[tuple[float, float]], paint: tuple[float, ...], shift: float = 0) -> Array:
        corners = np.array(outline + [(x, -y) for x, y in reversed(outline)]) @ axes + centre + shift
        cv2.fillConvexPoly(canvas, np.rint((corners - 0.5) * 16).astype(np.int32), paint, cv2.LINE_AA, 4)
        return corners

    body = [(-1, 0.7), (-0.85, 1), (0.8, 1), (1, 0.6)]
    part(body, (45, 45, 45), shift=3)
    corners = part(body, colour)
    part([(-0.72, 0.65), (-0.5, 0.82), (0.3, 0.85), (0.52, 0.65)], (58, 46, 40))
    part([(-0.48, 0.66), (0.16, 0.68)], tuple(min(1.1 * value + 8, 255) for value in colour))
    return corners


class AerialScene:
    def __init__(self, size: tuple[int, int] = (1280, 720)) -> None:
        rng = np.random.default_rng(7)
        self.size = size
        self.ground = _paint_ground(rng)
        self.wood = np.zeros((4 * WOOD_RADIUS, 4 * WOOD_RADIUS, 4), np.uint8)
        cv2.circle(self.wood, (2 * WOOD_RADIUS,) * 2, WOOD_RADIUS, (30, 60, 38, 255), cv2.FILLED)
        for _ in range(16):
            _paint_tree(self.wood, 2 * WOOD_RADIUS + rng.uniform(-0.75, 0.75, 2) * WOOD_RADIUS, 30, rng)

    @staticmethod
    def target_position(seconds: float, car: int = 0) -> Array:
        """Of that one of CARS."""
        return _on_road(_angle_of(car, seconds), LANE * CARS[car][2])

    def is_covered(self, seconds: float, car: int = 0) -> bool:
        """Whether the trees may hide any of the car."""
        distance = np.linalg.norm(self.target_position(seconds, car) - WOOD_CENTRE)
        return bool(distance < 1.3 * WOOD_RADIUS + CAR_SIZE[0] / 2)

    def render(self, seconds: float, looking_at: Array, car: int = 0) -> tuple[Array, Box]:
        """The picture centred on a point of the world, and the car's box in it."""
        corner = np.rint(looking_at - np.divide(self.size, 2))
        shift = np.column_stack([np.eye(2), -corner])
        frame = cv2.warpAffine(self.ground, shift, self.size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        outlines = []
        for number, (colour, _, direction) in enumerate(CARS):
            angle = _angle_of(number, seconds)
            heading = direction * ROAD_RADII * [-math.sin(angle), math.cos(angle)]
            place = self.target_position(seconds, number) - corner
            outlines.append(_paint_car(frame, place, heading / np.linalg.norm(heading), colour))
        paste(frame, self.wood, WOOD_CENTRE - corner)
        (left, top), (right, bottom) = outlines[car].min(0).tolist(), outlines[car].max(0).tolist()
        return frame, (left, top, right - left, bottom - top)
