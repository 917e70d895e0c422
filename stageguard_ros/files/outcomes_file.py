"""The outcomes file: a CSV that says of each episode whether it succeeded."""

from pathlib import Path

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.core.plan.labels import TrueRun
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.spreadsheet import episode_key, read_rows

OUTCOMES_VERSION = 1

_SUCCEEDED = {
    **dict.fromkeys(("success", "succeeded", "pass", "true", "yes", "1"), True),
    **dict.fromkeys(("failed", "failure", "fail", "false", "no", "0"), False),
}


def load_outcomes(path: Path, task: Task) -> dict[str, TrueRun]:
    """An episode whose outcome is empty or `unknown` is left out."""
    runs: dict[str, TrueRun] = {}
    with located(path):
        for line, row in read_rows(path, ("episode", "outcome"), OUTCOMES_VERSION):
            if (outcome := row["outcome"].lower()) in ("", "unknown"):
                continue
            with located(f"line {line}"):
                run = _true_run(outcome, row.get("never_done", ""), task)
                if runs.setdefault(episode_key(row["episode"]), run) != run:
                    raise StageGuardError(f"'{row['episode']}' has another outcome above; keep one")
        if not runs:
            raise StageGuardError("has no outcomes; add a row for each episode")
    return runs


def _true_run(outcome: str, never_done: str, task: Task) -> TrueRun:
    if outcome not in _SUCCEEDED:
        other = ", or if its rows are stages, give the file as --labels" * (outcome == "done")
        raise StageGuardError(f"the outcome is '{outcome}'; use success or failed{other}")
    if never_done and _SUCCEEDED[outcome]:
        raise StageGuardError(f"a success cannot have '{never_done}' never done; correct one")
    return TrueRun(_SUCCEEDED[outcome], never_done and task.leaves[task.index(never_done)].name)
