"""The generated scene in perspective. Places are in metres east, north and up from the middle of the ring road."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array, Box
from siamhsft_ros.simulation.scene import CAR_SIZE, CARS, WOOD_CENTRE, WOOD_RADIUS, WORLD, AerialScene

METRES_PER_PIXEL = 0.07  # of the scene from above
CANOPY_HEIGHT = 2.0
SKY = (235, 205, 170)
NEAREST = 1.0  # metres along the lens; nothing closer is drawn
GLASS = (58, 46, 40)
# Half of each outline, in shares of the car's half length and half width.
BODY = [(-1, 0.7), (-0.85, 1), (0.8, 1), (1, 0.6)]
WINDOWS = [(-0.72, 0.65), (-0.5, 0.82), (0.3, 0.85), (0.52, 0.65)]
ROOF = [(-0.48, 0.66), (0.16, 0.68)]
BODY_HEIGHT, ROOF_HEIGHT = 0.85, 1.4


@dataclass(frozen=True)
class View:
    pixels: Array
    box: Box  # of the target, whether or not it shows
    is_covered: bool  # the trees may hide some of it
    is_hidden: bool  # they hide all of it


def _on_ground(pixel: Array) -> Array:
    return np.append((pixel - WORLD / 2) * [METRES_PER_PIXEL, -METRES_PER_PIXEL], 0)


def car_position(seconds: float, car: int = 0) -> Array:
    """The middle of its footprint."""
    return _on_ground(AerialScene.target_position(seconds, car))


def car_velocity(seconds: float, car: int = 0) -> Array:
    return (car_position(seconds + 0.01, car) - car_position(seconds - 0.01, car)) / 0.02


def _plane(centre: Array, picture: Array, metres_per_pixel: float) -> Array:
    """4 x 3, from the pixels of a picture that lies level around that centre to homogeneous places."""
    axes = np.array([[1, 0], [0, -1], [0, 0], [0, 0]]) * metres_per_pixel
    middle = (np.array(picture.shape[1::-1]) - 1) / 2
    return np.column_stack([axes, np.append(centre, 1) - axes @ middle])


def _project(projection: Array, places: Array) -> Array | None:
    """Pixel indices, or None if any of the places is behind the camera."""
    seen = places @ projection[:, :3].T + projection[:, 3]
    return seen[:, :2] / seen[:, 2:] if seen[:, 2].min() > NEAREST else None


class SlantedScene:
    """`wood_scale` widens the trees over the road, which at 1 hide a car for a little over a second."""

    def __init__(self, size: tuple[int, int], focal_length: float, wood_scale: float = 1.0) -> None:
        self.size = size
        self.matrix = np.array([[focal_length, 0, (size[0] - 1) / 2], [0, focal_length, (size[1] - 1) / 2], [0, 0, 1]])
        from_above = AerialScene()
        # OpenCV warps four channels faster than three.
        self._ground, self._wood = cv2.cvtColor(from_above.ground, cv2.COLOR_BGR2BGRA), from_above.wood
        self._wood_centre = _on_ground(WOOD_CENTRE) + [0, 0, CANOPY_HEIGHT]
        self._wood_pixel = METRES_PER_PIXEL * wood_scale

    def render(self, seconds: float, position: Array, orientation: Array, car: int = 0) -> View:
        """From a camera at that place, whose orientation takes its optical frame to the world's."""
        projection = self.matrix @ orientation.T @ np.column_stack([np.eye(3), -position])
        pixels = self._paint_ground(projection)
        far_to_near = sorted(range(len(CARS)), key=lambda n: -math.dist(car_position(seconds, n), position))
        corners = {number: self._paint_car(pixels, projection, seconds, number) for number in far_to_near}[car]
        self._paint_wood(pixels, projection)

        box: Box = (0.0, 0.0, 0.0, 0.0)
        if (outline := _project(projection, corners)) is not None:
            (left, top), (right, bottom) = (outline.min(0) + 0.5).tolist(), (outline.max(0) + 0.5).tolist()
            box = left, top, right - left, bottom - top
        rays = corners - position
        at_canopy = position + rays * (CANOPY_HEIGHT - position[2]) / rays[:, 2:]
        radii = np.linalg.norm(at_canopy - self._wood_centre, axis=1) / (WOOD_RADIUS * self._wood_pixel)
        return View(pixels, box, bool(radii.min() < 1.3), bool(radii.max() < 1))

    def _paint_ground(self, projection: Array) -> Array:
        homography = projection @ _plane(np.zeros(3), self._ground, METRES_PER_PIXEL)
        warped = cv2.warpPerspective(self._ground, homography, self.size, borderMode=cv2.BORDER_WRAP)
        pixels = cv2.cvtColor(warped, cv2.COLOR_BGRA2BGR)
        across, down, constant = np.linalg.inv(homography)[2]  # give a pixel's inverse depth, negative in the sky
        if min(0, across * self.size[0]) + min(0, down * self.size[1]) + constant < 0:
            pixels[across * np.arange(self.size[0]) + down * np.arange(self.size[1])[:, None] + constant < 0] = SKY
        return pixels

    @staticmethod
    def _paint_car(pixels: Array, projection: Array, seconds: float, car: int) -> Array:
        """Returns the corners of its body and roof."""
        east, north, _ = velocity = car_velocity(seconds, car)
        axes = np.array([[east, north, 0], [-north, east, 0]]) / np.linalg.norm(velocity)
        axes *= CAR_SIZE[:, None] / 2 * METRES_PER_PIXEL
        centre, colour = car_position(seconds, car), np.array(CARS[car][0], float)

        def level(half: list, height: float) -> Array:
            return np.array(half + [(x, -y) for x, y in half]) @ axes + centre + [0, 0, height]

        floor, body, roof = level(BODY, 0), level(BODY, BODY_HEIGHT), level(ROOF, ROOF_HEIGHT)
        for places, paint in (
            (floor + [0.2, -0.2, 0], (45, 45, 45)),
            (np.vstack([floor, body]), 0.7 * colour),
            (body, colour),
            (np.vstack([level(WINDOWS, BODY_HEIGHT), roof]), GLASS),
            (roof, np.minimum(1.1 * colour + 8, 255)),
        ):
            outline = _project(projection, places)
            if outline is None or np.abs(outline).max() > 10 * len(pixels):
                break
            hull = cv2.convexHull(np.rint(outline * 16).astype(np.int32))
            cv2.fillConvexPoly(pixels, hull, tuple(map(float, paint)), cv2.LINE_AA, 4)
        return np.vstack([floor, body, roof])

    def _paint_wood(self, pixels: Array, projection: Array) -> None:
        square = np.array([[-1, -1, 0], [-1, 1, 0], [1, -1, 0], [1, 1, 0]]) * len(self._wood) / 2 * self._wood_pixel
        if (outline := _project(projection, self._wood_centre + square)) is None:
            return
        (left, top), (right, bottom) = np.clip([outline.min(0), outline.max(0)], 0, self.size).astype(int).tolist()
        if left < right and top < bottom:
            to_patch = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]])
            homography = to_patch @ projection @ _plane(self._wood_centre, self._wood, self._wood_pixel)
            patch = cv2.warpPerspective(self._wood, homography, (right - left, bottom - top))
            opaque = cv2.inRange(patch[..., 3], np.array(128), np.array(255))
            cv2.copyTo(cv2.cvtColor(patch, cv2.COLOR_BGRA2BGR), opaque, pixels[top:bottom, left:right])
