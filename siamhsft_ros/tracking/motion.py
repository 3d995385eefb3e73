"""Where an object is and how sure that is: a Kalman filter of constant velocity against the scenery."""

import copy
import math

import numpy as np

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.core.boxes import Array, Centred, Point, box_at, centre_of, side_of
from siamhsft_ros.core.frame import MIN_BOX_SIDE
from siamhsft_ros.tracking.tuning import MOTION, gain_over

LARGEST_SIDE = 1e5  # pixels; bounds sizes under endless zoom
NO_SHOT = -1  # in which an object is whose place is unknown
LONGEST_STEP = 60.0  # seconds; bounds variances, and by then nothing is known anyway


def zoom_of(context: FrameContext) -> float:
    """By how much this frame's camera motion changes the size of things."""
    scale = context.motion.scale
    return scale if abs(math.log(scale)) > MOTION.least_zoom else 1.0


def zoomed(size: Array, zoom: float) -> Array:
    return size if zoom == 1 else np.clip(size * zoom, MIN_BOX_SIDE, LARGEST_SIDE)


def student(offset: float, deviation: float) -> float:
    """The density of a round Student's t with four degrees of freedom, whose tails are longer than a normal's."""
    return (1 + (offset / deviation) ** 2 / 4) ** -3 / (2 * math.pi * deviation**2)


