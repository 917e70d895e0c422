"""Where StageGuard keeps things."""

import os
import sys
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError


def cache_folder() -> Path:
    """For what can be made again: assembled bundles and engines."""
    if chosen := os.environ.get("STAGEGUARD_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stageguard"


def shipped(name: str) -> Path:
    """A file or folder that comes with the package, such as `models`."""
    package = Path(__file__).resolve().parents[1]
    places = [package.parent] if (package.parent / "package.xml").exists() else []  # A checkout.
    places += [p / "share" / "stageguard_ros" for p in (*package.parents[:5], Path(sys.prefix))]
    for place in places:
        if (place / name).exists():
            return place / name
    raise StageGuardError(f"the package's own '{name}' is missing; reinstall StageGuard")
