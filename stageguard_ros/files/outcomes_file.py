"""The outcomes file: a CSV that says whether each run succeeded, and which events were right."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Mark, TrueRun
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.spreadsheet import episode_key, read_rows, to_seconds

OUTCOMES_VERSION = 1

_SUCCEEDED = {
    **dict.fromkeys(("success", "succeeded", "pass", "true", "yes", "1"), True),
    **dict.fromkeys(("failed", "failure", "fail", "false", "no", "0"), False),
}
_RIGHT = {"right": True, "correct": True, "wrong": False, "incorrect": False}
_UNSAID = ("", "unknown")
_GROUP_COLUMNS = ("policy", "group", "folder")


@dataclass(frozen=True)
class Outcomes:
    """By episode."""

    runs: dict[str, TrueRun] = field(default_factory=dict)
    marks: dict[str, list[Mark]] = field(default_factory=dict)


def load_outcomes(path: Path, task: Task, groups: Collection[str] = ()) -> Outcomes:
    """An outcome or a mark that is empty or `unknown` is left out.

    Where a column such as `policy` names any of the `groups`, episodes are GROUP/EPISODE.
    """
    found = Outcomes()
    with located(path):
        rows = list(read_rows(path, ("episode", "outcome"), OUTCOMES_VERSION))
        naming = [c for c in _GROUP_COLUMNS if any(row.get(c) in groups for _, row in rows)]
        for line, row in rows:
            with located(f"line {line}"):
                if (outcome := row["outcome"].lower()) not in _UNSAID:
                    run = _true_run(outcome, row.get("never_done", ""), task)
                    if found.runs.setdefault(_episode(row, naming), run) != run:
                        raise StageGuardError(
                            f"'{row['episode']}' has another outcome above; keep one"
                            + ", or name each as FOLDER/EPISODE" * bool(groups)
                        )
                if row.get("mark", row.get("event", "")).lower() not in _UNSAID:
                    _add(_mark(row, task), found.marks.setdefault(_episode(row, naming), []))
        if not (found.runs or found.marks):
            raise StageGuardError("has no outcomes; add a row for each episode")
    return found


def _episode(row: dict[str, str], group_columns: list[str]) -> str:
    named = [row[column] for column in group_columns if row[column]]
    return "/".join([*named[:1], episode_key(row["episode"])])


def _mark(row: dict[str, str], task: Task) -> Mark:
    event, mark = row.get("event", "").lower(), row.get("mark", "").lower()
    if event not in (Kind.ADVANCE.value, Kind.REGRESS.value):
        raise StageGuardError(f"the event is '{event}'; use advance or regress")
    if mark not in _RIGHT:
        raise StageGuardError(f"the event's mark is '{mark}'; give a `mark` of right or wrong")
    time_s = to_seconds(row["time"], "time") if row.get("time") else None
    if time_s is not None and time_s < 0:
        raise StageGuardError(f"time is {time_s:g}; give seconds from the episode's start")
    stage = task.leaves[task.index(row.get("stage", ""))].name
    return Mark(Kind(event), stage, time_s, _RIGHT[mark])


def _add(mark: Mark, marks: list[Mark]) -> None:
    if replace(mark, is_right=not mark.is_right) in marks:
        raise StageGuardError("this event has the opposite mark above; keep one")
    if mark not in marks:
        marks.append(mark)


def _true_run(outcome: str, never_done: str, task: Task) -> TrueRun:
    if outcome not in _SUCCEEDED:
        other = ", or if its rows are stages, give the file as --labels" * (outcome == "done")
        raise StageGuardError(f"the outcome is '{outcome}'; use success or failed{other}")
    if never_done and _SUCCEEDED[outcome]:
        raise StageGuardError(f"a success cannot have '{never_done}' never done; correct one")
    return TrueRun(_SUCCEEDED[outcome], never_done and task.leaves[task.index(never_done)].name)
