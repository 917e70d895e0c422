"""A comparison in words, for the terminal and for its page."""

from collections.abc import Iterator, Sequence

from stageguard_ros.audit.findings import Json
from stageguard_ros.core.errors import listing
from stageguard_ros.evaluation.metrics import FAILED, SUCCESS, UNKNOWN

_TESTS = {
    "fisher": "Fisher's exact test, two-sided",
    "freeman_halton": "the Fisher-Freeman-Halton exact test",
    "freeman_halton_monte_carlo": "the Fisher-Freeman-Halton test, by Monte Carlo",
}
_READINGS = {
    "unknown_failed": "Unknown runs as failures",
    "unknown_succeeded": "Unknown runs as successes",
    "least_favourable": "Least favourable to the conclusion",
}


def describe(comparison: Json) -> str:
    words = wording(comparison)
    lines = [line for group in comparison["groups"] for line in _group(group)]
    lines += [words["conclusion"], words["test"], *words["runs_needed"]]
    if words["doubt"]:
        lines += [words["doubt"], *(f"  {r['title']}: {r['text']}" for r in words["readings"])]
    return "\n".join(lines + words["corrections"])


def wording(comparison: Json) -> Json:
    groups, pairs = comparison["groups"], comparison["pairs"]
    test = f"{_p(comparison['p_value'])} by {_TESTS[comparison['test']]}."
    if len(pairs) > 1:
        test = f"Over all groups, {test} Pairs are tested by Fisher's, with Holm's correction."
    readings = comparison["readings"]
    return {
        "conclusion": _conclusion(comparison),
        "test": test,
        "runs_needed": [_runs_needed(pair) for pair in pairs if pair["runs_needed"]],
        "doubt": _doubt(comparison),
        "readings": [
            {"title": title, "text": _reading(readings[key]["pairs"])}
            for key, title in _READINGS.items()
        ],
        "corrections": [*_corrections(groups, pairs)],
    }


def _p(p_value: float) -> str:
    """With enough digits that 0.0496 does not read as 0.05."""
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.3g}"


def _share(value: float, interval: Sequence[float]) -> str:
    return f"{value:.0%} (95% interval {interval[0]:.0%} to {interval[1]:.0%})"


def _group(group: Json) -> Iterator[str]:
    apart = {
        "Could not be told": group[UNKNOWN],
        "Not started, and not counted": group["not_started"],
        "Recordings not read": len(group["errors"]),
        "Episodes with missing files": len(group["missing"]),
    }
    yield (
        f"{group['name']}: {group['successes']} of {group['runs']} runs succeeded, "
        f"{_share(group['success_rate'], group['success_interval'])}."
        + "".join(f" {title}: {count}." for title, count in apart.items() if count)
    )
    width = max(len(stage["stage"]) for stage in group["stages"])
    for stage in group["stages"]:
        time = "" if stage["median_s"] is None else f", in a median of {stage['median_s']:.1f} s"
        counts = f"{stage['reached']} reached it and {stage['completed']} completed it"
        yield f"  {stage['stage']:<{width}}  {counts}{time}"
    if group["causes"]:
        yield f"  Causes: {', '.join(f'{n} {cause}' for cause, n in group['causes'].items())}."


def _finding(pair: Json) -> str:
    (worse,) = (name for name in pair["groups"] if name != pair["better"])
    return f"{pair['better']} succeeds more often than {worse}"


def _conclusion(comparison: Json) -> str:
    if comparison["significant"]:
        return " ".join(f"{_finding(pair)}." for pair in comparison["pairs"] if pair["better"])
    if comparison["p_value"] < comparison["level"]:
        return "The success rates are not all alike, but no pair differs significantly."
    return "The success rates do not differ significantly."


def _doubt(comparison: Json) -> str:
    groups = comparison["groups"]
    kinds = {"unknown runs": UNKNOWN, "unread recordings": "errors"}
    doubtful = " and ".join(what for what, key in kinds.items() if any(g[key] for g in groups))
    if comparison["holds_under_every_reading"]:
        return doubtful and f"The conclusion holds however the {doubtful} went."
    return f"The conclusion depends on how the {doubtful} went."


def _reading(pairs: Sequence[Json]) -> str:
    if len(pairs) > 1:
        found = [f"{_finding(p)} ({_p(p['adjusted_p_value'])})." for p in pairs if p["better"]]
        return " ".join(found) or "no pair differs significantly."
    (pair,) = pairs
    counts = (f"{n} of {runs}" for n, runs in zip(pair["successes"], pair["runs"], strict=True))
    finding = _finding(pair) if pair["better"] else "no significant difference"
    return f"{' against '.join(counts)}, {_p(pair['p_value'])}: {finding}."


def _runs_needed(pair: Json) -> str:
    needed, names = pair["runs_needed"], pair["groups"]
    points = f"{100 * needed['difference']:.0f}-point"
    gap = f"the observed {points} gap" if needed["is_observed"] else f"a {points} gap"
    aim = f"an {needed['power']:.0%} chance of showing {gap} between {' and '.join(names)}"
    if not any(needed["more"]):
        return f"These runs are already enough for {aim}."
    more = (f"{n:,} more of {name}" for n, name in zip(needed["more"], names, strict=True) if n)
    return f"For {aim}, it takes about {needed['each']:,} runs each: {' and '.join(more)}."


def _corrections(groups: Sequence[Json], pairs: Sequence[Json]) -> Iterator[str]:
    if not any(group["corrected"] or group["unused_outcomes"] for group in groups):
        return
    for group in groups:
        yield _correction(group["name"], group["corrected"])
        if unused := group["unused_outcomes"]:
            yield f"{group['name']}: unused outcomes, each of several runs: {listing(unused)}."
    for pair in pairs:
        if difference := pair["corrected_difference"]:
            value, low, high = (
                round(100 * x) for x in (difference["value"], *difference["interval"])
            )
            yield (
                f"Corrected, {' minus '.join(pair['groups'])} is {value:+} points "
                f"(95% interval {low:+} to {high:+})."
            )


def _correction(name: str, corrected: Json | None) -> str:
    if not corrected:
        return f"{name}: no run has a true outcome, so its rate is not corrected."
    strata = corrected["by_verdict"]
    checked = sum(its["checked"] for its in strata.values())
    called, failed = strata[SUCCESS], strata[FAILED]
    unchecked = [verdict for verdict, its in strata.items() if its["runs"] and not its["checked"]]
    return (
        f"{name}, corrected by {checked} of its true outcomes: "
        f"{_share(corrected['value'], corrected['interval'])}. "
        f"Wrongly called a success: {called['checked'] - called['true_successes']} of "
        f"{called['checked']}; a failure: {failed['true_successes']} of {failed['checked']}."
        + (f" None checked has the verdict {' or '.join(unchecked)}." if unchecked else "")
    )
