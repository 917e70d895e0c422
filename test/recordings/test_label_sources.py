import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.labelled import find_sources
from support import bags, datasets

TASK = Task("t", "t", (Stage("pick", "pick up the cup"), Stage("place", "put it down")))
TRUE = [("pick", 0, 1.0, "done"), ("place", 1.0, 1.9, "done")]
EPISODES, FRAMES = "meta/episodes/chunk-000/file-000.parquet", "data/chunk-000/file-000.parquet"


def read(path, source, task=TASK):
    truth = find_sources(find_episodes([path]).entries[:1], task, source, None, True)[0].truth
    return [
        (each.stage, round(each.start_s, 3), round(each.end_s, 3), each.outcome.value)
        for each in truth.labels
    ]


def add_columns(path, **columns):
    table = pq.read_table(path)
    for name, values in columns.items():
        table = table.append_column(name, pa.array(values))
    pq.write_table(table, path)


@pytest.fixture
def root(tmp_path):
    return datasets.write_lerobot_3(tmp_path / "data", [20])


def sarm(root, names, starts, ends, prefix="sparse_"):
    parts = {"names": names, "start_frames": starts, "end_frames": ends}
    add_columns(root / EPISODES, **{f"{prefix}subtask_{k}": [v] for k, v in parts.items()})


@pytest.mark.parametrize(
    ("prefix", "source", "first_end"),
    [("sparse_", "sparse", 9), ("dense_", "dense", 9), ("", "sparse", 9), ("dense_", "dense", 10)],
)
def test_sarm_columns_have_inclusive_ends(root, prefix, source, first_end):
    sarm(root, ["Pick up the cup.", "place"], [0, 10], [first_end, 19], prefix)
    assert read(root, f"lerobot:{source}") == TRUE


def test_a_gap_between_subtasks_stays_a_gap(root):
    sarm(root, ["pick", "place"], [2, 12], [7, 15])
    assert read(root, "lerobot:sparse") == [("pick", 0.2, 0.8, "done"), ("place", 1.2, 1.6, "done")]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ((None, None, None), "has no labels"),
        ((float("nan"),) * 3, "has no labels"),
        ((["pick", "place"], [0, float("nan")], [9, 19]), "runs from nan"),
        ((["pick", "place"], [0, 10], [float("nan"), 19]), "to nan"),
        ((["pick", "place"], [0], [9, 19]), "incomplete sparse subtasks"),
        ((["pick", "wave"], [0, 10], [9, 19]), "'wave' is neither the name nor"),
        ((["place"], [10], [19]), "has no label for pick"),
    ],
)
def test_a_missing_or_unknown_label_is_an_error(root, columns, message):
    sarm(root, *columns)
    with pytest.raises(StageGuardError, match=f"episode 0: .*{message}"):
        read(root, "lerobot:sparse")


@pytest.mark.parametrize("column", ["subtask", "__index_level_0__"])
def test_subtask_index_is_looked_up_by_number(root, column):
    add_columns(root / FRAMES, subtask_index=[7] * 10 + [0] * 5 + [-1] * 5)
    names = pa.table({"subtask_index": [0, 7], column: ["put it down", "pick"]})
    pq.write_table(names, root / "meta" / "subtasks.parquet")
    assert read(root, "lerobot:subtask_index") == [TRUE[0], ("place", 1.0, 1.5, "done")]
    pq.write_table(names[:1], root / "meta" / "subtasks.parquet")
    with pytest.raises(StageGuardError, match="has subtask_index 7"):
        read(root, "lerobot:subtask_index")


def test_language_rows_hold_until_the_next_on_the_recorders_clock(root):
    said = [(0.0, "plan", "all of it"), (1.05, "subtask", "place"), (0.0, "subtask", "pick")]
    rows = [{"timestamp": at, "style": style, "content": text} for at, style, text in said]
    add_columns(root / FRAMES, language_persistent=[rows] * 20)
    info = json.loads((root / "meta" / "info.json").read_text())
    info["features"]["language_persistent"] = {"dtype": "language", "shape": [1]}
    (root / "meta" / "info.json").write_text(json.dumps(info))
    assert read(root, "lerobot:language") == TRUE


def test_behavior_annotations_are_clipped_and_repeated_skills_follow_the_plan(root):
    skills = [
        ("move to", "cup_1", [0, 5]),
        ("pick up from", "cup_1", [[5, 7], [9, 12]]),
        ("move to", "shelf_2", [12, 19]),
        ("place on", "shelf_2", [19, 30]),
    ]
    path = root / "annotations" / "task-0000" / "episode_00000000.json"
    path.parent.mkdir(parents=True)
    listed = [
        {"skill_description": [text], "object_id": [[thing]], "frame_duration": frames}
        for text, thing, frames in skills
    ]
    path.write_text(
        json.dumps({"meta_data": {"valid_duration": [2, 18]}, "skill_annotation": listed})
    )
    stages = (Stage("a", "move to"), Stage("b", "pick up from cup 1"), Stage("c", "move to"))
    assert read(root, "behavior", Task("t", "t", stages)) == [
        ("a", 0.2, 0.5, "done"),
        ("b", 0.5, 1.2, "done"),
        ("c", 1.2, 1.8, "failed"),
    ]
    path.write_text("{}")
    with pytest.raises(StageGuardError, match="not laid out as expected"):
        read(root, "behavior")


def test_published_keyframes_load(data):
    task = Task("t", "t", tuple(Stage(f"subtask{n}", f"step {n}") for n in range(1, 17)))
    labels = read(data / "clear_table" / "episode_001", "keyframes", task)
    assert (len(labels), labels[0]) == (16, ("subtask1", 0.267, 4.9, "done"))


@pytest.mark.parametrize("write", [bags.write_mcap, bags.write_ros1])
@pytest.mark.parametrize(
    ("said", "outcomes"),
    [
        (["pick", "pick", "place", "end"], ["done", "done"]),
        (["pick", "place", "pick", "place"], ["done", "failed", "done", "failed"]),
    ],
    ids=["finished", "a retry, cut short"],
)
def test_a_topic_names_the_stage_under_way(tmp_path, write, said, outcomes):
    messages = bags.example_messages(4)
    text, start_ns = bags.ROS2.types["std_msgs/msg/String"], messages[0][1]
    messages += [("/stage", start_ns + n * 10**9, text(name)) for n, name in enumerate(said)]
    path = tmp_path / ("run.mcap" if write is bags.write_mcap else "run.bag")
    write(path, sorted(messages, key=lambda message: message[1]))
    labels = read(path, "topic:/stage")
    assert [label[3] for label in labels] == outcomes
    assert labels[-1][1:3] == ((2, 3) if "end" in said else (3, 4))
    with pytest.raises(StageGuardError, match="its text topics are /stage"):
        read(path, "topic:/skill")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("lerobot", "does not exist; give a labels file, topic:NAME, lerobot:sparse"),
        ("lerobot:dense", "has no dense_subtask"),
        ("lerobot:subtask_index", "cannot read the subtasks' names"),
        ("lerobot:language", "has no language_persistent"),
        ("behavior", "has no annotations/"),
        ("keyframes", "annotated_keyframes.json: cannot be read"),
        ("topic:/stage", "is not a bag"),
    ],
)
def test_labels_that_are_not_there_are_named(root, source, message):
    with pytest.raises(StageGuardError, match=message):
        read(root, source)
