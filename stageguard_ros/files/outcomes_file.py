"""The outcomes file: a CSV that says whether each run succeeded, and which events were right."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Mark, TrueRun
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.episode_names import ByEpisode
from stageguard_ros.files.spreadsheet import Layout, Row, at_line, episode_of, read_rows
from stageguard_ros.files.times import to_seconds

OUTCOMES_VERSION = 1

_SUCCEEDED = {
    **dict.fromkeys(("success", "succeeded", "pass", "true", "yes", "1"), True),
    **dict.fromkeys(("failed", "failure", "fail", "false", "no", "0"), False),
}
_RIGHT = {"right": True, "correct": True, "wrong": False, "incorrect": False}
_UNSAID = ("", "unknown")
_GROUP_COLUMNS = ("policy", "group", "folder")
_OPTIONAL = ("never_done", "event", "stage", "time", "mark", *_GROUP_COLUMNS)
_LAYOUT = Layout(("episode", "outcome"), _OPTIONAL, ("time",), OUTCOMES_VERSION)


@dataclass(frozen=True)
class Outcomes:
    runs: ByEpisode[TrueRun] = field(default_factory=ByEpisode)
    marks: ByEpisode[list[Mark]] = field(default_factory=ByEpisode)


def load_outcomes(
    path: Path, task: Task, groups: Collection[str] = (), episodes: Iterable[str] = ()
) -> Outcomes:
    """An outcome or a mark that is empty or `unknown` is left out.

    Where a column such as `policy` names any of the `groups`, episodes are GROUP/EPISODE.
    `episodes` are the recordings' names.
    """
    found, marks = Outcomes(), set[tuple[str, Mark]]()
    with located(path):
        rows = read_rows(path, _LAYOUT, episodes)
        naming = [c for c in _GROUP_COLUMNS if any(row.get(c) in groups for _, row in rows)]
        for line, row in rows:
            with at_line(line):
                if (outcome := row["outcome"].lower()) not in _UNSAID:
                    run = _true_run(outcome, row.get("never_done", ""), task)
                    if found.runs.setdefault(_episode(row, naming), run) != run:
                        raise StageGuardError(
                            f"'{row['episode']}' has another outcome above; keep one"
                            + ", or name each as FOLDER/EPISODE" * bool(groups)
                        )
                if row.get("mark", row.get("event", "")).lower() not in _UNSAID:
                    episode, mark = _episode(row, naming), _mark(row, task)
                    if (episode, replace(mark, is_right=not mark.is_right)) in marks:
                        raise StageGuardError("this event has the opposite mark above; keep one")
                    if (episode, mark) not in marks:
                        marks.add((episode, mark))
                        found.marks.setdefault(episode, []).append(mark)
        if not (found.runs or found.marks):
            raise StageGuardError("has no outcomes; add a row for each episode")
    return found


def _episode(row: Row, group_columns: list[str]) -> str:
    named = [row[column] for column in group_columns if row[column]]
    return "/".join([*named[:1], episode_of(row)])


def _mark(row: Row, task: Task) -> Mark:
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


def _true_run(outcome: str, never_done: str, task: Task) -> TrueRun:
    if outcome not in _SUCCEEDED:
        other = ", or if its rows are stages, give the file as --labels" * (outcome == "done")
        raise StageGuardError(f"the outcome is '{outcome}'; use success or failed{other}")
    if never_done and _SUCCEEDED[outcome]:
        raise StageGuardError(f"a success cannot have '{never_done}' never done; correct one")
    return TrueRun(_SUCCEEDED[outcome], never_done and task.leaves[task.index(never_done)].name)
