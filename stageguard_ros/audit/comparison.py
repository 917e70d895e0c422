"""From one audit of several policies' recordings to how those policies compare."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from stageguard_ros.audit.findings import Json
from stageguard_ros.audit.groups import Group
from stageguard_ros.audit.significance import significance
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.evaluation.double_sampling import Estimate, Stratum, corrected_rate
from stageguard_ros.evaluation.metrics import FAILED, NOT_STARTED, SUCCESS, UNKNOWN
from stageguard_ros.evaluation.statistics import wilson_interval

COMPARISON_VERSION = 1

_ABOUT_A_RUN = ("episode", "run", "page", "outcome", "true_outcome", "stage", "cause", "cause_text")


def compare(audit: Json, groups: Sequence[Group]) -> Json:
    """Returns the content of `compare.json`."""
    stages = [each["stage"] for each in audit["summary"]["stages"]]
    found, estimates, random = [], {}, np.random.default_rng(0)
    for group in groups:
        names = {member.entry.id: member.alone.id for member in group.members}
        episodes = [episode for episode in audit["episodes"] if episode["id"] in names]
        errors = [e | {"id": names[e["id"]]} for e in audit["errors"] if e["id"] in names]
        if not episodes:
            raise StageGuardError(
                f"no recording in {group.path} could be audited; correct them, or leave it out"
            )
        runs = [run for episode in episodes for run in _runs(episode, names[episode["id"]])]
        strata = {verdict: _stratum(runs, verdict) for verdict in (SUCCESS, FAILED, UNKNOWN)}
        corrected = None
        if any(stratum.checked for stratum in strata.values()):
            estimates[group.name] = corrected_rate([*strata.values()], random)
            corrected = _corrected(estimates[group.name], strata)
        counted = _counts(runs, stages)
        unused = [e for e in episodes if "true_outcome" in e and not _is_one_run(e)]
        found.append(
            {"name": group.name, "path": str(group.path), **counted, "corrected": corrected}
            | {"unused_outcomes": [names[episode["id"]] for episode in unused]}
            | {"errors": errors, "missing": [member.alone.id for member in group.missing]}
        )
    tested = significance(found)
    for pair in tested["pairs"]:
        first, second = map(estimates.get, pair["groups"])
        pair["corrected_difference"] = _estimate(first.minus(second)) if first and second else None
    about = {key: audit[key] for key in ("task", "model", "settings")}
    return {"version": COMPARISON_VERSION, "groups": found, **tested, **about}


def _is_one_run(episode: Json) -> bool:
    return sum(run["outcome"] != NOT_STARTED for run in episode["runs"]) == 1


def _runs(episode: Json, name: int | str) -> list[Json]:
    # A recording has one true outcome, which cannot be shared out among several runs.
    true = episode.get("true_outcome") if _is_one_run(episode) else None
    about = {"episode": name, "page": episode["page"], "true_outcome": true}
    return [run | about for run in episode["runs"]]


def _counts(all_runs: Sequence[Json], stages: Sequence[str]) -> Json:
    outcomes = Counter(run["outcome"] for run in all_runs)
    runs = [run for run in all_runs if run["outcome"] != NOT_STARTED]
    return {
        "runs": len(runs),
        "successes": outcomes[SUCCESS],
        **{outcome: outcomes[outcome] for outcome in (FAILED, UNKNOWN, NOT_STARTED)},
        "success_rate": outcomes[SUCCESS] / len(runs),
        "success_interval": [round(x, 4) for x in wilson_interval(outcomes[SUCCESS], len(runs))],
        "stages": [_stage(name, runs) for name in stages],
        "causes": dict(Counter(run["cause"] for run in runs if run["cause"]).most_common()),
        "failures": [_brief(run) for run in runs if _has_failed(run)],
        "unknown_runs": [_brief(run) for run in runs if run["outcome"] == UNKNOWN],
    }


def _has_failed(run: Json) -> bool:
    """A false success is the failure that most deserves a look."""
    return run["outcome"] == FAILED or (run["outcome"], run["true_outcome"]) == (SUCCESS, FAILED)


def _brief(run: Json) -> Json:
    return {key: run[key] for key in _ABOUT_A_RUN}


def _stage(name: str, runs: Sequence[Json]) -> Json:
    reached = sum(name in (*run["completed_stages"], *run["stage_durations_s"]) for run in runs)
    # Where a stage came undone for good, its time includes attempts that led nowhere.
    timed = [run["stage_durations_s"] for run in runs if name in run["done_stages"]]
    durations = [each[name] for each in timed if name in each]
    quartiles = np.quantile(durations, [0.25, 0.5, 0.75]).round(3).tolist() if durations else None
    return {
        "stage": name,
        "reached": reached,
        "completed": sum(name in run["completed_stages"] for run in runs),
        "failed": sum(run["outcome"] == FAILED and run["stage"] == name for run in runs),
        "median_s": quartiles and quartiles[1],
        "quartiles_s": quartiles and quartiles[::2],
    }


def _stratum(runs: Sequence[Json], verdict: str) -> Stratum:
    true = Counter(run["true_outcome"] for run in runs if run["outcome"] == verdict)
    return Stratum(true.total(), true[SUCCESS] + true[FAILED], true[SUCCESS], verdict == SUCCESS)


def _corrected(estimate: Estimate, strata: Mapping[str, Stratum]) -> Json:
    by_verdict = {
        verdict: {"runs": its.runs, "checked": its.checked, "true_successes": its.true_successes}
        for verdict, its in strata.items()
    }
    return _estimate(estimate) | {"by_verdict": by_verdict}


def _estimate(estimate: Estimate) -> Json:
    return {"value": round(estimate.value, 4), "interval": [round(x, 4) for x in estimate.interval]}
