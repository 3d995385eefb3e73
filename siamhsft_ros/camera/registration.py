"""Registers one frame to another, by the optical flow of a grid of points in their thumbnails."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from siamhsft_ros.camera.similarity import Similarity
from siamhsft_ros.core.boxes import Array, Point
from siamhsft_ros.core.frame import Frame

COLUMNS, ROWS = 96, 60
CONTRAST = 24.0  # grey levels by which every thumbnail's detail deviates, on average
DETAIL_WINDOW = (21, 21)
FLAT = 1.5  # grey levels of standard deviation, under which a picture shows nothing
GREY = 0.8  # levels between blue and red, on average, under which a picture has no colour
FLOW_WINDOW, FLOW_LEVELS = (9, 9), 2
FLOW_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
MOST_RESIDUAL = 18.0  # grey levels; a point that matches worse was not found again
INLIER_DISTANCE = 0.7  # thumbnail pixels
LEAST_INLIERS, AMPLE_INLIERS = 8, 14
STILL = 0.1  # thumbnail pixels; a point that moves less may be a burnt-in graphic
MOST_ZOOM = 1.6  # between two frames
FAST_ZOOMS = (0.77, 1.3)
ALIKE = 0.8  # the correlation of two pictures' broad patches
STEP_ZOOMS = (2.0, 3.5)  # with the fast zooms around them, these cover 1.5x to about 4x
PHASE_PEAK = 0.1  # 1 for a pure shift, and about 0.07 for unrelated pictures

_GRID = np.stack(np.meshgrid(np.linspace(8, COLUMNS - 9, 7), np.linspace(8, ROWS - 9, 4)), -1)
_GRID = _GRID.reshape(-1, 2).astype(np.float32)
_STARTS = _GRID.view(np.complex64)[:, 0].tolist()
_Flow = list[tuple[Point, Point]]  # where points were, and where they went
_TAPER = np.sqrt(cv2.createHanningWindow((COLUMNS, ROWS), cv2.CV_32F))


class Thumbnail:
    def __init__(self, frame: Frame) -> None:
        self.frame_size = frame.size
        self.magnification = frame.focal_length and frame.focal_length / frame.size[0]
        self._take(frame.resized((2 * COLUMNS, 2 * ROWS)))

    def _take(self, colour: Array) -> None:
        self.colour = colour
        self.raw = cv2.pyrDown(cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY))
        samples = colour[::6, ::6]
        self.is_grey = cv2.norm(samples[..., 0], samples[..., 2], cv2.NORM_L1) < GREY * samples.size / 3
        blue, green, red = (level + 1 for level in cv2.mean(samples)[:3])
        self.tint = blue / green, red / green
        mean, deviation = (statistic.item() for statistic in cv2.meanStdDev(self.raw))
        self.brightness, self.is_flat = mean + 1, deviation < FLAT
        # Only detail is compared, at one contrast, so that neither exposure nor a bright sky matters.
        self.smooth = cv2.blur(self.raw, DETAIL_WINDOW)
        detail = cv2.subtract(self.raw, self.smooth, dtype=cv2.CV_16S)
        gain = CONTRAST / max(cv2.norm(detail, cv2.NORM_L1) / detail.size, 0.5)
        self.normalised = cv2.addWeighted(detail, gain, detail, 0, 128, dtype=cv2.CV_8U)

    @property
    def tapered(self) -> Array:
        return (self.normalised - np.float32(128)) * _TAPER

    def brightness_at(self, point: Point) -> float:
        column, row = min(max(int(point.real + 0.5), 0), COLUMNS - 1), min(max(int(point.imag + 0.5), 0), ROWS - 1)
        return self.smooth.item(row, column) + 1.0

    def zoomed(self, zoom: float) -> "Thumbnail":
        """As if the lens had zoomed about the picture's centre."""
        matrix, result = cv2.getRotationMatrix2D((COLUMNS - 0.5, ROWS - 0.5), 0, zoom), copy.copy(self)
        result._take(cv2.warpAffine(self.colour, matrix, (2 * COLUMNS, 2 * ROWS), borderMode=cv2.BORDER_REPLICATE))
        return result

    def resembles(self, other: "Thumbnail") -> bool:
        """In its broad patches of light and dark, as two frames of water or sky do that have no point in common."""
        if self.is_flat or other.is_flat:
            return self.is_flat and other.is_flat
        return self._correlation(other) > ALIKE

    def is_negative_of(self, other: "Thumbnail") -> bool:
        """As when a thermal camera switches between white-hot and black-hot."""
        return all(t.is_grey and not t.is_flat for t in (self, other)) and self._correlation(other) < -ALIKE

    def _correlation(self, other: "Thumbnail") -> float:
        ours, theirs = (cv2.resize(t.raw, (16, 10), interpolation=cv2.INTER_AREA) for t in (self, other))
        return float(cv2.matchTemplate(ours, theirs, cv2.TM_CCOEFF_NORMED).item())


@dataclass(frozen=True)
class Registration:
    motion: Similarity  # in pixels, from the earlier frame to the later
    gain: float  # how much brighter the later frame shows the same things


@dataclass(frozen=True)
class _Fit:
    registration: Registration
    inliers: int


