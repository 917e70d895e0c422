"""Figures as Markdown."""

from collections.abc import Iterable, Sequence

from stageguard_ros.evaluation.statistics import wilson_interval


def share(hits: int, total: int) -> str:
    """With its 95% interval."""
    low, high = wilson_interval(hits, total)
    return f"{hits}/{total} ({low:.2f} to {high:.2f})" if total else "none to find"


def markdown(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])
