"""What the findings of many episodes add up to."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from stageguard_ros.audit.findings import MATCHED, Json
from stageguard_ros.core.causes import Cause
from stageguard_ros.core.plan.task import Task
from stageguard_ros.evaluation import metrics
from stageguard_ros.evaluation.metrics import FAILED, NOT_STARTED, SUCCESS, UNKNOWN
from stageguard_ros.evaluation.statistics import wilson_interval


def summarise(episodes: Sequence[Json], task: Task, counts: metrics.Counts) -> Json:
    runs = [r for episode in episodes for r in episode["runs"] if r["outcome"] != NOT_STARTED]
    outcomes = Counter(run["outcome"] for run in runs)
    summary: Json = {
        "runs": len(runs),
        **{outcome: outcomes[outcome] for outcome in (SUCCESS, FAILED, UNKNOWN)},
        "success_rate": outcomes[SUCCESS] / len(runs) if runs else None,
        "success_interval": [round(x, 4) for x in wilson_interval(outcomes[SUCCESS], len(runs))],
        "stages": [_stage(index, task, runs) for index in range(len(task.leaves))],
        "causes": _causes(episodes),
    }
    if counts:
        summary["run_verdicts"] = metrics.verdict_figures(counts)
    if labelled := sum("matches" in episode for episode in episodes):
        summary |= {"labelled_episodes": labelled, **metrics.event_figures(counts)}
        for kind in MATCHED:
            summary[kind.value] = metrics.matches(counts, kind) | {"f1": metrics.f1(counts, [kind])}
    return summary


def _causes(episodes: Sequence[Json]) -> Json:
    """`events` also counts the mishaps from which a run recovered."""
    failed, events = Counter[str](), Counter[str]()
    for episode in episodes:
        failed.update(run["cause"] for run in episode["runs"])
        counted = {run["run"] for run in episode["runs"] if run["outcome"] != NOT_STARTED}
        events.update(each["cause"] for each in episode["transitions"] if each["run"] in counted)
    names = (cause.value for cause in Cause)
    return {name: {"failed_runs": failed[name], "events": events[name]} for name in names}


def _stage(index: int, task: Task, runs: Sequence[Json]) -> Json:
    name = task.leaves[index].name
    # Time spent failing at a stage says nothing about how long it takes.
    passed = [r for r in runs if name in r["done_stages"]]
    durations = [run["stage_durations_s"].get(name, 0.0) for run in passed]
    return {
        "stage": name,
        "completed": len(passed),
        "failed": sum(run["outcome"] == FAILED and run["stage"] == name for run in runs),
        "median_s": round(median(durations), 3) if durations else None,
        "longest_s": max(durations, default=None),
    }