def rescaling(earlier: tuple[int, int], later: tuple[int, int]) -> Similarity:
    """What a change of resolution does to a picture."""
    scale = math.sqrt(math.prod(later) / math.prod(earlier))
    return Similarity(scale, (complex(*later) - scale * complex(*earlier)) / 2)


def zooming(zoom: float, size: tuple[int, int]) -> Similarity:
    """What a zoom about its centre does to a picture."""
    return Similarity(zoom, (1 - zoom) * complex(*size) / 2)


def register(earlier: Thumbnail, later: Thumbnail) -> Registration | None:
    """None if no similarity transform makes the two agree."""
    if earlier.is_flat or later.is_flat:
        return None
    best = _best_fit(earlier, later)
    if best and best.inliers >= AMPLE_INLIERS:
        return best.registration
    # Optical flow does not reach across a fast zoom, so it is given a start either way.
    for zoom in FAST_ZOOMS:
        fit = _fit(earlier.zoomed(zoom), later, (0.0, 0.0))
        if fit and fit.inliers > max(best.inliers if best else 0, LEAST_INLIERS + 1):
            motion = zooming(zoom, earlier.frame_size).then(fit.registration.motion)
            best = _Fit(Registration(motion, fit.registration.gain), fit.inliers)
    return best.registration if best else None


def register_across_step(earlier: Thumbnail, later: Thumbnail) -> Registration | None:
    """For a digital zoom or a change of lens, which takes no time. It costs many times what `register` does."""
    if earlier.frame_size != later.frame_size:
        return None
    for zoom in STEP_ZOOMS:
        step = zooming(zoom, earlier.frame_size)
        if inwards := register(earlier.zoomed(zoom), later):
            return Registration(step.then(inwards.motion), inwards.gain)
        if outwards := register(later.zoomed(zoom), earlier):
            return Registration(step.then(outwards.motion).inverse(), 1 / outwards.gain)
    return None


def _best_fit(earlier: Thumbnail, later: Thumbnail) -> _Fit | None:
    fits = [_fit(earlier, later, (0.0, 0.0))]
    if not fits[0] or fits[0].inliers < AMPLE_INLIERS:
        # Optical flow reaches a tenth of the width, and phase correlation a third.
        shift, peak = cv2.phaseCorrelate(earlier.tapered, later.tapered)
        if peak > PHASE_PEAK and math.hypot(*shift) > 2:
            fits.append(_fit(earlier, later, shift))
    return max(filter(None, fits), key=lambda fit: fit.inliers, default=None)


def _fit(earlier: Thumbnail, later: Thumbnail, shift: Sequence[float]) -> _Fit | None:
    ends, found, residuals = cv2.calcOpticalFlowPyrLK(
        earlier.normalised,
        later.normalised,
        _GRID,
        _GRID + np.array(shift, np.float32),
        winSize=FLOW_WINDOW,
        maxLevel=FLOW_LEVELS,
        criteria=FLOW_CRITERIA,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    # So few points are quicker as plain numbers than as arrays.
    tracks = zip(_STARTS, ends.view(np.complex64)[:, 0].tolist(), found.flat, residuals[:, 0].tolist(), strict=True)
    matched = [(start, end) for start, end, is_found, residual in tracks if is_found and residual < MOST_RESIDUAL]
    # Burnt-in graphics stand still while the scenery moves, so the points that move are asked first.
    moving = [(start, end) for start, end in matched if abs(end - start) > STILL]
    fit = _consensus(earlier, later, moving) if len(matched) > len(moving) > len(matched) / 2 else None
    return fit or _consensus(earlier, later, matched)


def _consensus(earlier: Thumbnail, later: Thumbnail, flow: _Flow) -> _Fit | None:
    if len(flow) < LEAST_INLIERS:
        return None
    across, down = later.frame_size[0] / COLUMNS, later.frame_size[1] / ROWS

    def in_frame(point: Point) -> Point:
        return complex((point.real + 0.25) * across, (point.imag + 0.25) * down)

    pairs, tolerance = [(in_frame(start), in_frame(end)) for start, end in flow], INLIER_DISTANCE * max(across, down)
    motion = _least_squares(pairs)
    if any(abs(motion.linear * start + motion.shift - end) > tolerance for start, end in pairs):
        before, after = np.array(pairs).T.copy().view(np.float64).reshape(2, -1, 2)
        _, inliers = cv2.estimateAffinePartial2D(
            before, after, ransacReprojThreshold=tolerance, maxIters=40, refineIters=0
        )
        agreeing = [] if inliers is None else inliers[:, 0].tolist()
        if sum(agreeing) < LEAST_INLIERS:
            return None
        flow, motion = list(compress(flow, agreeing)), _least_squares(list(compress(pairs, agreeing)))
    if not 1 / MOST_ZOOM < motion.scale < MOST_ZOOM:
        return None
    ratios = sorted(later.brightness_at(end) / earlier.brightness_at(start) for start, end in flow[::2])
    motion = rescaling(earlier.frame_size, later.frame_size).then(motion)
    return _Fit(Registration(motion, ratios[len(ratios) // 2]), len(flow))


def _least_squares(pairs: _Flow) -> Similarity:
    source, target = (sum(points) / len(pairs) for points in zip(*pairs, strict=True))
    product = spread = 0j
    for start, end in pairs:
        spoke = start - source
        product += spoke.conjugate() * (end - target)
        spread += spoke.conjugate() * spoke
    return Similarity(product / spread, target - product / spread * source)
