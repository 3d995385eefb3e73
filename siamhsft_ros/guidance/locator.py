"""Turns one target's boxes into a line of sight and, given the camera's pose, a place on the ground."""

import math
from dataclasses import dataclass

import numpy as np

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.camera.lens import Lens
from siamhsft_ros.camera.poses import CameraPose
from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.result import Result, State
from siamhsft_ros.guidance.course import Course
from siamhsft_ros.guidance.ego_motion import EgoMotion, View
from siamhsft_ros.guidance.ground import GroundFilter, GroundFix, GroundSettings, measure
from siamhsft_ros.guidance.line_of_sight import SightFilter, sight_of
from siamhsft_ros.guidance.sight import Sight
from siamhsft_ros.tracking.tuning import gain_over

SIZE_MEMORY = 0.7  # seconds
SIZE_TOLERANCE = 0.12  # of its usual width and height; beyond it a box is cut by cover, or takes in a neighbour


@dataclass(frozen=True)
class Location:
    sight: Sight
    angular_size: Array
    stabilised_direction: Array  # in the pose's frame, or with none in the camera's first
    fix: GroundFix | None  # only while the target is seen
    range: float  # NaN if unknown
    ground_problem: str


class Locator:
    def __init__(self) -> None:
        self._last: View | None = None
        self._ego = EgoMotion()
        self._sight: SightFilter | None = None
        self._seen_at = -math.inf
        self._size = self._usual_size = np.zeros(2)
        self._ground: GroundFilter | None = None
        self._ground_course = Course()
        self._ground_problem = self._fixed_frame = ""

    def update(
        self, result: Result, context: FrameContext, lens: Lens, pose: CameraPose | None, settings: GroundSettings
    ) -> Location:
        """A ValueError says why there is no line of sight."""
        view = View(context, lens, pose)
        self._follow_camera(view)
        return self._see(result, view, settings) if result.state is State.TRACKING else self._predict(view)

    def _follow_camera(self, view: View) -> None:
        last, self._last = self._last, view
        if last and self._sight and (turn := self._ego.turn(last, view)) is not None:
            self._sight.turn(turn)
        if view.pose and view.pose.frame_id != self._fixed_frame:
            self._fixed_frame = view.pose.frame_id
            self._forget_ground()

    def _see(self, result: Result, view: View, settings: GroundSettings) -> Location:
        time, ray = view.context.time, view.lens.rays(result.centre)[0]
        self._size = np.array(view.lens.angular_size(result.box))
        unseen = min(time - self._seen_at, view.context.usual_step)
        gain = gain_over(unseen, SIZE_MEMORY) if self._sight else 1.0
        self._usual_size, self._seen_at = self._usual_size + gain * (self._size - self._usual_size), time
        misfit = max(float((np.abs(self._size - self._usual_size) - SIZE_TOLERANCE * self._usual_size).max()), 0)

        self._sight = self._sight or SightFilter(time, ray)
        sight = Sight(ray, self._sight.see(time, ray, not misfit), self._ego.stabilisation, view.lens.fov)
        fix = self._place_on_ground(ray, misfit, view, settings)
        distance = math.dist(fix.position, view.pose.position) if fix and view.pose else math.nan
        return self._location(sight, view, fix, distance)

    def _place_on_ground(self, ray: Array, misfit: float, view: View, settings: GroundSettings) -> GroundFix | None:
        context, self._ground_problem = view.context, ""
        if not view.pose:
            self._ground_course = Course()
            return None
        try:
            measured = measure(ray, self._usual_size, misfit, view.pose, context.usual_step, settings)
        except ValueError as error:
            self._forget_ground()
            self._ground_problem = str(error)
            return None
        if self._ground:
            self._ground.update(context.time, measured)
        else:
            self._ground = GroundFilter(context.time, measured)
        self._ground_course.add(context.time, measured.middle, not misfit)
        return self._ground.fix(settings)

    def _predict(self, view: View) -> Location:
        if not self._sight:
            raise ValueError("the target has not been seen on a live, calibrated picture")
        time, distance = view.context.time, math.nan
        ray, rate = self._sight.predict(time)
        if view.pose and self._ground_course:
            line = self._ground_course.line
            offset = line.at(time) - view.pose.position
            distance = math.hypot(*offset)
            if view.pose.is_steady_for(view.lens):  # this prediction also holds when the aircraft brakes or turns
                direction, turning = sight_of(offset, line.velocity - self._ego.velocity)
                ray, rate = direction @ view.pose.orientation, turning @ view.pose.orientation
        sight = Sight(ray, rate, self._ego.stabilisation, view.lens.fov, False, time - self._seen_at)
        return self._location(sight, view, None, distance)

    def _location(self, sight: Sight, view: View, fix: GroundFix | None, distance: float) -> Location:
        assert self._sight
        orientation = view.pose.orientation if view.pose else self._sight.orientation
        return Location(sight, self._size, orientation @ sight.direction, fix, distance, self._ground_problem)

    def _forget_ground(self) -> None:
        self._ground, self._ground_course = None, Course()
