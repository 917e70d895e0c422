"""An evaluation as pictures."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from stageguard_ros.evaluation.metrics import COVERAGES, Score
from stageguard_ros.evaluation.probes.suite import PROBES, Findings
from stageguard_ros.evaluation.statistics import error_at_coverage
from stageguard_ros.files.atomic import atomic_file
from stageguard_ros.files.text import legible

_EPISODES_SHOWN = 12
_COLUMNS = 3
_BINS = 10


def plot_all(scores: Mapping[str, Score], findings: Mapping[str, Findings], out: Path) -> None:
    first = next(iter(scores.values()))
    figure, panels = _grid(min(len(first.curves), _EPISODES_SHOWN))
    for (episode, (times_s, _, true)), panel in zip(first.curves.items(), panels, strict=False):
        _curves(panel, episode, {name: each.curves[episode][:2] for name, each in scores.items()})
        if np.isfinite(true).any():
            panel.plot(times_s, true, "k--", linewidth=1, label="Truth")
    _save(figure, out / "progress.png")

    for name in ("probes.png", "calibration.png"):
        (out / name).unlink(missing_ok=True)
    if probes := [p for p in PROBES if any(p.key in each.examples for each in findings.values())]:
        figure, panels = _grid(len(probes))
        for probe, panel in zip(probes, panels, strict=True):
            none = np.zeros(0), np.zeros(0)
            curves = {n: each.examples.get(probe.key, none) for n, each in findings.items()}
            _curves(panel, probe.title, curves)
        _save(figure, out / "probes.png")
    if not len(first.beliefs[0]):
        return

    figure, (reliability, coverage) = _grid(2)
    for name, each in scores.items():
        beliefs, truths = each.beliefs
        bins = np.minimum(beliefs * _BINS, _BINS - 1).astype(int)
        means = [[its[bins == b].mean() for b in np.unique(bins)] for its in (beliefs, truths)]
        reliability.plot(*means, "o-", label=name)
        coverage.plot(COVERAGES, [error_at_coverage(beliefs, truths, c) for c in COVERAGES], "o-")
    reliability.plot([0, 1], [0, 1], "k--", linewidth=1)
    reliability.set(title="Calibration", xlabel="Probability of done", ylabel="Share done")
    coverage.set(title="Withholding the least sure", xlabel="Share answered", ylabel="Share wrong")
    _save(figure, out / "calibration.png")


def _grid(count: int) -> tuple[Figure, list[Any]]:
    columns, rows = min(count, _COLUMNS), -(-count // _COLUMNS)
    figure = Figure((max(7.0, 4.2 * columns), 2.5 * rows + 0.8), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, n + 1) for n in range(count)]


def _curves(panel: Any, title: str, curves: Mapping[str, tuple[Any, Any]]) -> None:
    for number, (name, curve) in enumerate(curves.items()):
        style = {"linewidth": 1, "zorder": 2} if number else {"linewidth": 2.5, "zorder": 3}
        panel.plot(*curve, label=name, **style)
    # An episode's name is the user's text.
    panel.set_title(legible(title), fontsize=10, parse_math=False)
    panel.set(xlabel="Seconds", ylabel="Task progress", ylim=(-0.03, 1.03))


def _save(figure: Figure, path: Path) -> None:
    entries, columns = figure.axes[0].get_legend_handles_labels(), figure.get_figwidth() // 3
    figure.legend(*entries, loc="outside upper center", ncols=int(columns))
    with atomic_file(path) as partial:
        figure.savefig(partial, format="png", dpi=100)
