"""For pip: the library and the command line, with no ROS. colcon builds from CMakeLists.txt."""

from xml.etree import ElementTree

from setuptools import find_packages, setup

manifest = ElementTree.parse("package.xml")

setup(
    name=manifest.findtext("name"),
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=["siamhsft_ros*"]),
    package_data={"siamhsft_ros": ["weights/*.safetensors", "console/static/*"]},
    install_requires=[
        "av>=14.2",
        "matplotlib",
        "numpy>=1.22",
        "onnx",
        "onnxruntime>=1.16",
        "opencv-python-headless>=4.5",
        "pillow",
        "platformdirs",
        "pydantic>=2",
        "pyyaml",
        "rosbags>=0.11.9",
        "safetensors",
        "torch>=2.3",
        "tqdm",
    ],
    extras_require={
        "mavlink": ["pymavlink>=2.4.47", "pyserial"],
        "train": ["huggingface_hub", "pycocotools", "torch>=2.9"],
    },
    entry_points={"console_scripts": ["siamhsft = siamhsft_ros.cli:main"]},
)
