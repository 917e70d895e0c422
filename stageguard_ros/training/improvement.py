"""What `train --init` adds: the checks before, and old against new after."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.settings import RECORDED
from stageguard_ros.evaluation.comparison import seen_in_training
from stageguard_ros.evaluation.cuts import cut_of
from stageguard_ros.evaluation.markdown import EVENTS, MARKS, RUNS, table
from stageguard_ros.evaluation.metrics import (
    Counts,
    count_events,
    count_marks,
    count_verdict,
    event_figures,
    mark_figures,
    verdict_figures,
)
from stageguard_ros.evaluation.replay import Trace
from stageguard_ros.files.progress import progress
from stageguard_ros.recordings.labelled import LabelledData, Source, evenly_spread, never_completed
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent
from stageguard_ros.training.settings import RELEASED_SHAPE, SHAPE

_log = logging.getLogger(__name__)


def check_apart(old: Bundle, out: Path) -> None:
    folder, target = old.folder.resolve(), out.resolve()
    if target.is_relative_to(folder) or folder.is_relative_to(target):
        raise StageGuardError(
            f"--out would write over {old.folder}, which --init never changes; choose a new folder"
        )


def shape_of(old: Bundle, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that its weights depend on. None of the `given` ones may differ."""
    stored = {**RELEASED_SHAPE, **old.manifest.training["settings"]}
    for name in (name for name in SHAPE if given.get(name, stored[name]) != stored[name]):
        raise StageGuardError(
            f"the bundle of --init has {name} {stored[name]}, which cannot change; "
            f"leave out --{name.replace('_', '-')}, or train without --init"
        )
    return {name: stored[name] for name in SHAPE}


def warn_of_losses(old: Bundle, data: LabelledData, has_questions: bool) -> None:
    """A bundle holds no recordings to rehearse, so the new one knows only what it is given."""
    given = {task.name for task in data.tasks}
    if lost := [task.name for task in old.manifest.tasks if task.name not in given]:
        _log.warning(
            "The new bundle will not know %s; add their recordings to keep them", listing(lost)
        )
    if old.manifest.traits and not has_questions:
        _log.warning(
            "The new bundle will not answer process questions; add --questions to keep them"
        )


def set_aside(old: Bundle, data: LabelledData, share: float) -> list[Source]:
    """A share of the runs that `old` never saw, which the new bundle will not see either."""
    seen = seen_in_training(old.manifest, data)
    known = {*seen["trained_on"], *seen["calibrated_on"]}
    aside: list[Source] = []
    for task in data.tasks:
        own = data.of_task(task)
        new = [source for source in own if data.name_of(source) not in known]
        # Sorted by outcome, so that the spread holds both kinds.
        new.sort(key=lambda source: len(source.completed))
        count = min(max(round(share * len(new)), 1), len(new) - 1) if share else 0
        for source in evenly_spread(new, count):
            if not never_completed(task, [s for s in own if s not in (*aside, source)]):
                aside.append(source)
    return aside


def compare(old: Bundle, new: Bundle, data: LabelledData, tolerance_s: float) -> str:
    """Both as a robot would run them."""
    if not data.sources:
        return (
            "No run is new to both bundles, so they are not compared. "
            "Score each on other recordings with `stageguard eval`."
        )
    models = {}
    for title, bundle in (("Old", old), ("New", new)):
        with closing(BundleStudent(bundle)) as student:
            counts = Counts()
            for source in progress(
                data.sources, desc=f"Running the {title.lower()} one", unit="episode"
            ):
                with located(f"episode {source.entry.id}"):
                    counts.update(_count(student, data, source, tolerance_s))
        models[title] = _figures(counts, data.sources)
    names = listing((data.name_of(source) for source in data.sources), 20)
    tables = (table(models, columns, "Bundle") for columns in (RUNS, EVENTS, MARKS))
    return "\n\n".join(
        [f"Old against new, on runs that neither was fitted to: {names}.", *filter(None, tables)]
    )


def _count(
    student: BundleStudent, data: LabelledData, source: Source, tolerance_s: float
) -> Counts:
    stream = data.rig.watch(source.entry.episode, RECORDED)
    run = Trace.record(student, source.truth.task, stream, RECORDED).replay(student.thresholds)
    counts = count_marks(source.marks, run.events, tolerance_s)
    if source.truth.labels or source.outcome:
        counts.update(
            count_verdict(source.true_run, run.statuses, run.events, cut_of(source.entry.episode))
        )
    if source.truth.labels:
        counts.update(count_events(source.truth, run.events, tolerance_s))
    return counts


def _figures(counts: Counts, sources: Sequence[Source]) -> dict[str, Any]:
    """Only those that the runs' labels or feedback can give."""
    kinds = (
        (verdict_figures, any(each.truth.labels or each.outcome for each in sources)),
        (event_figures, any(each.truth.labels for each in sources)),
        (mark_figures, any(each.marks for each in sources)),
    )
    return {k: v for figures, known in kinds if known for k, v in figures(counts).items()}
