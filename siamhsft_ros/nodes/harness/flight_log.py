"""Sets what the tracker says of the simulated flight beside the truth, for the demo and the benchmark."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from vision_msgs.msg import Detection2D

from siamhsft_ros.core.boxes import Array, Centred, iou, to_centred, to_top_left
from siamhsft_ros.guidance.ground import WITHIN_95
from siamhsft_ros.msg import TrackerStatus
from siamhsft_ros.nodes.adapters.messages import from_xyz
from siamhsft_ros.nodes.adapters.runtime import TRACKER_NAME, to_seconds
from siamhsft_ros.nodes.harness.remote import Remote
from siamhsft_ros.nodes.simulator_node import SIMULATOR_NAME
from siamhsft_ros.srv import SetTarget

KEPT = 20_000  # messages; about the last ten minutes
SETTLING_SECONDS = 1.5  # for the gimbal and the filters, after the target is chosen or comes out of cover


@dataclass(frozen=True)
class GroundError:
    metres: float
    metres_per_second: float
    is_inside_ellipse: bool


@dataclass(frozen=True)
class Moment:
    """One frame."""

    stamp: float
    is_whole: bool  # the trees hide none of the car
    is_hidden: bool  # they hide all of it
    is_settled: bool
    is_tracking: bool
    overlap: float  # of the box with the true one
    offset: Array  # of the car from the picture's centre, in pixels
    size: Array  # of the picture
    ground_error: GroundError | None

    @property
    def is_held(self) -> bool:
        return self.is_tracking and self.overlap > 0.5


class FlightLog:
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self.statuses = remote.collect(TrackerStatus, f"{TRACKER_NAME}/status", KEPT)
        self.odometries = remote.collect(Odometry, f"{TRACKER_NAME}/odometry", KEPT)
        self._true_boxes = remote.collect(Detection2D, f"{SIMULATOR_NAME}/truth", KEPT)
        self._true_places = remote.collect(Odometry, f"{SIMULATOR_NAME}/true_odometry", KEPT)

    def pick_the_car(self, label: str) -> SetTarget.Response:
        def newest_truth() -> Detection2D | None:
            return _by_stamp(self._true_boxes).get(_stamp(self.statuses[-1])) if self.statuses else None

        truth = self._remote.wait_for(newest_truth, "the scene")
        return self._remote.set_target(tuple(to_top_left(_centred_box(truth))), truth.header.stamp, label)

    def wait_for_take_off(self) -> None:
        """A simulator that waits for steering starts once every link of the loop has been discovered."""
        places = self._true_places
        self._remote.wait_for(lambda: places and self._has_moved(places[-1]), "the gimbal to turn")

    def _has_moved(self, truth: Odometry) -> bool:
        return truth.pose.pose != self._true_places[0].pose.pose

    def moments(self, track_id: str) -> list[Moment]:
        boxes, places, odometries = map(_by_stamp, (self._true_boxes, self._true_places, self.odometries))
        moments: list[Moment] = []
        unsettled_at = 0.0
        for status in self.statuses:
            if status.id != track_id or (truth := boxes.get(stamp := _stamp(status))) is None:
                continue
            shown, actual = truth.results[0].hypothesis.score, _centred_box(truth)
            place, odometry = places.get(stamp), odometries.get(stamp)
            if shown < 1 or not moments or (place and not self._has_moved(place)):
                unsettled_at = stamp
            size = np.array([status.image_width, status.image_height])
            moment = Moment(
                stamp=stamp,
                is_whole=shown == 1,
                is_hidden=shown == 0,
                is_settled=stamp - unsettled_at > SETTLING_SECONDS,
                is_tracking=status.state == TrackerStatus.TRACKING,
                overlap=float(iou(to_centred([status.x, status.y, status.width, status.height]), actual)),
                offset=actual[:2] - size / 2,
                size=size,
                ground_error=_ground_error(odometry, place) if odometry and place else None,
            )
            moments.append(moment)
        return moments


def _stamp(message: Any) -> float:
    return to_seconds(message.header.stamp)


def _by_stamp(messages: Iterable[Any]) -> dict[float, Any]:
    return {_stamp(message): message for message in messages}


def _centred_box(detection: Detection2D) -> Centred:
    box = detection.bbox
    return Centred(np.array([box.center.position.x, box.center.position.y, box.size_x, box.size_y]))


def _ground_error(odometry: Odometry, truth: Odometry) -> GroundError:
    error = (from_xyz(odometry.pose.pose.position) - from_xyz(truth.pose.pose.position))[:2]
    velocity_error = from_xyz(odometry.twist.twist.linear) - from_xyz(truth.twist.twist.linear)
    surprise = error @ np.linalg.solve(odometry.pose.covariance.reshape(6, 6)[:2, :2], error)
    return GroundError(float(np.linalg.norm(error)), float(np.linalg.norm(velocity_error)), bool(surprise < WITHIN_95))
