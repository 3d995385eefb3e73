"""Packages that only some users need."""

import shlex
import sys
from importlib import import_module
from types import ModuleType


def require(module: str, package: str, purpose: str, recent_name: str = "") -> ModuleType:
    """Imports the module, or raises a RuntimeError with the line that installs its package.

    recent_name: something in the module that versions too old for us lack.
    """
    line = f"{shlex.quote(sys.executable)} -m pip install {package}"
    try:
        imported = import_module(module)
    except ImportError as error:
        raise RuntimeError(f"{purpose} needs {package} ({error}). Install it with: {line}") from None
    if recent_name and not hasattr(imported, recent_name):
        raise RuntimeError(f"{purpose} needs a newer {package}. Install it with: {line} --upgrade")
    return imported
