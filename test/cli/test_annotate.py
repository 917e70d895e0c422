import io
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from stageguard_ros.audit.result import Result
from stageguard_ros.audit.subtasks import subtasks_of
from stageguard_ros.cli.main import main
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Kind, State, Status, Transition
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.files.yaml_files import load_task
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.labels.lerobot_copy import Subtasks, check_copy, write_copy
from stageguard_ros.recordings.labels.source import LabelSource
from stageguard_ros.runtime.bundle import Bundle
from support import datasets, example
from support.subtasks import FPS, PICK, assert_true_course, example_rows

TABLE = "data/chunk-000/file-000.parquet"
TASK = Task("t", "t", tuple(Stage(name, name.upper()) for name in "abc"))


def contents(root):
    return {p.relative_to(root): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def active(root, episode, style="subtask"):
    """Each frame's newest row that has begun."""
    columns = ["timestamp", "language_persistent"]
    table = pq.read_table(root / TABLE, columns=columns, filters=[("episode_index", "=", episode)])
    begun = (
        [r["content"] for r in rows if r["style"] == style and r["timestamp"] <= time_s + 1e-6]
        for time_s, rows in zip(*table.to_pydict().values(), strict=True)
    )
    return [texts[-1] if texts else None for texts in begun]


def write_stove(root, rows):
    datasets.write_lerobot_3(root, [1])
    shutil.rmtree(root / "videos")
    front, wrist, joints = zip(*rows, strict=True)
    columns = {
        "observation.images.front": [{"bytes": jpeg} for jpeg in front],
        "observation.images.wrist": [{"bytes": jpeg} for jpeg in wrist],
        "observation.state": [[*each.values()] for each in joints],
        "timestamp": pa.array([n / FPS for n in range(len(rows))], pa.float32()),
        "episode_index": [0] * len(rows),
    }
    pq.write_table(pa.table(columns), root / TABLE)
    info = json.loads((root / "meta/info.json").read_text())
    info["features"] = {name: {"dtype": "image"} for name in columns if "images" in name}
    names = [*joints[0]]
    state = {"dtype": "float32", "shape": [len(names)], "names": names}
    info["features"]["observation.state"] = state
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


@pytest.fixture(scope="module")
def annotated(tmp_path_factory, bundle):
    """The example, with its front camera covered from 6 to 8 s."""
    folder, black = tmp_path_factory.mktemp("annotated"), io.BytesIO()
    Image.new("RGB", Image.open(io.BytesIO(example_rows()[0][0])).size).save(black, "JPEG")
    rows = list(example_rows())
    rows[60:80] = [(black.getvalue(), *row[1:]) for row in rows[60:80]]
    before = contents(write_stove(folder / "source", rows))
    assert main(["annotate", str(folder / "source"), "--out", str(folder / "copy")]) == 0
    assert contents(folder / "source") == before
    return folder / "copy"


@pytest.fixture
def source(tmp_path):
    return datasets.write_lerobot_3(tmp_path / "source", [4, 3])


def seen(*texts):
    return Subtasks(texts, [True] * len(texts))


def test_frames_get_their_stages_instruction_except_while_the_camera_is_covered(annotated):
    texts = active(annotated, 0)
    assert texts[60:80] == [None] * 20
    texts[60:86] = [PICK] * 26
    assert_true_course(texts)


def test_the_labels_read_back_as_the_events_of_the_example(annotated):
    labels = LabelSource("lerobot:language", load_task(example.TASK))
    truth = labels.find(find_episodes([annotated]).entries[0])
    example.assert_true_transitions([(t.time_s, t.kind.value, t.stage) for t in truth.transitions])


def test_the_copy_says_which_model_labelled_it(annotated):
    record = json.loads((annotated / "meta/stageguard.json").read_text())
    labelled = sum(map(bool, active(annotated, 0)))
    digest = Bundle.find().digest
    made = {"bundle": digest, "task": "libero_stove", "frames": 218, "labelled": labelled}
    assert record == {"version": 1, "source": "model-labelled", "episodes": {"0": made}}
    assert "model-labelled" in (annotated / "README.md").read_text()


def test_no_copy_is_made_where_nothing_was_completed(cli, tmp_path):
    result = cli("annotate", write_stove(tmp_path / "idle", example_rows()[:10]), "--out", "copy")
    assert (result.status, "saw no stage completed" in result.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["idle"]


@pytest.mark.parametrize(
    ("moves", "texts"),
    [
        ("+a +b +c", "ABC..."),
        ("+a +b", "AB...."),  # Else the last stage would be read back as done.
        ("+a +b -b +b +c", "ABCBC."),
        ("+a +b +c -b", "A....."),
        ("+a +b -b +b -a", "......"),
        ("+b +a +c", "BAC..."),
    ],
)
def test_labels_end_with_the_last_advance_that_stands(moves, texts):
    events = []
    for second, (sign, stage) in enumerate(moves.split(), 1):
        kind, after = (Kind.REGRESS, stage) if sign == "-" else (Kind.ADVANCE, chr(ord(stage) + 1))
        events.append(Transition("e", second, 1, kind, stage, after, second, 0, 1.0, ""))
    first = Status("e", 1, State.TRACKING, "", "t", "a", 0, 3, 0.0, 0.0, 0.0, 0.0, 0)
    found = subtasks_of(TASK, Result(0, (first,), tuple(events), (), (), "", {}), range(6))
    assert "".join(text or "." for text in found.texts) == texts


def test_all_else_is_copied_as_it_is_even_from_behind_a_link(source, tmp_path):
    (source / "videos").rename(tmp_path / "disk")
    (source / "videos").symlink_to(tmp_path / "disk")
    (source / "README.md").write_text("# Mine\n")
    write_copy(source, copy := tmp_path / "copy", {1: seen("A", "B", "")}, {})
    assert (active(copy, 0), active(copy, 1)) == ([None] * 4, ["A", "B", None])
    before = pq.read_table(source / TABLE)
    assert pq.read_table(copy / TABLE).select(before.column_names) == before
    assert pq.ParquetFile(copy / TABLE).num_row_groups == 2
    assert contents(copy / "videos") == contents(tmp_path / "disk") != {}
    assert not (copy / "videos").is_symlink()
    assert (copy / "README.md").read_text().startswith("# Mine\n")


def test_subtasks_that_exist_are_replaced_only_on_request_and_other_rows_stay(source, tmp_path):
    write_copy(source, first := tmp_path / "first", {0: seen(*"AABB"), 1: seen(*"ABB")}, {"n": 1})
    table = pq.read_table(first / TABLE).to_pydict()
    plan = {"role": "assistant", "content": "A, B", "style": "plan", "timestamp": 0.0}
    table["language_persistent"] = [[*rows, plan] for rows in table["language_persistent"]]
    pq.write_table(pa.table(table), first / TABLE)
    entries, second = find_episodes([first], "1").entries, tmp_path / "second"
    with pytest.raises(StageGuardError, match="subtasks already in the episodes 1; add --replace"):
        check_copy(entries, second, replace=False)
    check_copy(entries, second, replace=True)
    write_copy(first, second, {1: seen("C", "C", "")}, {"n": 2})
    assert (active(second, 0), active(second, 1)) == ([*"AABB"], ["C", "C", None])
    assert active(second, 1, "plan") == ["A, B"] * 3
    record = json.loads((second / "meta/stageguard.json").read_text())
    assert [each["n"] for each in record["episodes"].values()] == [1, 2]


@pytest.mark.parametrize(
    ("recording", "out", "message"),
    [
        ("source", "old", "old exists"),
        ("source", "source/copy", "is inside the data set"),
        ("old", "copy", "is LeRobot v2.1, which has no subtasks; convert"),
        (example.BAG, "copy", "one LeRobot data set"),
    ],
)
def test_what_cannot_be_copied_is_refused(cli, source, tmp_path, recording, out, message):
    datasets.write_lerobot_2(tmp_path / "old", [2])
    before = contents(tmp_path)
    result = cli("annotate", recording, "--out", out)
    assert (result.status, message in result.err) == (2, True)
    assert contents(tmp_path) == before


def test_a_failure_while_writing_leaves_nothing(source, tmp_path):
    (source / "data/chunk-000/file-001.parquet").write_text("cut short")
    with pytest.raises(StageGuardError, match=r"file-001\.parquet: is damaged"):
        write_copy(source, tmp_path / "copy", {0: seen(*"AABB")}, {})
    assert [*tmp_path.iterdir()] == [source]


def test_timestamps_that_lerobot_could_not_tell_apart_are_refused(source, tmp_path):
    table = pq.read_table(source / TABLE).to_pydict()
    table["timestamp"] = [1.7e9 + each for each in table["timestamp"]]
    pq.write_table(pa.table(table), source / TABLE)
    with pytest.raises(StageGuardError, match="`timestamp` does not rise"):
        write_copy(source, tmp_path / "copy", {0: seen(*"AABB")}, {})
