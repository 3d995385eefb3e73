"""Packages that only some users need."""

import shlex
import sys
from importlib import import_module
from types import ModuleType


def require(module: str, package: str, purpose: str) -> ModuleType:
    """Imports the module, or raises a RuntimeError with the line that installs its package."""
    try:
        return import_module(module)
    except ImportError as error:
        line = f"{shlex.quote(sys.executable)} -m pip install {package}"
        raise RuntimeError(f"{purpose} needs {package} ({error}). Install it with: {line}") from None