class MotionFilter:
    """In pixels of the present frame, which the object may leave. Both axes share one covariance."""

    def __init__(self, box: Centred, context: FrameContext) -> None:
        self.position: Point = centre_of(box)
        self.velocity: Point = 0
        self.size: Array = box[2:]
        self.shot, self.seen_at = context.shot, context.time
        self._time = context.time
        self._seen_position = self.position
        self._image_velocity: Point = 0
        # The part that still shows of an object entering cover stands still, though the object does not.
        # So its course over the last second is kept too, and how far that would have taken it from `position`.
        self._course: Point = 0
        self._course_offset: Point = 0
        self._born_at = context.time
        self._agility = 1.0
        self._parallax = 0.0  # pixels by which the camera's motion may have misplaced it since it was seen
        self._forget_velocity()

    @property
    def box(self) -> Centred:
        return box_at(self.position, self.size)

    @property
    def side(self) -> float:
        return side_of(self.size)

    @property
    def deviation(self) -> float:
        """The standard deviation of where it will be seen, along each axis."""
        return math.sqrt(self._position_variance + self._parallax**2 + self._measurement_variance)

    @property
    def _measurement_variance(self) -> float:
        return (MOTION.measurement_noise * self.side) ** 2

    def predict(self, context: FrameContext, longest_step: float = LONGEST_STEP) -> None:
        """While the camera shows another shot, the object waits for it to return."""
        if context.shot != self.shot:
            return
        motion, step = context.motion, min(context.time - self._time, longest_step)
        carried = motion(self.position)
        self._parallax += MOTION.parallax * abs(carried - self.position)
        self.position, self.velocity, self._time = carried, motion.linear * self.velocity, context.time
        self._course, self._course_offset = motion.linear * self._course, motion.linear * self._course_offset
        self.size = zoomed(self.size, zoom_of(context))
        self._position_variance *= motion.scale**2
        self._covariance *= motion.scale**2
        self._velocity_variance *= motion.scale**2
        if not context.motion_is_measured:
            self._position_variance += MOTION.unmeasured_drift**2 * context.frame.area * step
        self._coast(step)

    def _coast(self, step: float) -> None:
        wander = self._agility * (MOTION.acceleration_noise * self.side) ** 2
        wander += (MOTION.turning_noise * abs(self.velocity)) ** 2
        self.position += step * self.velocity
        self._course_offset += step * (self._course - self.velocity)
        self._position_variance += 2 * step * self._covariance + step**2 * self._velocity_variance
        self._position_variance += wander * step**3 / 3
        self._covariance += step * self._velocity_variance + wander * step**2 / 2
        self._velocity_variance += wander * step

    def correct(self, position: Point, context: FrameContext, steady: bool = True) -> None:
        """A sighting that is not `steady` says nothing of the course."""
        on_course = self.position + self._course_offset
        if context.shot != self.shot:
            self.position, self.velocity, self.shot = position, 0, context.shot
            on_course = position
            self._forget_velocity()
        else:
            self._position_variance += self._parallax**2
            error, variance = position - self.position, self._position_variance + self._measurement_variance
            self._adapt(abs(error) ** 2 / (2 * variance), context.usual_step)
            position_gain, velocity_gain = self._position_variance / variance, self._covariance / variance
            self.position += position_gain * error
            self.velocity += velocity_gain * error
            self._velocity_variance -= velocity_gain * self._covariance
            self._covariance *= 1 - position_gain
            self._position_variance *= 1 - position_gain
        span = max(context.time - self.seen_at, context.usual_step)
        moved = (position - self._seen_position) / span
        self._image_velocity += gain_over(span, MOTION.flow_memory) * (moved - self._image_velocity)
        if steady:
            memory = min(MOTION.course_memory, (context.time - self._born_at + span) / 3)
            self._course += gain_over(span, memory) * (self.velocity - self._course)
        self._course_offset = 0 if steady else (on_course - self.position) * math.exp(-span / MOTION.course_memory)
        self._seen_position = position
        self._parallax, self.seen_at, self._time = 0.0, context.time, context.time

    def assume_still(self) -> None:
        """For an object that is sought on that assumption, and so cannot have been moving fast."""
        self._velocity_variance = (MOTION.still_speed * self.side) ** 2

    def forget_place(self) -> None:
        self.shot = NO_SHOT

    def rules_out(self, velocity: Point) -> bool:
        """Whether it is plainly moving otherwise."""
        allowed = MOTION.still_speed * self.side + 2 * math.sqrt(self._velocity_variance)
        return abs(self.velocity - velocity) > allowed

    def on_course(self) -> "MotionFilter":
        """A copy that expects the object to hold its course, and only second to keep its last velocity."""
        swapped = copy.copy(self)
        swapped.position, swapped._course_offset = self.position + self._course_offset, -self._course_offset
        swapped.velocity, swapped._course = self._course, self.velocity
        return swapped

    def density(self, position: Point, context: FrameContext) -> float:
        """The chance of seeing it there, for each square pixel."""
        anywhere = 1 / context.frame.area
        if context.shot != self.shot:
            return anywhere
        unseen, deviation = context.time - self.seen_at, self.deviation
        swerve = math.hypot(deviation, self.side * (MOTION.slip + MOTION.swerve_speed * unseen))
        offsets = abs(position - self.position), abs(position - self.position - self._course_offset)
        predicted = (student(offsets[0], deviation) + student(offsets[1], deviation)) / 2
        predicted += MOTION.swerve_share * (student(offsets[0], swerve) - predicted)
        if (place := self.escorted_place) is not None:
            drift = MOTION.escort_drift * math.sqrt(context.frame.area * unseen) + self.side
            predicted += MOTION.escort_share * (student(abs(position - place), drift) - predicted)
        # A prediction that has spread beyond the frame says nothing, and the camera is likely to be looking for it.
        stray = max(MOTION.stray_share, (unseen / MOTION.stray_seconds) ** 2, 2 * math.pi * deviation**2 * anywhere)
        return max(predicted, min(stray, 1) * anywhere)

    def course_odds(self, other: "MotionFilter") -> float:
        """The log of how much likelier the other's velocity is for this object than for any traffic of like speed."""
        deviation = math.sqrt(self._velocity_variance + other._velocity_variance)
        as_this = sum(student(abs(other.velocity - own), deviation) for own in (self.velocity, self._course)) / 2
        return math.log(as_this / student(abs(other.velocity), math.hypot(deviation, abs(self.velocity))))

    @property
    def escorted_place(self) -> Point | None:
        """Where in the picture it was last seen, if the camera was moving with it."""
        return self._seen_position if abs(self._image_velocity) < MOTION.escort_speed * abs(self.velocity) else None

    def _adapt(self, surprise: float, step: float) -> None:
        """`surprise` is the squared error over its expected value."""
        least, most = MOTION.agility_range
        gain = gain_over(step, MOTION.agility_memory)
        self._agility = min(
            max(self._agility * (1 + gain * (min(2 * surprise, MOTION.most_surprise) - 1)), least), most
        )

    def _forget_velocity(self) -> None:
        self._position_variance = self._measurement_variance
        self._covariance = 0.0
        self._velocity_variance = (MOTION.first_speed * self.side) ** 2
