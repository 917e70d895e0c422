"""Where StageGuard keeps things."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError


def cache_folder() -> Path:
    """For what can be made again: assembled bundles and engines."""
    if chosen := os.environ.get("STAGEGUARD_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stageguard"


def shipped_models() -> Path:
    package = Path(__file__).resolve().parents[1]
    prefixes = [*package.parents[:5], Path(sys.prefix)]
    places = [package.parent / "models"]  # A checkout, or a colcon install with symlinks.
    places += [prefix / "share" / "stageguard_ros" / "models" for prefix in prefixes]
    for place in places:
        if any(place.glob("*/bundle.json")):
            return place
    raise StageGuardError("the shipped student is missing; reinstall, or name a model folder")
