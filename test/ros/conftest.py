import os
import uuid
from contextlib import ExitStack

import pytest

rclpy = pytest.importorskip("rclpy")


@pytest.fixture(scope="session")
def ros():
    os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 60)  # away from any robot, and from other test runs
    rclpy.init(args=[])
    yield
    rclpy.shutdown()


@pytest.fixture
def make_rig(ros, tmp_path):
    from rig import Rig

    with ExitStack() as stack:
        yield lambda: Rig(f"/test_{uuid.uuid4().hex[:8]}", tmp_path, stack)


@pytest.fixture
def rig(make_rig):
    return make_rig()
