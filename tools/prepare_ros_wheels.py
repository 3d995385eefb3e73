"""Makes PyPI's ROS wheels fit to build against, and supplies the vision_msgs that they lack.

Run by ./dev with the folder that takes the generated package.
"""

import re
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import numpy

# A test holds these to the type hash of the real package.
VISION_MSGS = {
    "Point2D": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id",
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
}
MANIFEST = """<package format="3">
  <name>vision_msgs</name><version>4.1.1</version><license>Apache-2.0</license>
  <description>The 2D detection messages, generated for development.</description>
  <maintainer email="maintainers@siamhsft-ros.invalid">siamhsft_ros maintainers</maintainer>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
CMAKE = """cmake_minimum_required(VERSION 3.16)
project(vision_msgs)
foreach(dependency ament_cmake rosidl_default_generators std_msgs geometry_msgs)
  find_package(${dependency} REQUIRED)
endforeach()
file(GLOB messages RELATIVE ${CMAKE_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(vision_msgs ${messages} DEPENDENCIES std_msgs geometry_msgs)
ament_package()
"""


def repair_include_folders() -> None:
    """The wheels' CMake files name folders on the machine that built them."""
    here = f"{sysconfig.get_path('include')};{numpy.get_include()}"
    for export in Path(sys.prefix).glob("share/*/cmake/*_pyExport.cmake"):
        export.write_text(re.sub(r'/opt/python/[^"]*/numpy/_?core/include', here, export.read_text()))


def write_vision_msgs(package: Path) -> None:
    (package / "msg").mkdir(parents=True, exist_ok=True)
    (package / "package.xml").write_text(MANIFEST)
    (package / "CMakeLists.txt").write_text(CMAKE)
    for name, fields in VISION_MSGS.items():
        (package / "msg" / f"{name}.msg").write_text(fields.replace("; ", "\n") + "\n")


if __name__ == "__main__":
    sources = Path(sys.argv[1])
    sources.mkdir(exist_ok=True)
    repair_include_folders()
    installed = find_spec("vision_msgs")
    if not (installed and str(installed.origin).startswith(sys.prefix)):
        write_vision_msgs(sources / "vision_msgs")
