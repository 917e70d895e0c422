import csv
import math
import resource
from collections import Counter

import pytest

from stageguard_ros.files.yaml_files import load_task
from support import bags, example, rewrites, sliding
from support.example import load_labels

STOVE = ("--task", example.TASK)


def test_real_demonstrations_are_labelled_to_within_a_second(cli, data, tmp_path):
    root = data / "cr5_banana"
    options = ("--task", root / "task.yaml", "--gripper", "action[6]", "--episodes", "0-3")
    assert "8 boundaries in 4 episodes, 0 of them doubtful" in cli("label", root, *options).out
    task = load_task(root / "task.yaml")
    true = load_labels(root / "labels.csv", task)
    for episode, truth in load_labels(tmp_path / "labels.csv", task).items():
        wanted = [pytest.approx(label.end_s, abs=1) for label in true[episode].labels]
        assert [label.end_s for label in truth.labels] == wanted


def test_a_two_armed_robots_hand_is_found_by_itself(cli, data, tmp_path):
    (tmp_path / "t.yaml").write_text("name: t\nstages: [{name: pick, instruction: pick it up}]")
    result = cli("label", data / "g1_bottle", "--task", "t.yaml", "--episodes", "3-4", "--json")
    for episode in result.json["episodes"]:
        actions = {
            arm: [unit["action"] for unit in episode["units"] if unit["arm"] == arm]
            for arm in ("left arm", "right arm")
        }
        assert actions["left arm"] == ["rest"]
        assert [each for each in actions["right arm"] if each in ("close", "open")][-2:] == [
            "close",
            "open",
        ]


def test_a_gripper_on_a_command_topic_is_read_when_named(cli, tmp_path):
    messages = rewrites.split_joints("/gripper_command")(bags.example_messages())
    bags.write_mcap(tmp_path / "run.mcap", messages)
    unaided = cli("label", "run.mcap", *STOVE, "--json")
    assert "No gripper was found" in unaided.err
    aided = cli(
        "label", "run.mcap", *STOVE, "--json", "--overwrite", "--gripper", "gripper_command"
    )
    assert [unit["action"] for unit in aided.json["episodes"][0]["units"]].count("close") == 4
    wrong = cli("label", "run.mcap", *STOVE, "--overwrite", "--gripper", "/joint_states")
    assert "names 7 signals; give one of /joint_states:panda_joint1" in wrong.err


def test_corrections_are_never_written_over_and_other_episodes_are_kept(cli, tmp_path):
    mine = example.LABELS.read_text() + "elsewhere,pick_pot,0,1,failed\n"
    (tmp_path / "labels.csv").write_text(mine)
    assert "may hold corrections" in cli("label", example.BAG, *STOVE).err
    assert (tmp_path / "labels.csv").read_text() == mine

    bags.write_mcap(tmp_path / "new.mcap", bags.example_messages(6))
    options = ("--labels", "labels.csv", "--out", "all.csv")
    assert cli("label", example.BAG, "new.mcap", *STOVE, *options).status == 0
    with (tmp_path / "all.csv").open() as stream:
        sources = {(row["episode"], row["source"]) for row in csv.DictReader(stream)}
    assert sources == {
        ("stove_drop", "rule-derived"),
        ("elsewhere", "labels.csv"),
        ("new", "model-labelled"),
    }
    assert load_labels(tmp_path / "all.csv", load_task(example.TASK))["stove_drop"].transitions == (
        example.TRUTH
    )


def rows_of(path):
    with path.open() as stream:
        return list(csv.DictReader(stream))


