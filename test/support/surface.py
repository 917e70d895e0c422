"""The public surface as data, so that a test can hold it to that of a release."""

import argparse
import inspect
import re
from dataclasses import fields

from stageguard_ros.cli.main import build_parser
from stageguard_ros.ros.executor.settings import ExecutorSettings
from stageguard_ros.ros.settings import SCHEMAS


def flags(parser=None, command="stageguard"):
    found = {}
    for action in (parser or build_parser())._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, child in action.choices.items():
                found |= flags(child, f"{command} {name}")
        elif not isinstance(action, argparse._HelpAction):
            for name in action.option_strings or [action.dest]:
                found[f"{command} {name}"] = {
                    "action": type(action).__name__.strip("_"),
                    "type": getattr(action.type, "__name__", None),
                    "nargs": action.nargs,
                    "default": str(action.default),
                    "required": action.required,
                    "choices": [str(choice) for choice in action.choices or ()],
                }
    return found


def parameters():
    nodes = {"monitor": SCHEMAS, "executor": [ExecutorSettings]}
    return {
        f"{node} {item.name}": {
            "default": repr(item.default),
            "bounds": [*(item.metadata["bounds"] or ())],
            "choices": [*item.metadata["choices"]],
        }
        for node, schemas in nodes.items()
        for schema in schemas
        for item in fields(schema)
    }


def interfaces(root):
    """For each message, service and action: the fields and constants of each part, in order."""
    found = {}
    for path in sorted(p for kind in ("msg", "srv", "action") for p in (root / kind).iterdir()):
        for number, part in enumerate(re.sub(r"#.*", "", path.read_text()).split("---")):
            lines = [" ".join(line.split()) for line in part.splitlines() if line.strip()]
            found[f"{path.name} {number}"] = {
                "fields": [line for line in lines if "=" not in line],
                "constants": [line for line in lines if "=" in line],
            }
    return found


def signatures():
    from stageguard_ros.ros import behaviours
    from stageguard_ros.ros.executor.goals import WatchGoal

    return {
        each.__name__: [*inspect.signature(each).parameters]
        for each in (behaviours.WatchStage, behaviours.UntilStageDone, WatchGoal)
    }


def graph(node, namespace):
    """The topics and services that the monitor in `namespace` offers, with their types."""
    offered = [
        *node.get_publisher_names_and_types_by_node("stageguard", namespace),
        *node.get_service_names_and_types_by_node("stageguard", namespace),
    ]
    return {
        name.removeprefix(namespace): kinds[0]
        for name, kinds in sorted(offered)
        if kinds[0].startswith(("stageguard_ros", "sensor_msgs", "diagnostic_msgs"))
    }


def key_paths(value, path=""):
    """Every key of a JSON value, as in `episodes[].runs[].outcome`."""
    if isinstance(value, dict):
        return {
            found
            for key, child in value.items()
            for found in (f"{path}.{key}".lstrip("."), *key_paths(child, f"{path}.{key}"))
        }
    if isinstance(value, list):
        return {found for child in value for found in key_paths(child, f"{path}[]")}
    return set()
