import json
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from stageguard_ros.labelling.signals import Signals
from stageguard_ros.qa.hand import Kinematics, recorded_hand
from stageguard_ros.qa.records import read_records
from stageguard_ros.recordings.catalogue import find_episodes
from support import bags, datasets, example, sliding

URDF = example.ROOT / "config" / "libero_panda.urdf"
STOVE = (example.BAG, "--task", example.TASK, "--labels", example.LABELS, "--robot", example.ROBOT)


def skipped(result):
    return {
        code: each["skipped"] for code, each in result.json["families"].items() if each["skipped"]
    }


def test_a_simulated_arm_gives_balanced_questions_in_the_benchmarks_fields(cli, tmp_path):
    result = cli("qa", "build", *STOVE, "--urdf", URDF, "--out", "qa.jsonl", "--chat", "--json")
    assert set(skipped(result)) <= {"T4", "T6", "T7"}  # One arm, and too few pauses or failures.
    assert result.json["families"]["T3"]["dropped"]["no dominant direction"] > 0
    first = json.loads((tmp_path / "qa.jsonl").read_text().splitlines()[0])
    assert first.keys() >= {"task_type", "task_id", "episode_id", "recording_id", "camera"}
    assert first.keys() >= {"frame_indices", "question", "choice_A", "choice_D", "answer"}
    records = read_records(tmp_path / "qa.jsonl")
    for code in {record.task_type for record in records}:
        its = [record for record in records if record.task_type == code]
        answers = Counter(record.choices[record.right] for record in its)
        assert len(set(answers.values())) == 1, code
        assert {choice for record in its for choice in record.choices} == set(answers), code
    chat = json.loads((tmp_path / "qa.chat.jsonl").read_text().splitlines()[0])
    assert chat["messages"][1]["content"][0]["text"] == f"<ANSWER>{first['answer']}</ANSWER>"
    assert Image.open(tmp_path / chat["images"][0]).size == (320, 160)


def test_the_split_is_by_recording_and_the_frames_are_the_ones_named(cli, tmp_path):
    sliding.write(tmp_path)
    result = cli("qa", "build", *sliding.FILES, "--out", "qa.jsonl", "--json")
    text, records = (tmp_path / "qa.jsonl").read_text(), read_records(tmp_path / "qa.jsonl")
    assert sorted(split for _, split in {(r.recording_id, r.split) for r in records}) == [
        "test",
        "train",
        "train",
    ]
    for record in records:
        shown = [datasets.read_numbers(np.asarray(each)) for each in record.pictures(tmp_path)]
        assert shown == [(int(record.episode_id), index) for index in record.frame_indices]
    why = skipped(result)
    assert ("--gripper" in why["T1"], "--urdf" in why["T3"]) == (True, True)
    assert "always 'it succeeds'" in why["T7"]
    cli("qa", "build", *sliding.FILES, "--out", "qa.jsonl")
    assert (tmp_path / "qa.jsonl").read_text() == text


def test_two_real_arms_with_no_labels_give_the_family_on_cooperation(cli, data):
    options = ("--episodes", "1", "--per-family", 8, "--out", "qa.jsonl", "--json")
    result = cli("qa", "build", data / "g1_bottle", *options)
    assert result.json["families"]["T4"]["kept"]["train"] > 0
    assert "no labels" in skipped(result)["T7"]


def test_the_urdf_puts_the_pandas_hand_where_franka_says():
    ready = [0, -np.pi / 4, 0, -3 * np.pi / 4, 0, np.pi / 2, np.pi / 4]
    joints = {f"panda_joint{n + 1}": np.array([angle]) for n, angle in enumerate(ready)}
    hand = Kinematics(URDF, "").hand(Signals(np.zeros(1), joints, np.empty(0)))
    assert hand[0] == pytest.approx([0.307, 0, 0.487], abs=0.001)


def test_a_recorded_pose_is_read_from_a_bag(tmp_path):
    kinds, messages = bags.ROS2.types, bags.example_messages(until_s=1)
    for n in range(3):
        turn, time_ns = (
            kinds["geometry_msgs/msg/Quaternion"](0, 0, 0, 1),
            messages[0][1] + n * 10**8,
        )
        pose = kinds["geometry_msgs/msg/Pose"](kinds["geometry_msgs/msg/Point"](n, 0, -n), turn)
        messages.append(
            ("/tool", time_ns, kinds["geometry_msgs/msg/PoseStamped"](bags.header(time_ns), pose))
        )
    bag = bags.write_ros2(tmp_path / "bag", sorted(messages, key=lambda each: each[1]))
    hand = recorded_hand(find_episodes([bag]).entries[0].episode, "tool", np.array([0.15]))
    assert hand[0] == pytest.approx([1.5, 0, -1.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--hand", "nowhere"), "no pose topic or column"),
        (("--urdf", "task.yaml"), "is no URDF"),
        (("--urdf", URDF), "the URDF needs panda_joint7"),
        (("--urdf", URDF, "--hand-link", "paw"), "the tips are panda_hand_tcp"),
        (("--out", "data"), "holds other files"),
    ],
    ids=range(5),
)
def test_bad_input_is_explained_and_leaves_nothing_behind(cli, tmp_path, options, message):
    sliding.write(tmp_path)
    result = cli("qa", "build", *sliding.FILES, "--out", "qa.jsonl", *options)
    assert result.status == 2
    assert message in result.err
    assert {path.name for path in tmp_path.iterdir()} == {"data", "task.yaml", "labels.csv"}
