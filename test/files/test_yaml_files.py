import json

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.robot import Robot
from stageguard_ros.files.yaml_files import load_robot, load_task, parse_task
from support import example
from support.caps import capped

STAGE = "name: t\nstages:\n- name: a\n  instruction: "
LISTS = ", ".join(f"&a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(9))
MERGES = ", ".join(f"&a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}" for n in range(9))


def test_a_task_dumped_as_json_keeps_its_emoji():
    plan = {"name": "\N{FIRE}", "stages": [{"name": "é", "instruction": "light the \N{FIRE}"}]}
    task = parse_task(json.dumps(plan))
    assert (task.name, task.leaves[0].instruction) == ("\N{FIRE}", "light the \N{FIRE}")


def test_aliases_and_merges_of_ordinary_size_are_written_out():
    task = parse_task(
        "name: t\nstages:\n- &usual {name: a, instruction: =, timeout_s: 3}\n"
        "- {<<: *usual, name: b}"
    )
    assert [(s.name, s.instruction, s.timeout_s) for s in task.leaves] == [
        ("a", "=", 3),
        ("b", "=", 3),
    ]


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
        ("name: t\nstages: &s [{name: a, stages: *s}]", "alias of what it is part of"),
        ("[" * 5000, "nests too deeply"),
        ("#" * (1 << 20) + "\n", "over the limit"),
        (STAGE + r'"\UFFFFFFFF"', "escape that is no character"),
        (STAGE + r'"half \ud83d"', r"line 4 has the escape '\\ud83d'"),
        (STAGE + r'"a\0b"', r"line 4 has the escape '\\x00'"),
        (STAGE + "x" * 10_001, "line 4 has a text of over 10000 characters"),
        (STAGE + f"x\n  timeout_s: [&a0 x, {LISTS}]", "aliases written out"),
        (STAGE + f"x\n  conditions: [&a0 {{k: v}}, {MERGES}]", "aliases written out"),
        (STAGE + f"&x {'x' * 9000}\n  means: [{'*x, ' * 200}]", "aliases written out"),
        (STAGE + "x\n  timeout_s: [1, 2]", "'timeout_s' in stage 1 is 'a list'"),
        (STAGE + "!!binary aGk=", "line 4 is not valid YAML"),
    ],
    ids=range(16),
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


def test_decomposed_accents_are_composed_and_an_endless_run_of_them_is_refused(tmp_path):
    (path := tmp_path / "task.yaml").write_text(STAGE + "e\u0301" * 500, encoding="utf-8")
    assert load_task(path).leaves[0].instruction == "\xe9" * 500
    path.write_text(STAGE + "\u0301\u0323" * 250_000, encoding="utf-8")
    with capped(), pytest.raises(StageGuardError, match="over 10000 characters"):
        load_task(path)
