"""Imports a format's library when that format is opened, so that no other format needs it."""

import importlib
from types import ModuleType

from stageguard_ros.core.errors import StageGuardError


def require(module: str, purpose: str) -> ModuleType:
    """`purpose` starts the error's sentence, as in "reading HDF5 files"."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except Exception as error:  # A build for another NumPy raises ValueError or AttributeError.
        if isinstance(error, ModuleNotFoundError) and error.name == package:
            raise StageGuardError(
                f"{purpose} needs {package}; install it with "
                "pip install 'stageguard-ros[recordings]'"
            ) from error
        reason = " ".join(str(error).split())[:200]
        raise StageGuardError(
            f"{purpose} needs {package}, which is installed but fails on import "
            f"({type(error).__name__}: {reason}); install a release of {package} that suits "
            "this Python and NumPy. `stageguard doctor` says more"
        ) from error
