"""The shipped recording and what is known about it."""

from pathlib import Path

from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.files.labels_file import load_rows
from stageguard_ros.files.yaml_files import load_task

ROOT = Path(__file__).resolve().parents[2]
BAG = ROOT / "examples" / "stove_drop"
LABELS = ROOT / "examples" / "stove_drop.labels.csv"
TASK = ROOT / "config" / "libero_stove.task.yaml"
ROBOT = ROOT / "config" / "libero_panda.robot.yaml"
FRONT, WRIST = (f"/camera/{name}/image_raw/compressed" for name in ("front", "wrist"))
JOINTS = "/joint_states"


def load_labels(path, task):
    rows = load_rows(path, task)
    return {name: Truth(task, (row.label for row in its)) for name, its in rows.items()}


TRUTH = load_labels(LABELS, load_task(TASK))["stove_drop"].transitions

# A live node on a busy machine may skip frames. How promptly it answers is for the benchmarks.
LIVE_SLACK_S = 1.0


def assert_true_transitions(events, slack_s=0.0):
    """`events` are (time, kind, stage). An advance is due within 0.5 s and a regress within 1."""
    assert [event[1:] for event in events] == [(t.kind.value, t.stage) for t in TRUTH]
    for (time_s, kind, _), true in zip(events, TRUTH, strict=True):
        assert abs(time_s - true.time_s) <= (0.5 if kind == "advance" else 1.0) + slack_s


def events_of(episode):
    return [(t["time"], t["kind"], t["stage"]) for t in episode["transitions"]]
