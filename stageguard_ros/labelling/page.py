"""The page on which a person checks, corrects and saves labels."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from stageguard_ros.audit.reports.pages import asset, page
from stageguard_ros.audit.result import Still
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.labels_file import LABELS_VERSION, WRITTEN_COLUMNS, LabelRow
from stageguard_ros.labelling.units import Unit


@dataclass(frozen=True)
class Review:
    """What the page shows of one episode."""

    id: str
    rows: Sequence[LabelRow]
    units: Sequence[Unit]
    stills: Sequence[Still]


def label_page(
    task: Task, reviews: Sequence[Review], others: Mapping[str, Sequence[LabelRow]], file_name: str
) -> bytes:
    """`others` are rows of episodes that are not shown. They are saved as they are."""
    data = {
        "task": task.name,
        "stages": [[stage.name, stage.instruction] for stage in task.leaves],
        "others": [row.cells(name) for name, rows in others.items() for row in rows],
        "file_name": file_name,
        "version": LABELS_VERSION,
        "columns": WRITTEN_COLUMNS,
        "episodes": [
            {**asdict(review), "rows": [row.cells(review.id) for row in review.rows]}
            for review in reviews
        ],
    }
    script, style = (asset(name, __package__) for name in ("label.js", "label.css"))
    return page(f"Labels for {task.name}", script, data, style)