def test_three_real_videos_label_the_others_and_tell_a_run_that_never_finishes(cli, data, tmp_path):
    root = data / "franka_bin"
    lines = (root / "labels.csv").read_text().splitlines()
    few = [line for line in lines if line[:3] in ("epi", "a07", "a11", "a16")]
    (tmp_path / "few.csv").write_text("\n".join(few))
    paths = [*sorted(root.glob("demos/*"))[:6], root / "rollouts" / "policy_a" / "a15.mp4"]
    assert cli("label", *paths, "--task", root / "task.yaml", "--labels", "few.csv").status == 0
    rows = [row for row in rows_of(tmp_path / "labels.csv") if row["source"] == "model-labelled"]
    true = {(r["episode"], r["stage"]): float(r["end"]) for r in rows_of(root / "labels.csv")}
    ends = Counter(
        (abs(float(row["end"]) - true[key]) <= 1, bool(row["doubt"]))
        for row in rows
        if row["outcome"] == "done" and (key := (row["episode"], row["stage"])) in true
    )
    assert ends[True, False] >= 10
    assert ends.total() == 12
    last = [row for row in rows if row["episode"] == "a15"][-1]
    assert (last["outcome"], last["doubt"]) == (
        "failed",
        "the run seems to end with this stage not done",
    )


def test_one_labelled_run_is_enough_for_an_unknown_verb(cli, tmp_path):
    sliding.write(tmp_path, waits=(0, 25, 6))
    (tmp_path / "few.csv").write_text(sliding.HEADER + "0,halfway,0,1.5\n0,across,1.5,3.2\n")
    assert cli("label", *sliding.FILES[:3], "--labels", "few.csv", "--out", "all.csv").status == 0
    ends = {
        (row["episode"], row["stage"]): float(row["end"]) for row in rows_of(tmp_path / "all.csv")
    }
    true = {
        (row["episode"], row["stage"]): float(row["end"])
        for row in rows_of(tmp_path / "labels.csv")
    }
    assert ends == pytest.approx(true, abs=0.5)

    (tmp_path / "few.csv").write_text(sliding.HEADER + "0,halfway,0,1.5\n")
    result = cli("label", *sliding.FILES[:3], "--labels", "few.csv", "--overwrite")
    assert "No labelled run completes across, so the rest are proposed by rule" in result.err


def test_joints_that_wrap_get_the_labels_of_their_clean_twin(cli, tmp_path):
    wrap = rewrites.joints(lambda message: {"position": message.position % math.tau})
    messages = bags.example_messages(12)
    for name, its in (("clean", messages), ("wrapped", wrap(messages))):
        bags.write_mcap(tmp_path / f"{name}.mcap", its)
    clean, wrapped = cli("label", ".", *STOVE, "--json").json["episodes"]
    assert wrapped["units"] == clean["units"]
    assert [row["end"] for row in wrapped["labels"]] == [row["end"] for row in clean["labels"]]


def test_the_user_can_say_that_a_gripper_starts_shut(cli, tmp_path):
    messages = rewrites.split_joints("/command")(bags.example_messages(8))
    bags.write_mcap(tmp_path / "run.mcap", messages)

    def strokes(start):
        options = "--json", "--overwrite", "--gripper", f"command={start}"
        units = cli("label", "run.mcap", *STOVE, *options).json["episodes"][0]["units"]
        return [unit["action"] == "open" for unit in units if unit["action"] in ("open", "close")]

    assert [not opens for opens in strokes("closed")] == strokes("open") != []


def test_a_rerun_after_a_full_disk_is_not_refused(cli, tmp_path):
    sliding.write(tmp_path, waits=(0,))
    command = "label", *sliding.FILES[:3], "--out", "out/all.csv"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))  # The labels fit, the page not.
    try:
        failed = cli(*command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (failed.status, "cannot write out/all.html" in failed.err) == (2, True)
    assert list((tmp_path / "out").iterdir()) == []
    assert cli(*command).status == 0


def test_a_monitors_events_become_proposals(cli, tmp_path):
    assert "give --task, or --model" in cli("label", example.BAG).err
    assert cli("label", example.BAG, "--model", "libero_10").status == 0
    assert {row["source"] for row in rows_of(tmp_path / "labels.csv")} == {"model-labelled"}
    truth = load_labels(tmp_path / "labels.csv", load_task(example.TASK))["stove_drop"]
    assert [(event.kind, event.stage, event.time_s) for event in truth.course] == [
        (event.kind, event.stage, pytest.approx(event.time_s, abs=1)) for event in example.TRUTH
    ]
