"""The page on which a person checks, corrects and saves labels."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from stageguard_ros.audit.findings import Json
from stageguard_ros.audit.reports.pages import asset, page
from stageguard_ros.core.plan.label_checks import OVERLAP_S, OVERRUN_S
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.cache import digest
from stageguard_ros.files.labels_file import LABELS_VERSION, WRITTEN_COLUMNS
from stageguard_ros.files.text import legible
from stageguard_ros.files.times import CLOCK, DAY_FRACTION, NUMBER
from stageguard_ros.labelling.proposals.proposers import Rows
from stageguard_ros.labelling.review import PROPOSED, Review, file_rows

_SCRIPTS = ("rows", "history", "labels_file", "timeline", "table", "saving", "label")


def label_page(
    task: Task, reviews: Sequence[Review], others: Rows, out: Path, revision: str | None = None
) -> bytes:
    """`others` are saved as they are. A served page has the `revision` of its file."""
    labels, is_served = page_rows(file_rows(reviews, others)), revision is not None
    data = {
        "task": task.name,
        "stages": [[stage.name, stage.instruction] for stage in task.leaves],
        "repeats": [[stage.written_name, stage.repetition] for stage in task.leaves],
        "before": [sorted(its) for its in task.precedence.before],
        "optional": [sorted(part) for part in task.precedence.optional],
        "groups": [stage.name for stage in task.walk() if stage.stages],
        "episodes": [_episode(review) for review in reviews],
        "labels": labels,
        "file_name": out.name,
        "revision": revision,
        # An offline page that is written again with other labels does not take up the old draft.
        "draft_key": digest([out.resolve(), task.to_dict(), is_served or labels]),
        "version": LABELS_VERSION,
        "columns": WRITTEN_COLUMNS,
        "proposed": PROPOSED,
        "number": NUMBER.pattern,
        "clock": CLOCK.pattern,
        "day_fraction": DAY_FRACTION,
        "overrun_s": OVERRUN_S,
        "overlap_s": OVERLAP_S,
    }
    script = "".join(asset(f"{name}.js", __package__) for name in _SCRIPTS)
    style = asset("label.css", __package__)
    return page(f"Labels for {task.name}", script, data, style, is_served)


def page_rows(episodes: Rows) -> list[tuple[str, list[Json]]]:
    """As pairs, since JavaScript reorders an object's keys that are numbers."""
    keys = ("stage", "start", "end", "outcome", "source", "doubt")
    return [
        (name, [{key: row.cells(name)[key] for key in keys} for row in rows])
        for name, rows in episodes.items()
    ]


def _episode(review: Review) -> Json:
    return {
        "id": legible(review.id),
        "name": review.name,
        "number": review.entry.number,
        "given": review.given,
        "duration_s": review.duration_s,
        "units": [asdict(unit) for unit in review.units],
        "stills": [asdict(still) for still in review.stills],
    }
