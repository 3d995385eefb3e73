"""Paints out the crosshair that a gimbal camera burns into the very spot where it holds the target.

One frame is enough to tell it from scenery: thin strokes of one colour, mirrored both ways about the picture's centre.
A cross that is offset to the boresight is found too, if the target was picked under it.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array, Point
from siamhsft_ros.core.frame import Frame

REACH = 1 / 6  # of the frame's shorter side, from its centre
WIDEST_STROKE = 1 / 120  # of that side, and at least the next
LEAST_KERNEL = 7  # pixels
CONTRAST = 40  # levels by which a stroke stands out, in some channel
COLOUR_TOLERANCE = 48  # levels; compression bleeds the scenery into a stroke
VIVID = 90  # levels between a colour's channels
SHORTEST_STROKE, LEAST_INK = 6, 24  # pixels
SHORTEST_ARM = 7  # pixels that are clear of the other arms
SMALLEST_FRAME = 24  # pixels across a ring or brackets that have no cross,
FULL_INK = 225  # and the level of their brightest channel
LEAST_MIRRORED = 0.7  # of the thin things of its colour around it; in foliage or gravel, few are mirrored by chance
LEAST_PLAIN = 0.3  # of its pixels, that stand out in all four quadrants
MOST_JOINED = 0.1  # broad patches of its colour beside it, as a share of its pixels
LEAST_STILL_THERE = 0.6  # of its pixels, in a later frame
PICK_REACH = 1 / 24  # of the frame's shorter side: how far from a pick the centre of a cross is sought
SEEK_EVERY = 2.0  # seconds; operators switch overlays on and off

_Pixel = tuple[int, int]  # row and column


class ReticleFilter:
    def __init__(self, pick: Point | None = None) -> None:
        self._pick = pick  # in the first frame
        self._boresight: _Pixel | None = None
        self._reticle: _Reticle | None = None
        self._shape: tuple[int, ...] = ()
        self._due_at = 0.0

    def clean(self, frame: Frame, time: float) -> Frame:
        """The frame itself if it has no reticle, and otherwise a copy."""
        pixels = frame.pixels
        if pixels.shape != self._shape or (self._reticle and not self._reticle.is_in(pixels)):
            self._reticle, self._shape, self._due_at = None, pixels.shape, time
        if time >= self._due_at:
            self._reticle, self._due_at = self._seek(pixels) or self._reticle, time + SEEK_EVERY
        return replace(frame, pixels=self._reticle.painted_out(pixels)) if self._reticle else frame

    def _seek(self, pixels: Array) -> "_Reticle | None":
        pick, self._pick = self._pick, None
        if centred := _find(pixels, (len(pixels) // 2, pixels.shape[1] // 2), needs_arms=False):
            return centred
        # Many things are symmetric about their own centre, so away from the picture's only a cross counts.
        centre = self._boresight if pick is None else _centre_of_symmetry(pixels, pick)
        offset = _find(pixels, centre, needs_arms=True) if centre else None
        self._boresight = centre if offset else self._boresight
        return offset


class _Reticle:
    def __init__(self, strokes: Array, covered: Array, colour: Array, corner: _Pixel, width: int) -> None:
        """The masks are of the square whose top left corner lies at that row and column, in a frame of that width."""
        self._colour = colour
        self._strokes = tuple(np.argwhere(strokes).T + np.array(corner)[:, None])
        places = np.argwhere(covered)
        sources, self._weights = _nearest_uncovered(covered, places)
        self._covered: Array = (places + corner) @ [width, 1]
        self._sources: Array = (sources + corner) @ [width, 1]

    def is_in(self, pixels: Array) -> bool:
        error = np.abs(np.atleast_3d(pixels)[self._strokes] - self._colour).max(1)
        return bool((error < COLOUR_TOLERANCE).mean() > LEAST_STILL_THERE)

    def painted_out(self, pixels: Array) -> Array:
        cleaned = pixels.copy()
        flat = cleaned.reshape(math.prod(pixels.shape[:2]), -1)
        flat[self._covered] = np.einsum("dp,dpc->pc", self._weights, flat.take(self._sources, 0)) + 0.5
        return cleaned


def _nearest_uncovered(covered: Array, places: Array) -> tuple[Array, Array]:
    """For each place, a pixel (8, places, 2) in each of eight directions, and its weight (8, places)."""
    steps = np.array([(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across])[:, None]
    sources = np.tile(places, (len(steps), 1, 1))
    for _ in range(2 * LEAST_KERNEL):
        sources = np.clip(sources + steps * covered[sources[..., 0], sources[..., 1], None], 0, len(covered) - 1)
    weights = (1e-6 + ~covered[sources[..., 0], sources[..., 1]]) / np.square(sources - places).sum(2).clip(min=1)
    return sources, (weights / weights.sum(0)).astype(np.float32)


def _square_around(pixels: Array, centre: _Pixel, share: float) -> tuple[Array, _Pixel] | None:
    """It reaches that share of the frame's shorter side, or as far as the frame does. Also gives its corner."""
    (row, column), (height, width) = centre, pixels.shape[:2]
    reach = min(int(share * min(height, width)), row, column, height - 1 - row, width - 1 - column)
    if reach < _kernel_side(pixels):
        return None
    top, left = row - reach, column - reach
    return np.atleast_3d(pixels[top : row + reach + 1, left : column + reach + 1]), (top, left)


