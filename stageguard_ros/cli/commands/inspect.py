"""Show a recording's runs, topics, rates, orientations, joints, signals and trouble."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from stageguard_ros.cli import options
from stageguard_ros.cli.status import BAD_INPUT, CHECK_FAILED
from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.files.yaml_files import load_robot
from stageguard_ros.runtime.bundle import Bundle

if TYPE_CHECKING:
    from stageguard_ros.recordings.catalogue import Entry

_VERSION = 1


def configure(parser: ArgumentParser) -> None:
    options.add_recordings(parser)
    parser.add_argument("--model", help="Also say whether this bundle can run on the recording.")
    parser.add_argument("--task", default="", help="With --model: a task whose signals it needs.")
    options.add_robot(parser)
    options.add_json(parser)


def run(args: Namespace) -> int:
    bundle, robot = None if args.model is None else Bundle.find(args.model), load_robot(args.robot)
    if args.task and not bundle:
        raise StageGuardError("--task is read against a bundle; give --model too")
    has_task = bundle and (
        args.task or bundle.manifest.default_task or len(bundle.manifest.tasks) == 1
    )
    task = bundle.task(args.task) if bundle and has_task else None
    entries, episodes, errors = options.catalogue_from(args).entries, [], []
    for entry in entries:
        try:
            episodes.append(_inspect(entry, bundle, task, robot))
        except (StageGuardError, OSError) as error:
            if len(entries) == 1:
                raise
            errors.append({"id": entry.id, "error": str(error)})
    topics = _merged(episodes)
    if args.json:
        data = {"version": _VERSION, "topics": topics, "episodes": episodes, "errors": errors}
        print(json.dumps(data))
    else:
        _print(topics, episodes, errors)
    if errors:
        return BAD_INPUT
    return CHECK_FAILED if bundle and not all(e["model"]["runs"] for e in episodes) else 0


def _inspect(
    entry: Entry, bundle: Bundle | None, task: Task | None, robot: Robot
) -> dict[str, Any]:
    from stageguard_ros.audit.compatibility import check_compatibility, rig_for
    from stageguard_ros.recordings.inspection import inspect_signals, inspect_streams
    from stageguard_ros.recordings.rig import Rig

    result: dict[str, Any] = {"id": entry.id, "grouping": entry.grouping}
    result |= {"topics": inspect_streams(entry.episode), "signals": []}
    if bundle:
        try:
            chosen = check_compatibility(bundle, entry.episode, robot)
            rig = rig_for(bundle, robot)
            needed = rig.signals_of(task) if task else {}
            if task:
                rig.check(task, entry.episode)
            result["signals"] = inspect_signals(
                rig, entry.episode, [*{**rig.robot.signals, **needed}]
            )
            if unread := [s for s in result["signals"] if s["name"] in needed and not s["known"]]:
                raise StageGuardError(listing(unread[0]["problems"][:1]))
            result["model"] = {"runs": True, "cameras": chosen.cameras, "joints": chosen.joints}
        except StageGuardError as error:
            result["model"] = {"runs": False, "problem": str(error)}
    elif robot.signals:
        result["signals"] = inspect_signals(Rig.of(entry, robot), entry.episode, [*robot.signals])
    return {**result, "warnings": entry.episode.warnings}


def _merged(episodes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each topic once, with its counts added up and the rate of the first episode that has it."""
    topics: dict[tuple[str, str], dict[str, Any]] = {}
    for topic in (topic for episode in episodes for topic in episode["topics"]):
        key = topic["name"], topic["type"]
        if merged := topics.get(key):
            merged["count"] += topic["count"]
            merged["gaps"] = merged["gaps"] + topic["gaps"]
            for name in ("encodings", "joint_names", "effort_names", "problems"):
                merged[name] = list(dict.fromkeys(merged[name] + topic[name]))
            merged["joint_ranges"] = _widest(merged["joint_ranges"], topic["joint_ranges"])
        else:
            topics[key] = {**topic}
    return list(topics.values())


def _widest(*ranges: dict[str, list[float]]) -> dict[str, list[float]]:
    ends: dict[str, list[float]] = {}
    for name, span in (item for each in ranges for item in each.items()):
        ends.setdefault(name, []).extend(span)
    return {name: [min(values), max(values)] for name, values in ends.items()}


