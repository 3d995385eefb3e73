#!/usr/bin/env bash
# Installs the committed tree as users would, and runs the main job from outside the checkout.
# Slow, so not part of ./dev test. Run it as: ./dev run tools/check_installs.sh [CHECK...]
#   colcon symlink   a workspace, without and with --symlink-install
#   wheel git        the library and command line in a fresh environment with no ROS
#   cv_bridge        the image tests beside the numpy and OpenCV that PyPI's cv_bridge needs
#   mavlink          the MAVLink tests beside the oldest pymavlink and PyAV that setup.py allows
#   jammy            the install page's build over Ubuntu 22.04's Python and packages; needs python3.10
# For wheel and git, PYTHON names the interpreter and PINS adds requirements, such as "numpy<2".
set -eo pipefail

root=$(dirname "$(dirname "$(readlink -f "$0")")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone -q "$root" "$scratch/ws/src/siamhsft_ros"
cd "$scratch"

build() {
  (cd ws && rm -rf build install && colcon build "$@" --cmake-args -DPython3_EXECUTABLE="$(command -v python)") >build.log 2>&1 ||
    { tail -n 40 build.log; exit 1; }
  source ws/install/local_setup.bash
  python -c "import siamhsft_ros as s; assert s.__file__.startswith('$scratch'), s.__file__"
}

workspace() {
  build "$@"
  python -m siamhsft_ros.nodes.demo --seconds 4 | tail -n 3
  # The guidance and MAVLink tests start their nodes from this install.
  pytest -q "$root"/test/ros/test_{guidance,mavlink_node}.py | tail -n 1
}

# Two environments stand for the distribution and for the user's, which sees it.
jammy() {
  unset PYTHONPATH
  python3.10 -m venv system
  system/bin/pip install -q --no-compile $(grep -E '^(ros-|colcon-|catkin-pkg|cmake|empy)' "$root/requirements/dev.lock") \
    aiohttp==3.8.1 numpy==1.21.5 opencv-python-headless==4.5.4.60 packaging==21.3 pillow==9.0.1 pyyaml setuptools==59.6.0 tqdm==4.57.0
  system/bin/python "$root/tools/prepare_ros_wheels.py" ws/src
  python3.10 -m venv user
  echo "$scratch/system/lib/python3.10/site-packages" >user/lib/python3.10/site-packages/system.pth
  export PATH=$scratch/user/bin:$scratch/system/bin:$PATH LD_LIBRARY_PATH=$scratch/system/lib
  export AMENT_PREFIX_PATH=$scratch/system CMAKE_PREFIX_PATH=$scratch/system COLCON_PREFIX_PATH=
  eval "$(grep -m 1 '^pip install' "$root/docs/install.md") -q --no-compile"
  pip install -q --no-compile "setuptools>=77" # torch brings such a setuptools
  build
}

without_ros() {
  python - <<'PYTHON'
import pathlib, cv2
from siamhsft_ros.simulation.scene import AerialScene
scene, clip = AerialScene(), pathlib.Path("clips/car")
clip.mkdir(parents=True, exist_ok=True)
with open(clip / "groundtruth.txt", "w") as truth:
    for number in range(30):
        frame, box = scene.render(number / 10, scene.target_position(1))
        cv2.imwrite(f"{clip}/{number}.jpg", frame)
        print(*box, file=truth)
PYTHON
  unset PYTHONPATH LD_LIBRARY_PATH
  export XDG_CACHE_HOME=$scratch/cache
  "${PYTHON:-$(readlink -f "$(command -v python)")}" -m venv --clear plain
  plain/bin/pip install -q "$1" ${PINS:-torch==2.13.0} 2>&1 | { grep -v ^WARNING || true; }
  plain/bin/python -V
  plain/bin/pip list 2>/dev/null | grep -iE '^(numpy|opencv|torch |onnxruntime)'
  plain/bin/siamhsft track clips/car --box $(head -n 1 clips/car/groundtruth.txt)
  [[ $(grep -c TRACKING car_boxes.csv) == 30 ]]
  plain/bin/siamhsft eval clips --engine onnx_f32 --output report | tail -n 3
}

(($#)) || set -- colcon symlink wheel git cv_bridge mavlink jammy
for check; do
  echo "== $check"
  case $check in
    colcon) (workspace) ;;
    symlink) (workspace --symlink-install) ;;
    wheel)
      python -m pip wheel -q --no-deps -w dist ./ws/src/siamhsft_ros 2>/dev/null
      (without_ros dist/*.whl)
      ;;
    jammy) (jammy) ;;
    git) (without_ros "git+file://$root") ;;
    cv_bridge)
      python -m pip install -q --no-deps --target bridge cv-bridge==1.13.0.post0 numpy==2.2.6 \
        opencv-python-headless==4.12.0.88 2>/dev/null
      PYTHONPATH=$scratch/bridge:$PYTHONPATH pytest -q "$root/test/ros/test_images.py" "$root/test/test_camera_model.py"
      ;;
    mavlink)
      python -m pip install -q --no-deps --target oldest pymavlink==2.4.47 av==14.2.0 2>/dev/null
      PYTHONPATH=$scratch/oldest:$PYTHONPATH pytest -q "$root"/test/test_mavlink_*.py
      ;;
    *) echo "unknown check $check" >&2; exit 2 ;;
  esac
done
