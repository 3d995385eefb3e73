"""An aircraft over the generated scene, with a camera on a gimbal."""

import math

import numpy as np
from pydantic import Field

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.schema import Schema
from siamhsft_ros.simulation.gimbal import SimulatedGimbal
from siamhsft_ros.simulation.scene import CARS
from siamhsft_ros.simulation.slanted import SlantedScene, View, car_position, car_velocity

ORBIT_RADIUS = 14.0  # metres, around the middle of the ring road
ORBIT_START = 1.2  # radians from east
FIRST_AIM = (0.1, -0.04)  # pan and tilt off the target, in shares of the field of view


class FlightPlan(Schema):
    width: int = Field(960, ge=64, le=3840, description="Of the picture, in pixels.")
    height: int = Field(540, ge=64, le=2160, description="Of the picture, in pixels.")
    horizontal_fov: float = Field(0.9, ge=0.05, le=2, description="Radians.")
    altitude: float = Field(40.0, ge=5, le=1000, description="Metres above the ground.")
    airspeed: float = Field(3.0, ge=0, le=30, description="Metres a second, on a circle; 0 hovers over its middle.")
    gimbal_lag: float = Field(0.12, ge=0.001, le=2, description="The time constant of the gimbal's motors, in seconds.")
    video_delay: float = Field(0.1, ge=0, le=10, description="Seconds from a frame's exposure to its arrival.")
    wood_scale: float = Field(1.0, ge=0.1, le=3, description="Widens the trees that the road passes under.")
    car: int = Field(0, ge=0, le=len(CARS) - 1, description="Which car is the target.")


class Flight:
    """Places are in metres east, north and up. Delaying the video is left to whoever carries it."""

    def __init__(self, plan: FlightPlan) -> None:
        self.plan, self.seconds = plan, 0.0
        self.focal_length = plan.width / 2 / math.tan(plan.horizontal_fov / 2)
        self.scene = SlantedScene((plan.width, plan.height), self.focal_length, plan.wood_scale)
        east, north, up = self.target_position() - self.position
        pan = math.atan2(north, east) + FIRST_AIM[0] * plan.horizontal_fov
        tilt = math.atan2(-up, math.hypot(east, north)) + FIRST_AIM[1] * plan.horizontal_fov
        self.gimbal = SimulatedGimbal(pan, tilt, plan.gimbal_lag)

    def step(self, seconds: float, pan_rate: float, tilt_rate: float) -> None:
        """As in REP 103, a positive pan turns left and a positive tilt turns down."""
        self.seconds += seconds
        self.gimbal.step(seconds, pan_rate, tilt_rate)

    @property
    def _orbit_angle(self) -> float:
        return ORBIT_START + self.plan.airspeed * self.seconds / ORBIT_RADIUS

    @property
    def position(self) -> Array:
        radius, angle = ORBIT_RADIUS if self.plan.airspeed else 0.0, self._orbit_angle
        return np.array([radius * math.cos(angle), radius * math.sin(angle), self.plan.altitude])

    @property
    def velocity(self) -> Array:
        return self.plan.airspeed * np.array([-math.sin(self._orbit_angle), math.cos(self._orbit_angle), 0])

    def target_position(self) -> Array:
        return car_position(self.seconds, self.plan.car)

    def target_velocity(self) -> Array:
        return car_velocity(self.seconds, self.plan.car)

    def view(self) -> View:
        return self.scene.render(self.seconds, self.position, self.gimbal.orientation, self.plan.car)
