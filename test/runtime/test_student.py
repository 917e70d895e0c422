from dataclasses import replace

import numpy as np
import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.lpu import WindowView
from stageguard_ros.core.task import Stage
from stageguard_ros.sensors.intake import decode
from support import bags, example


@pytest.fixture(scope="module")
def lit_stove(student):
    """Six seconds in: the stove is on, and the pot has not been touched."""
    latest = {topic: message for topic, _, message in bags.example_messages(until_s=6)}
    images = [student.prepare(decode(latest[topic])) for topic in (example.FRONT, example.WRIST)]
    frames = (student.encode(np.stack(images)),) * student.spec.frame_slots
    return WindowView(frames, np.zeros(student.spec.joint_features, np.float32), moving=False)


def test_the_verdict_depends_on_the_instruction(student, bundle, lit_stove):
    verdicts = student.judge(lit_stove, [stage.instruction for stage in bundle.task().leaves])
    assert [verdict.done > 0.5 for verdict in verdicts] == [True, False, False]


def test_questions_do_not_affect_each_other_however_they_are_packed(student, lit_stove):
    instructions = ["turn on the stove", "very " * 40, *"abcde", "pick up the moka pot"]
    together = student.judge(lit_stove, instructions)
    for instruction, verdict in zip(instructions, together, strict=True):
        assert student.judge(lit_stove, [instruction])[0].done == pytest.approx(
            verdict.done, abs=1e-4
        )


def test_new_instructions_are_warned_of_and_overlong_ones_refused(student, bundle):
    assert student.check(bundle.task()) == []
    (warning,) = student.check(replace(bundle.task(), stages=(Stage("a", "open the door"),)))
    assert "never learned 'open the door'" in warning
    with pytest.raises(StageGuardError, match="shorten it"):  # Each <image> counts as text.
        student.check(replace(bundle.task(), stages=(Stage("a", "<image>" * 30),)))
