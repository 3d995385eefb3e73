"""What to set when frames are too large for the transport, in the terms of the middleware in use."""

import os
import shutil

from rclpy.utilities import get_rmw_implementation_identifier

PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
LEAST_SHARED_MEMORY = 128 << 20  # for a camera and the tracker, each with the large-image profile


def cure_for_lost_frames() -> str:
    middleware = get_rmw_implementation_identifier()
    if "fastrtps" in middleware:
        renamed = os.environ.get("ROS_DISTRO", "") >= "kilted"  # releases are named in alphabetical order
        profile = "share/siamhsft_ros/config/fastdds_large_images.xml"
        return f"make the publisher reliable, or start it with {PROFILE_VARIABLES[renamed]} naming {profile}"
    return f"make the publisher reliable, or enlarge the receive buffers of {middleware} and net.core.rmem_max"


def shared_memory_problem() -> str | None:
    """Fast DDS falls back to UDP where a profile's segment does not fit."""
    has_profile = "fastrtps" in get_rmw_implementation_identifier() and any(map(os.environ.get, PROFILE_VARIABLES))
    if (
        has_profile
        and os.path.isdir("/dev/shm")
        and (size := shutil.disk_usage("/dev/shm").total) < LEAST_SHARED_MEMORY
    ):
        return (
            f"/dev/shm holds only {size >> 20} MB, and each node with the large-image profile takes 40 MB. "
            "In Docker, run with --ipc=host or --shm-size=512m"
        )
    return None