def _centre_of_symmetry(pixels: Array, near: Point) -> _Pixel | None:
    """Of the thin things in overlay colours."""
    if not (found := _square_around(pixels, (int(near.imag), int(near.real)), 2 * PICK_REACH)):
        return None
    square, (top, left) = found
    ink = ((_thin_things(square, _kernel_side(pixels)) > 0) & _is_overlay_colour(square)).astype(np.float32)
    # Turned half a turn about a point, the ink lands on itself shifted by twice that point's offset.
    reach = len(ink) // 2
    _, overlap, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(np.pad(ink, reach), cv2.flip(ink, -1), cv2.TM_CCORR))
    return (top + (reach + y) // 2, left + (reach + x) // 2) if overlap >= LEAST_INK else None


def _find(pixels: Array, centre: _Pixel, needs_arms: bool) -> _Reticle | None:
    if not (found := _square_around(pixels, centre, REACH)):
        return None
    square, corner = found
    kernel_side = _kernel_side(pixels)
    thin = _thin_things(square, kernel_side)
    mirrored = _mirrored(thin)
    if cv2.countNonZero(mirrored) < LEAST_INK:
        return None
    for colour in _common_colours(square[mirrored > 0]):
        if (strokes := _strokes_of(square, colour, thin, kernel_side, needs_arms)) is not None:
            # An outline in another colour goes too, and so does the rim that compression has smeared.
            outlined = strokes | (_grown(_grown(strokes)) & _mirrored(thin, exactly=True))
            if np.ptp(colour[:3]) > VIVID:  # video keeps colour at half the resolution
                outlined |= _grown(strokes)
            return _Reticle(strokes, _grown(outlined) > 0, colour, corner, pixels.shape[1])
    return None


def _kernel_side(pixels: Array) -> int:
    return max(int(WIDEST_STROKE * min(pixels.shape[:2])) | 1, LEAST_KERNEL)


def _thin_things(square: Array, kernel_side: int) -> Array:
    kernel = np.ones((kernel_side, kernel_side), np.uint8)
    bright, dark = (cv2.morphologyEx(square, kind, kernel) for kind in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT))
    channels = square.shape[2]
    return cv2.bitwise_not(cv2.inRange(cv2.max(bright, dark), (0,) * channels, (CONTRAST,) * channels))


def _grown(mask: Array) -> Array:
    return cv2.dilate(mask, np.ones((3, 3), np.uint8))


def _mirrored(mask: Array, exactly: bool = False) -> Array:
    """What is there in all four quadrants. The centre may lie on a pixel or between two."""
    near = mask if exactly else _grown(mask)
    return mask & cv2.flip(near, 0) & cv2.flip(near, 1) & cv2.flip(near, -1)


def _is_overlay_colour(pixels: Array) -> Array:
    """Black, white or strong."""
    brightest, darkest = pixels[..., :3].max(-1), pixels[..., :3].min(-1)
    return (brightest > 190) | (brightest < 35) | (brightest - darkest > VIVID)


def _common_colours(samples: Array) -> list[Array]:
    """The two commonest of those that overlays use."""
    samples = samples[_is_overlay_colour(samples)]
    kinds = (samples > 127) @ 2 ** np.arange(samples.shape[1])
    counts = np.bincount(kinds)
    return [np.median(samples[kinds == kind], 0) for kind in np.argsort(-counts)[:2] if counts[kind] >= LEAST_INK / 2]


def _strokes_of(square: Array, colour: Array, thin: Array, kernel_side: int, needs_arms: bool) -> Array | None:
    ink = cv2.inRange(square, tuple(colour - COLOUR_TOLERANCE), tuple(colour + COLOUR_TOLERANCE))
    # Over a target of its own colour, a stroke stands out only in its mirror images.
    standing_out = ink & thin
    anywhere = standing_out | cv2.flip(standing_out, 0) | cv2.flip(standing_out, 1) | cv2.flip(standing_out, -1)
    mirrored = _mirrored(ink)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mirrored & anywhere)
    is_long = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1) >= SHORTEST_STROKE
    is_long[0] = False
    strokes = is_long.astype(np.uint8).take(labels) * np.uint8(255)
    plain = _mirrored(standing_out) & strokes
    if cv2.countNonZero(plain) < max(LEAST_INK, LEAST_PLAIN * cv2.countNonZero(strokes)):
        return None
    around = cv2.dilate(strokes, np.ones((LEAST_KERNEL, LEAST_KERNEL), np.uint8))
    own, all_around = (cv2.countNonZero(standing_out & mask) for mask in (strokes, around))
    if own < LEAST_MIRRORED * all_around:
        return None
    # The paint around the windows of a centred car is thin and mirrored too, but it runs on into broad patches.
    joined = cv2.countNonZero(mirrored & around & ~_grown(strokes))
    is_open = joined < MOST_JOINED * own and min(cv2.boundingRect(plain)[2:]) >= SMALLEST_FRAME
    is_frame = is_open and not needs_arms and colour[:3].max() > FULL_INK
    return strokes if is_frame or _has_arms(plain, ink, kernel_side) else None


def _has_arms(strokes: Array, ink: Array, kernel_side: int) -> bool:
    """Whether some run along the middle row, and some along the middle column, with no ink on either side of them.

    A small bright car has runs both ways too, but they lie within its body.
    """
    middle, beside, run = len(strokes) // 2, kernel_side // 2 + 1, np.ones(SHORTEST_ARM)
    for own, any_ink in ((strokes, ink), (strokes.T, ink.T)):
        enclosed = any_ink[middle - beside] & any_ink[middle + beside]
        arm = (own[middle - 1 : middle + 2].max(0) > 0) & (enclosed == 0)
        if np.convolve(arm[middle + beside :], run).max() < len(run):
            return False
    return True
