"""What the findings of many episodes add up to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from statistics import median

from stageguard_ros.audit.findings import FAILED, NOT_STARTED, SUCCESS, UNKNOWN, Json
from stageguard_ros.core.plan.task import Task
from stageguard_ros.evaluation.statistics import Matches, wilson_interval


def summarise(episodes: Sequence[Json], task: Task) -> Json:
    runs = [r for episode in episodes for r in episode["runs"] if r["outcome"] != NOT_STARTED]
    outcomes = Counter(run["outcome"] for run in runs)
    summary: Json = {
        "runs": len(runs),
        **{outcome: outcomes[outcome] for outcome in (SUCCESS, FAILED, UNKNOWN)},
        "success_rate": outcomes[SUCCESS] / len(runs) if runs else None,
        "success_interval": [round(x, 4) for x in wilson_interval(outcomes[SUCCESS], len(runs))],
        "stages": [_stage(index, task, runs) for index in range(len(task.leaves))],
    }
    if labelled := [episode["matches"] for episode in episodes if "matches" in episode]:
        summary["labelled_episodes"] = len(labelled)
        for kind in labelled[0]:
            total = sum((Matches(**matches[kind]) for matches in labelled), Matches())
            summary[kind] = {**asdict(total), "f1": total.f1}
    return summary


def _stage(index: int, task: Task, runs: Sequence[Json]) -> Json:
    name = task.leaves[index].name
    # Time spent failing at a stage says nothing about how long it takes.
    passed = [r for r in runs if not r["stage"] or task.index(r["stage"]) > index]
    durations = [run["stage_durations_s"].get(name, 0.0) for run in passed]
    return {
        "stage": name,
        "completed": len(passed),
        "failed": sum(run["outcome"] == FAILED and run["stage"] == name for run in runs),
        "median_s": round(median(durations), 3) if durations else None,
        "longest_s": max(durations, default=None),
    }
