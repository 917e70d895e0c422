"""Seeded mutations of task and robot files: each is read, and then usable, or refused briefly."""

import json
import random
import re

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.files.yaml_files import load_robot, load_task
from support.caps import capped

TASK = """\
version: 2
name: coffee
stages:
- &first {name: stove, instruction: turn on the stove, holds_until: end, timeout_s: 30}
- name: pots
  order: any
  repeat: 2
  stages:
  - {name: pick, instruction: "pick", ends_with: grasp, conditions: {hand: closed, f: {above: 1}}}
  - {<<: *first, name: place, means: place it, optional: true, stall_s: 4}
"""
ROBOT = """\
cameras: {front: &c {topic: /a, column: b}, wrist: *c}
joints:
  arm: {source: j1, unit: deg, sign: -1, offset: 0.5}
grippers: {hand: {open: 0.04, closed: 0}}
joint_topics: [a, b]
arms: {left: [arm, hand]}
signals:
  force: {topic: /wrench, field: wrench.force.z}
"""
SCALARS = [
    *("~", "null", "=", "<<", "end", "true", "a#1", "''"),
    *(".nan", "1e308", "-1e308", "1e-320", "0", "-1", "256"),
    *("9" * 5000, "x" * 9999, "é" * 50, r'"\ud83d"', r'"\ud83d\udd25"', r'"\UFFFFFFFF"', r'"\0"'),
    *("[]", "{}", "[[a]]", "{a: {b: c}}", "{~: ~}", "[~]", "{[a]: b}", "*first", "*c", "&z [*z]"),
    *("!!binary aGk=", "!!set {a}", "!!int [a]", "!!str {a: b}", "!!map a", "!!seq a", "!x y"),
]
SYNTAX = [*"[]{},:-?|>&*!%#'\"\\\t\n\x00\x85\u2028\ufeff", "\n---\n", f"%YAML 1.{'1' * 5000}\n"]


def mutated(text, rng):
    for _ in range(rng.choice((1, 1, 2, 4))):
        if rng.random() < 0.75:
            word = rng.choice([*re.finditer(r"[\w./]+", text)])
            text = text[: word.start()] + rng.choice(SCALARS) + text[word.end() :]
        else:
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(SYNTAX) + text[at + rng.randrange(3) :]
    return text


@pytest.mark.parametrize(
    ("text", "load", "kind"), [(TASK, load_task, Task), (ROBOT, load_robot, Robot)], ids=range(2)
)
def test_a_mutated_file_is_read_whole_or_refused_briefly(tmp_path, text, load, kind):
    rng, path, read, refusals = random.Random(0), tmp_path / "file.yaml", 0, []
    for case in [text, *(mutated(text, rng) for _ in range(600))]:
        path.write_text(case, encoding="utf-8")
        try:
            with capped():
                parsed = load(path)
        except StageGuardError as error:
            assert case != text
            refusals.append(str(error).encode())
            continue
        stored = json.dumps(parsed.to_dict(), ensure_ascii=False, allow_nan=False).encode()
        assert kind.from_dict(json.loads(stored)) == parsed
        read += 1
    assert read > 30
    assert max(map(len, refusals)) < 1000