def _origins(episodes: list[dict[str, Any]]) -> dict[tuple[str, str], dict[str, list[object]]]:
    """For each topic, where its rate and orientation came from, and in which episodes."""
    found: dict[tuple[str, str], dict[str, list[object]]] = {}
    for episode in episodes:
        for topic in episode["topics"]:
            lines = found.setdefault((topic["name"], topic["type"]), {})
            if (
                topic["rate_hz"]
                and topic["rate_from"]
                and (topic["encodings"] or topic["joint_names"])
            ):
                line = f"rate: {topic['rate_hz']:.1f} Hz, from {topic['rate_from']}"
                lines.setdefault(line, []).append(episode["id"])
            if topic["orientation"]:
                line = f"orientation: {topic['orientation']}, from {topic['orientation_from']}"
                lines.setdefault(line, []).append(episode["id"])
    return found


def _about_joints(topic: dict[str, Any]) -> list[str]:
    ranges = topic["joint_ranges"]
    return [
        f"{name} ({ranges[name][0]:.3g} to {ranges[name][1]:.3g})" if name in ranges else name
        for name in topic["joint_names"]
    ]


def _where(note: str, ids: list[object], among: int) -> str:
    return note if len(ids) == among else f"{note} (in {listing(ids)})"


def _about_signal(signal: dict[str, Any]) -> list[str]:
    notes = [f"Warning: {problem}" for problem in signal["problems"]]
    if signal["low"] is None:
        return notes
    span = f"from {signal['low']:.4g} to {signal['high']:.4g}"
    return [f"Signal {signal['name']} reads {span}, at {signal['known']:.0%} of decisions", *notes]


def _print(
    topics: list[dict[str, Any]], episodes: list[dict[str, Any]], errors: list[dict[str, Any]]
) -> None:
    print(f"Episodes: {listing(episode['id'] for episode in episodes)}")
    groupings: dict[str, list[object]] = {}
    for episode in episodes:
        groupings.setdefault(f"Grouping: {episode['grouping']}", []).append(episode["id"])
    for note, ids in groupings.items():
        print(_where(note, ids, len(episodes)))
    _print_topics(topics, episodes)
    _print_notes(episodes)
    for error in errors:
        print(f"Cannot read {error['id']}: {error['error']}")


def _print_topics(topics: list[dict[str, Any]], episodes: list[dict[str, Any]]) -> None:
    width, origins = max((len(topic["name"]) for topic in topics), default=0), _origins(episodes)
    for topic in topics:
        rate = f"{topic['rate_hz']:.1f} Hz" if topic["rate_hz"] else ""
        print(f"{topic['name']:<{width}}  {topic['count']:>8}  {rate:>9}  {topic['type']}")
        lines = origins[topic["name"], topic["type"]]
        for line, ids in lines.items():
            print("    " + _where(line, ids, len({each for its in lines.values() for each in its})))
        gaps = [f"{gap['start']:.1f} to {gap['end']:.1f} s" for gap in topic["gaps"]]
        details = {
            "images": topic["encodings"],
            "joints": _about_joints(topic),
            "efforts": topic["effort_names"],
            "gaps": gaps,
            "trouble": topic["problems"],
        }
        for label, items in details.items():
            if items:
                print(f"    {label}: {listing(items, 40)}")


def _print_notes(episodes: list[dict[str, Any]]) -> None:
    verdicts: dict[str, list[object]] = {}
    for episode in episodes:
        notes = [f"Warning: {warning}" for warning in episode["warnings"]]
        notes += [note for signal in episode["signals"] for note in _about_signal(signal)]
        if (model := episode.get("model")) and model["runs"]:
            sources = [f"{name} from {stream}" for name, stream in model["cameras"].items()]
            notes.append(f"The bundle can run, on {listing([*sources, *model['joints']])}")
        elif model:
            notes.append(f"The bundle cannot run: {model['problem']}")
        for note in notes:
            verdicts.setdefault(note, []).append(episode["id"])
    for note, ids in verdicts.items():
        print(_where(note, ids, len(episodes)))
