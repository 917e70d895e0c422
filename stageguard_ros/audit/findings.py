"""From one episode's result to what an engineer asks: which runs failed, where, and why."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby, pairwise
from typing import Any

from stageguard_ros.audit.result import Result
from stageguard_ros.core.causes import Diagnosis
from stageguard_ros.core.events import Kind, State, Status, Transition, cursors_after
from stageguard_ros.core.explanations import Explanation
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.task import Task
from stageguard_ros.evaluation import metrics
from stageguard_ros.evaluation.cuts import Cut
from stageguard_ros.evaluation.process_metrics import process_metrics
from stageguard_ros.recordings.labelled import Source

Json = dict[str, Any]

MATCHED = (Kind.ADVANCE, Kind.REGRESS)


def findings(result: Result, task: Task) -> Json:
    groups = groupby(result.statuses, lambda status: status.episode_id)
    runs = {episode_id: list(statuses) for episode_id, statuses in groups}
    numbers = {episode_id: number for number, episode_id in enumerate(runs, start=1)}
    outcomes = metrics.run_outcomes(result.statuses, result.transitions, result.cut)
    return {
        "duration_s": _time(result.statuses[-1]),
        "transitions": [
            _transition(t, result.explain(t, task), numbers[t.episode_id])
            for t in result.transitions
        ],
        "runs": [
            {"run": numbers[key]}
            | _run(task, outcome, its, [t for t in result.transitions if t.episode_id == key])
            # A monitor that ended blind cannot blame the robot.
            | _cause(result.diagnoses.get(key) if outcome == metrics.FAILED else None)
            for (key, its), outcome in zip(runs.items(), outcomes, strict=True)
        ],
        "cut_short": result.cut is not Cut.NONE,
        "warnings": list(result.warnings),
        "backend": result.backend,
    }


def against_truth(
    result: Result, source: Source, tolerance_s: float
) -> tuple[Json, metrics.Counts]:
    counts = metrics.count_verdict(source.true_run, result.statuses, result.transitions, result.cut)
    found: Json = {"true_outcome": metrics.SUCCESS if source.true_run.succeeded else metrics.FAILED}
    if (truth := source.truth).labels:
        counts.update(metrics.count_events(truth, result.transitions, tolerance_s))
        found["true_transitions"] = [
            {"time": t.time_s, "kind": t.kind.value, "stage": t.stage}
            | {"active_stage": truth.cursor(t.time_s).name}
            for t in truth.course
        ]
        found["matches"] = {kind.value: metrics.matches(counts, kind) for kind in MATCHED}
        found["wrong_advances"] = counts["wrong_advances"]
    return found, counts


def _time(moment: Status | Transition | Diagnosis) -> float:
    return round(moment.time_s, 3)


def _transition(transition: Transition, explanation: Explanation, run: int) -> Json:
    return {
        "time": _time(transition),
        "kind": transition.kind.value,
        "stage": transition.stage,
        "repetition": transition.repetition,
        "run": run,
        "probability": round(transition.probability, 3),
        "reason": transition.reason,
        "explanation": explanation.text,
        "explanation_source": explanation.source,
        **_cause(transition.diagnosis),
    }


def _cause(diagnosis: Diagnosis | None) -> Json:
    if diagnosis is None:
        return dict.fromkeys(("cause", "cause_text", "cause_time", "cause_region"))
    region = diagnosis.region
    return {
        "cause": diagnosis.cause.value,
        "cause_text": diagnosis.text,
        "cause_time": _time(diagnosis),
        "cause_region": asdict(region) if region else None,
    }


def _run(
    task: Task, outcome: str, statuses: Sequence[Status], transitions: Sequence[Transition]
) -> Json:
    end_s = _time(statuses[-1])
    stages = _stage_spans(task, statuses, transitions)
    durations: dict[str, float] = {}
    for span in stages:
        total_s = durations.get(span["stage"], 0.0) + span["end"] - span["start"]
        durations[span["stage"]] = round(total_s, 3)
    judged = [status.task_progress for status in statuses if status.state is not State.UNKNOWN]
    return {
        "start": _time(statuses[0]),
        "end": stages[-1]["end"] if stages and not statuses[-1].stage else end_s,
        "outcome": outcome,
        "stage": _leaf(task, statuses[-1]),
        "completed_stages": _completed(transitions),
        "done_stages": _done(task, transitions),
        "stage_spans": stages,
        "stage_durations_s": durations,
        "regressions": sum(t.kind is Kind.REGRESS for t in transitions),
        "timeouts": sum(t.kind is Kind.TIMEOUT for t in transitions),
        "stalls": _spans(transitions, Kind.STALL, (Kind.RESUME, Kind.ADVANCE, Kind.REGRESS), end_s),
        "blind_spans": _spans(transitions, Kind.BLIND, (Kind.SIGHTED,), end_s),
        "metrics": process_metrics(judged),
    }


def _completed(transitions: Sequence[Transition]) -> list[str]:
    return list(dict.fromkeys(t.leaf for t in transitions if t.kind is Kind.ADVANCE))


def _done(task: Task, transitions: Sequence[Transition]) -> list[str]:
    """Those that were still done when the run ended."""
    cursors = [Cursor(task), *(cursor for _, cursor in cursors_after(task, transitions))]
    return [task.leaves[index].name for index in sorted(cursors[-1].done)]


def _leaf(task: Task, status: Status) -> str:
    return task.leaves[status.stage_index].name if status.stage else ""


def _stage_spans(
    task: Task, statuses: Sequence[Status], transitions: Sequence[Transition]
) -> list[Json]:
    """Time up to an advance went to that stage, though another open one may have been active."""
    advanced = {t.time_s: t.leaf for t in transitions if t.kind is Kind.ADVANCE}
    pairs = pairwise(statuses)
    changes = [b for a, b in pairs if a.stage_index != b.stage_index or b.time_s in advanced]
    spans = []
    for start, end in pairwise([statuses[0], *changes, statuses[-1]]):
        if name := (start is not end and advanced.get(end.time_s)) or _leaf(task, start):
            spans.append({"stage": name, "start": _time(start), "end": _time(end)})
    return spans


def _spans(
    transitions: Sequence[Transition], opens: Kind, closes: tuple[Kind, ...], end_s: float
) -> list[Json]:
    spans: list[Json] = []
    is_open = False
    for event in transitions:
        if event.kind is opens:
            spans.append({"start": _time(event), "end": end_s, "reason": event.reason})
            is_open = True
        elif is_open and event.kind in closes:
            spans[-1]["end"], is_open = _time(event), False
    return spans
