"""A single-target tracker for drone cameras."""

from pkgutil import extend_path

from siamhsft_ros.core.result import Result, State
from siamhsft_ros.tracking.settings import Settings
from siamhsft_ros.tracking.tracker import Tracker

# Lets a checkout find the msg and srv modules that the ROS build generates.
__path__ = extend_path(__path__, __name__)
__all__ = ["Result", "Settings", "State", "Tracker"]
