from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from PIL import Image

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import State
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.perception.predictor import StudentPredictor
from stageguard_ros.core.plan.task import Stage
from stageguard_ros.core.samples import Frame, JointSample
from stageguard_ros.recordings.video import pictures
from stageguard_ros.sensors.intake import decode
from stageguard_ros.sensors.preprocess import shrink
from support import bags, datasets, example


@pytest.fixture(scope="module")
def lit_stove(student):
    """Six seconds in: the stove is on, and the pot has not been touched."""
    latest = {topic: message for topic, _, message in bags.example_messages(until_s=6)}
    images = [shrink(decode(latest[topic]), 128) for topic in (example.FRONT, example.WRIST)]
    frames = (student.encode(np.stack(images)).tokens,) * student.spec.frame_slots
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


def test_reworded_and_unreadable_stages_are_warned_of(student, bundle):
    assert student.check(bundle.task()) == []
    stages = Stage("a", "light the burner"), Stage("b", "open the door"), Stage("c", "x " * 900)
    reworded, new, overlong = student.check(replace(bundle.task(), stages=stages))
    assert "is read as 'turn on the stove'" in reworded
    assert "never learned 'open the door'" in new
    assert len(overlong) < 400


def test_the_graph_refuses_more_tokens_than_it_reads(student, lit_stove):
    with pytest.raises(StageGuardError, match="shorten it"):  # Each <image> counts as text.
        student.judge(lit_stove, ["<image>" * 30])


def test_a_mismatched_instruction_is_not_done(student, lit_stove):
    verdicts = student.judge(lit_stove, ["fold the shirt", "plug in the charger"])
    assert max(verdict.done for verdict in verdicts) < 0.5


def blur(pixels):
    return np.asarray(Image.fromarray(pixels).resize((3, 3)).resize((160, 160), Image.BICUBIC))


@pytest.mark.parametrize(
    ("camera", "spoil", "cause"),
    [
        ("wrist", blur, "only a blur"),
        ("wrist", lambda pixels: pixels // 6, "far darker"),
        (
            "front",
            lambda pixels: datasets.numbered_frames(3, 9)[int(pixels.sum()) % 9],
            "unlike the demonstrations",
        ),
    ],
    ids=["covered", "dark", "another scene"],
)
def test_it_abstains_on_a_spoiled_view_and_never_advances(student, bundle, camera, spoil, cause):
    def samples():
        for topic, time_ns, message in bags.example_messages(until_s=5.2)[-60:]:
            if topic == example.JOINTS:
                yield JointSample(time_ns, tuple(message.name), message.position)
            else:
                pixels = spoil(decode(message)) if camera in topic else decode(message)
                yield Frame(topic.split("/")[2], time_ns, pixels.copy)

    updates = list(
        Monitor(StudentPredictor(student), bundle.task(), robot=bundle.manifest.robot).run(
            samples()
        )
    )
    assert {update.status.state for update in updates} == {State.UNKNOWN}
    (blind,) = [event for update in updates for event in update.transitions]
    assert f"camera {camera}" in blind.reason
    assert cause in blind.reason


def test_it_abstains_on_real_footage_of_another_robot(student, data):
    path = data / "clear_table" / "episode_001" / "cam_high.mp4"
    for _, load in islice(pictures(path, print), 0, 100, 25):
        frame = Frame("front", 0, load)
        with pytest.raises(StageGuardError, match="unlike the demonstrations"):
            student.encode(np.stack([student.prepare(frame)] * 2))
