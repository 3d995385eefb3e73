"""ONNX Runtime 1.21 and 1.22, at least, abort as they load on ARM boards that have cores switched off."""

import logging
import subprocess
import sys
from functools import cache
from pathlib import Path

CORES = Path("/sys/devices/system/cpu")
TRIAL = "import onnxruntime"

logger = logging.getLogger(__name__)


@cache
def onnxruntime_aborts() -> bool:
    """An abort cannot be caught, so where a power mode has switched cores off, another process tries first."""
    if all(switch.read_text().strip() == "1" for switch in CORES.glob("cpu[0-9]*/online")):
        return False
    if subprocess.run([sys.executable, "-c", TRIAL], capture_output=True).returncode >= 0:
        return False
    logger.warning(
        "ONNX Runtime crashes here, because some cores are switched off. That leaves the slow eager engine for the "
        "CPU. Upgrade onnxruntime, or choose a power mode with all cores (nvpmodel on a Jetson)."
    )
    return True
