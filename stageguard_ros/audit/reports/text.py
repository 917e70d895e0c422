"""An audit's short summary for the terminal."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from stageguard_ros.evaluation.markdown import RUNS, share

_RUNS_LISTED = 15


def describe(audit: dict[str, Any]) -> str:
    return "\n".join(_lines(audit))


def _ending(episode: dict[str, Any], run: dict[str, Any]) -> str:
    if run["outcome"] == "failed":
        return "failed at"
    return "could not be told, as it is cut short in" if episode["cut_short"] else "ended blind in"


def _lines(audit: dict[str, Any]) -> Iterator[str]:
    summary, episodes = audit["summary"], audit["episodes"]
    if len(episodes) == 1:
        for event in episodes[0]["transitions"]:
            why = event["explanation"] if event["kind"] in ("blind", "stall", "timeout") else ""
            details = "  ".join(filter(None, (event["stage"], event["cause"], why)))
            yield f"{event['time']:7.1f} s  {event['kind']:<8} {details}".rstrip()
    troubled = [
        f"{episode['id']}, run {run['run']}: "
        + _ending(episode, run)
        + f" {run['stage'] or 'the finished plan'}, at {run['end']:.1f} s"
        + (f"; cause {run['cause']}: {run['cause_text']}" if run["cause"] else "")
        for episode in episodes
        for run in episode["runs"]
        if run["outcome"] in ("failed", "unknown")
    ]
    yield from troubled[:_RUNS_LISTED]
    if len(troubled) > _RUNS_LISTED:
        yield f"... and {len(troubled) - _RUNS_LISTED} more"
    yield (
        f"{summary['success']} of {summary['runs']} runs succeeded, {summary['failed']} failed and "
        f"{summary['unknown']} could not be told."
        + (f" Recordings not read: {len(audit['errors'])}." if audit["errors"] else "")
    )
    causes = Counter({cause: its["failed_runs"] for cause, its in summary["causes"].items()})
    if summary["failed"] > 1:
        yield f"Causes: {', '.join(f'{n} {cause}' for cause, n in causes.most_common() if n)}."
    if (score := summary.get("advance")) and score["f1"] is not None:
        yield (
            f"Transition F1 {score['f1']:.3f}: {score['hits']} of {score['true']} true advances "
            f"found, and {score['predicted'] - score['hits']} others."
        )
        wrong, (fooled, failed) = summary["wrong_advances"][0], summary["false_done"]
        yield f"Wrong advances: {wrong}. False done: {fooled} of {failed} failed attempts."
    if verdicts := summary.get("run_verdicts"):
        shares = (f"{title}: {share(*verdicts[k])}." for k, title in RUNS.items() if verdicts[k][1])
        yield " ".join(shares)
