"""Catches a misspelt parameter or launch argument, which ROS would ignore in silence."""

from dataclasses import fields
from difflib import get_close_matches

from stageguard_ros.ros.executor.settings import ExecutorSettings
from stageguard_ros.ros.settings import SCHEMAS

# The two nodes may share a launch file or a parameter file, so neither's names are mistakes.
SETTING_NAMES = frozenset(
    {item.name for schema in (*SCHEMAS, ExecutorSettings) for item in fields(schema)}
    | {"use_sim_time", "namespace", "params_file"}
)

_LIKENESS = 0.75


def misspelling(name: str) -> str:
    """A warning, if the name is near that of a setting. Otherwise nothing."""
    close = get_close_matches(name.lower(), SETTING_NAMES, n=1, cutoff=_LIKENESS)
    if name in SETTING_NAMES or not close:
        return ""
    return f"'{name}' is no parameter, and is ignored; did you mean '{close[0]}'?"
