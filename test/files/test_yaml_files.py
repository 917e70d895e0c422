import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.robot import Robot
from stageguard_ros.files.yaml_files import load_robot, load_task, parse_task
from support import example


def test_names_stay_as_typed():
    task = parse_task(
        "name: 1.10\nstages:\n- {name: on, instruction: no}\n- {name: 010, instruction: x}"
    )
    assert (task.name, [stage.name for stage in task.leaves]) == ("1.10", ["on", "010"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must be a mapping"),
        ("name: t\nstages:\n\t- name: a", "line 3 is not valid YAML"),
        ("name: t\nstages:\n- name: a\n  instruction: x\n  name: b", "line 5 repeats the key"),
        ("name: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("name: t\nstages: &s [{name: a, stages: *s}]", "nest deeper"),
        ("[" * 5000, "nests too deeply"),
        ("#" * (1 << 20) + "\n", "over the limit"),
    ],
    ids=range(7),
)
def test_a_bad_task_is_refused_with_its_cause(text, message):
    with pytest.raises(StageGuardError, match=message):
        parse_task(text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(StageGuardError, match=r"nowhere\.yaml: cannot be read"):
        load_task(tmp_path / "nowhere.yaml")


def test_a_robot_file_survives_being_stored_in_a_bundle():
    robot = load_robot(example.ROBOT)
    assert robot.convert("panda_finger_joint1", 0.01) == 0.25
    assert Robot.from_dict(robot.to_dict()) == robot


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("joints: {a: {unit: degrees}}", "use rad, deg, m, mm"),
        ("joints: {a: {sign: 2}}", "use 1 or -1"),
        ("grippers: {g: {open: 1, closed: 1}}", "same open and closed"),
        ("grippers: {g: {open: 1}}", "has no 'closed'"),
        ("camera: {}", "did you mean 'cameras'"),
    ],
)
def test_a_bad_robot_file_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(StageGuardError, match=message):
        load_robot(tmp_path / "robot.yaml")
