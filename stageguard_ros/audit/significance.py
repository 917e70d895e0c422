"""Which groups differ, whether that hangs on the unknown runs, and how many more it takes."""

from collections.abc import Sequence
from itertools import combinations

from stageguard_ros.audit.findings import Json
from stageguard_ros.evaluation import exact_tests
from stageguard_ros.evaluation.exact_tests import Count, fisher_p, holm, overall_p

LEVEL, POWER = 0.05, 0.8
_LEAST_GAP = 0.01  # Rates that are closer count as equal, and runs are planned for the next gap.
_PLANNED_GAP = 0.1

Pair = tuple[Count, Count]


def significance(groups: Sequence[Json]) -> Json:
    """The main reading counts an unknown run as failed, as an audit does."""
    names = list(combinations([group["name"] for group in groups], 2))
    counts = [Count(group["successes"], group["runs"]) for group in groups]
    hopeful = [Count(g["successes"] + g["unknown"], g["runs"]) for g in groups]
    main = _reading(names, counts)
    readings = {
        "unknown_failed": main,
        "unknown_succeeded": _reading(names, hopeful) if hopeful != counts else main,
        "least_favourable": _least_favourable(names, groups, main),
    }
    findings = [[pair["better"] for pair in each["pairs"]] for each in readings.values()]
    return {
        "test": main["test"],
        "p_value": main["p_value"],
        "level": LEVEL,
        "significant": any(pair["better"] is not None for pair in main["pairs"]),
        "pairs": [
            found | {"runs_needed": None if found["better"] else _runs_needed(pair, len(names))}
            for found, pair in zip(main["pairs"], combinations(counts, 2), strict=True)
        ],
        "readings": readings,
        "holds_under_every_reading": all(each == findings[0] for each in findings),
    }


def _reading(names: Sequence[tuple[str, str]], counts: Sequence[Count]) -> Json:
    p_value, is_exact = overall_p(counts)
    several = "freeman_halton" if is_exact else "freeman_halton_monte_carlo"
    test = several if len(counts) > 2 else "fisher"
    return {"test": test, "p_value": p_value, "pairs": _tested(names, [*combinations(counts, 2)])}


def _tested(names: Sequence[tuple[str, str]], pairs: Sequence[Pair]) -> list[Json]:
    p_values = [fisher_p(*pair) for pair in pairs]
    return [
        {
            "groups": list(both),
            "successes": [first.successes, second.successes],
            "runs": [first.runs, second.runs],
            "p_value": p_value,
            "adjusted_p_value": adjusted,
            "better": both[second.rate > first.rate] if adjusted < LEVEL else None,
        }
        for both, (first, second), p_value, adjusted in zip(
            names, pairs, p_values, holm(p_values), strict=True
        )
    ]


def _least_favourable(names: Sequence[tuple[str, str]], groups: Sequence[Json], main: Json) -> Json:
    """Each pair's unknown runs and unread recordings, read so as to undo that pair's finding.

    Holm's adjustment grows with every p-value, so adjusting all the extremes together bounds it.
    """
    counts = [Count(g["successes"], g["runs"] + len(g["errors"])) for g in groups]
    doubts = [group["unknown"] + len(group["errors"]) for group in groups]
    extremes = [
        exact_tests.extreme_readings(*pair, both)
        for pair, both in zip(combinations(counts, 2), combinations(doubts, 2), strict=True)
    ]
    apart, together = (_tested(names, pairs) for pairs in zip(*extremes, strict=True))
    found = zip(main["pairs"], apart, together, strict=True)
    return {"pairs": [high if pair["better"] else low for pair, low, high in found]}


def _runs_needed(pair: Pair, pair_count: int) -> Json:
    low, high = sorted(count.rate for count in pair)
    if not (is_observed := round(high - low, 9) >= _LEAST_GAP):
        low = min(max(0.0, low - _PLANNED_GAP / 2), 1 - _PLANNED_GAP)
        high = low + _PLANNED_GAP
    each = exact_tests.runs_for_power(low, high, LEVEL / pair_count, POWER)
    return {
        "each": each,
        "more": [max(0, each - count.runs) for count in pair],
        "difference": round(high - low, 4),
        "is_observed": is_observed,
        "power": POWER,
    }
