"""What is known of a frame before any target is looked for. It is built once, and tracks may share it."""

from collections import deque
from dataclasses import dataclass
from itertools import count

import cv2

from siamhsft_ros.camera.clock import Clock
from siamhsft_ros.camera.registration import Registration, Thumbnail, register, register_across_step, rescaling, zooming
from siamhsft_ros.camera.reticle import ReticleFilter
from siamhsft_ros.camera.similarity import Similarity
from siamhsft_ros.camera.telemetry import TelemetryFilter
from siamhsft_ros.camera.tone import Tone
from siamhsft_ros.camera.turning import motion_caused_by
from siamhsft_ros.core.boxes import Array, Centred, Point
from siamhsft_ros.core.frame import Frame

SHOTS_KEPT = 3
SHORTEST_SHOT = 3  # frames; static and dropouts must not push real shots out of memory
MOST_STATED_ZOOM = 8.0  # between two frames; more is another camera, or a calibration that has just arrived


def without_colour(pixels: Array) -> Array:
    return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


@dataclass(frozen=True)
class FrameContext:
    frame: Frame
    time: float = 0.0  # seconds since the first frame; it never goes back
    step: float = 0.0  # seconds since the frame before
    usual_step: float = 0.0
    shot: int = 0  # changes at a cut, and changes back if the camera returns. Places hold only within their shot.
    motion: Similarity = Similarity()  # of the scenery, since this shot's last frame
    motion_is_measured: bool = True  # in the picture. Over water or sky it is not, and a pose gives only the turn.
    tone: Tone = Tone()
    is_grey: bool = False  # the camera gives no colour, or what it gives is to be ignored

    def crop(self, window: Centred, size: int) -> Array:
        return self.compensated(self.frame.crop(window, size))

    def compensated(self, pixels: Array) -> Array:
        """In the tone that the target's look was learnt in, and without colour if that is to be ignored."""
        pixels = self.tone.undone_in(pixels)
        return without_colour(pixels) if self.is_grey else pixels


@dataclass
class _Shot:
    number: int
    thumbnail: Thumbnail  # of its last frame
    tone: Tone
    frames: int = 1


class Camera:
    """Turns one camera's frames into contexts."""

    def __init__(self, frame: Frame, stamp: float | None, pick: Point | None = None) -> None:
        self._clock = Clock(stamp)
        self._watched: Point = complex(*frame.size) / 2 if pick is None else pick
        self._reticle_filter, self._telemetry_filter = ReticleFilter(pick), TelemetryFilter()
        frame = self._without_graphics(frame)
        self._numbers = count()
        self._shot = _Shot(next(self._numbers), Thumbnail(frame), Tone(), SHORTEST_SHOT)
        self._earlier_shots: deque[_Shot] = deque(maxlen=SHOTS_KEPT)
        self._orientation = frame.orientation
        self._was_measured = True
        self._is_negative = False  # of the picture that the target was picked in
        self.first_context = FrameContext(
            frame, usual_step=self._clock.usual_step, is_grey=self._shot.thumbnail.is_grey
        )

    def advance(self, frame: Frame, stamp: float | None, target: Point | None = None) -> FrameContext:
        """`target` is where the frame before showed it, if it did. Motion that comes from the pose is exact there."""
        clock = self._clock
        clock.tick(stamp)
        self._watched = self._watched if target is None else target
        frame = self._without_graphics(frame)
        frame = frame.negative() if self._is_negative else frame
        thumbnail = Thumbnail(frame)
        zoom, zoomed_shot = self._follow_lens(thumbnail), self._shot
        frame, thumbnail, measured = self._register(frame, thumbnail)
        turned = None if measured else self._follow_pose(frame, zoom)
        if not measured and not turned and not thumbnail.resembles(self._shot.thumbnail):
            measured = self._cut_to(thumbnail)
        shot, before = self._shot, self._shot.thumbnail
        change = measured or Registration(
            rescaling(before.frame_size, frame.size).then(turned or Similarity()),
            thumbnail.brightness / before.brightness,
        )
        shot.tone = shot.tone.exposed(change.gain)
        if shot.frames:  # a new shot has other colours, whatever the white balance
            shot.tone = shot.tone.balanced(before, thumbnail, change)
        if measured:
            shot.tone = shot.tone.settled(clock.step)
        shot.thumbnail, shot.frames = thumbnail, shot.frames + 1
        times = clock.elapsed, clock.step, clock.usual_step
        motion = zoom.then(change.motion) if shot is zoomed_shot else change.motion
        self._orientation, self._watched = frame.orientation, motion(self._watched)
        self._was_measured = bool(measured)
        is_grey = thumbnail.is_grey and not thumbnail.is_flat
        return FrameContext(frame, *times, shot.number, motion, bool(measured), shot.tone, is_grey)

    def _without_graphics(self, frame: Frame) -> Frame:
        time = self._clock.elapsed
        return self._telemetry_filter.clean(self._reticle_filter.clean(frame, time), time, self._watched)

    def _register(self, frame: Frame, thumbnail: Thumbnail) -> tuple[Frame, Thumbnail, Registration | None]:
        """With the last frame, also across a step of zoom, or a switch of polarity, which is undone in this one."""
        before = self._shot.thumbnail
        measured = register(before, thumbnail)
        if not measured and thumbnail.is_negative_of(before):
            self._is_negative, frame = not self._is_negative, frame.negative()
            thumbnail = Thumbnail(frame)
            measured = register(before, thumbnail)
        if not measured and self._was_measured:
            measured = register_across_step(before, thumbnail)
        return frame, thumbnail, measured

    def _follow_lens(self, thumbnail: Thumbnail) -> Similarity:
        """Applies the zoom that the camera states to the last frame. Registration then corrects it where it can."""
        before = self._shot.thumbnail
        if not (before.magnification and thumbnail.magnification) or before.magnification == thumbnail.magnification:
            return Similarity()
        zoom = thumbnail.magnification / before.magnification
        if not 1 / MOST_STATED_ZOOM < zoom < MOST_STATED_ZOOM:
            return Similarity()
        self._shot.thumbnail = before.zoomed(zoom)
        return zooming(zoom, before.frame_size)

    def _follow_pose(self, frame: Frame, zoom: Similarity) -> Similarity | None:
        """What the camera's turn does to the last picture, once that is zoomed and has this one's size."""
        if self._orientation is None or frame.orientation is None or not frame.focal_length:
            return None
        watched = zoom.then(rescaling(self._shot.thumbnail.frame_size, frame.size))(self._watched)
        return motion_caused_by(self._orientation.T @ frame.orientation, frame.focal_length, frame.size, watched)

    def _cut_to(self, thumbnail: Thumbnail) -> Registration | None:
        """Goes back to an earlier shot that the picture registers with, or else begins a new one."""
        left, registration = self._shot, None
        for shot in self._earlier_shots:
            if registration := register(shot.thumbnail, thumbnail):
                self._earlier_shots.remove(shot)
                self._shot = shot
                break
        else:
            self._shot = _Shot(next(self._numbers), left.thumbnail, left.tone, 0)
        if left.frames >= SHORTEST_SHOT and not left.thumbnail.is_flat:
            self._earlier_shots.appendleft(left)
        return registration
