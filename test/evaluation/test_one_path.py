"""The audit, `eval` and calibration must make the same events of any stream."""

from dataclasses import astuple, dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from stageguard_ros.audit import auditor
from stageguard_ros.audit.compatibility import rig_for
from stageguard_ros.core.errors import TransientError
from stageguard_ros.core.events import Verdict
from stageguard_ros.core.perception.student import Encoded
from stageguard_ros.core.plan.labels import Label, Truth
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.settings import RECORDED, Thresholds
from stageguard_ros.evaluation.calibration import calibrate
from stageguard_ros.evaluation.comparison import Comparison
from stageguard_ros.evaluation.predictors import CachingStudent
from stageguard_ros.evaluation.replay import Trace
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.episode import Content, Stream
from stageguard_ros.recordings.labelled import LabelledData, Source
from stageguard_ros.runtime import monitor_factory
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import Calibration
from support.scripted import SPEC, ScriptedStudent, frame, joints, picture

STAGES = (Stage("pick", "0", timeout_s=3), Stage("place", "1", "end"), Stage("again", "0"))
TASK = Task("t", "t", STAGES)
TRUTH = Truth(TASK, [Label("pick", 0, 1), Label("place", 1, 3), Label("again", 3, 5)])
SHIPPED = Bundle.find()
BUNDLE = Bundle(
    SHIPPED.folder, replace(SHIPPED.manifest, inputs=SPEC, robot=Robot(), image_size=16)
)


class PixelStudent(ScriptedStudent):
    """A frame's first pixel holds its two beliefs, and whether it is out of distribution.

    Each verdict also draws on an older frame, so a wrong history gives other events.
    """

    backend = type("Backend", (), {"description": "scripted"})
    run = CachingStudent.run

    def __init__(self, calibration):
        super().__init__()
        self.calibration, self.thresholds = calibration, calibration.thresholds

    def encode(self, images):
        if images[0, 0, 0, 2]:
            raise TransientError("strange")
        return Encoded(images[0, 0, 0] / np.float32(100))

    def judge(self, view, instructions):
        beliefs = (0.85 * view.frames[-1] + 0.15 * view.frames[1]).tolist()
        return [Verdict(self.calibration.apply(beliefs[int(i)]), 0.0) for i in instructions]


@dataclass(frozen=True)
class ScriptedEpisode:
    script: tuple
    id, files, start_ns, warnings = "e", (), 0, ()

    def streams(self):
        joints = Stream("joints", "", 1, Content.JOINTS, SPEC.joint_names)
        return Stream("top", "", 1, Content.CAMERA), joints

    def samples(self, selection):
        time_s, travel = 0.0, 0
        for jump_s, fault, beliefs, frames in (((0, "", (5, 5), 3)), *self.script):
            time_s += jump_s
            for _ in range(frames):
                time_s, travel = time_s + 0.1, travel + (fault != "rest")
                pixels = picture(0 if fault == "frozen" else round(10 * abs(time_s)))
                pixels[0, 0] = (*beliefs, fault == "strange")
                if fault != "no joints":
                    yield joints(time_s, arm=np.nan if fault == "nan" else travel / 10, hand=1.0)
                if fault != "no frames":
                    yield frame(time_s, pixels=pixels * (fault != "black"))


FAULTS = [
    "",
    "",
    "",
    "",
    "strange",
    "strange",
    "black",
    "frozen",
    "rest",
    "nan",
    "no joints",
    "no frames",
]
belief = st.sampled_from([2, 35, 75, 98, 98])
stretches = st.tuples(
    st.sampled_from([0] * 8 + [0.7, 4, 40, -0.4, -5]),
    st.sampled_from(FAULTS),
    st.tuples(belief, belief),
    st.integers(1, 14),
)


def audited(student, entry):
    job = auditor.Job(Path(), TASK, Robot(), RECORDED, BackendSettings(), False, False)
    with (
        patch.object(Bundle, "open", lambda _: BUNDLE),
        patch.object(monitor_factory, "BundleStudent", lambda *_: student),
    ):
        return auditor.Auditor(job).audit(entry, lambda _: None).transitions


@patch("stageguard_ros.evaluation.clips.check_duration", lambda *_: None)  # Scripts may be brief.
def evaluated(student, data):
    class Spy:
        def run(self, *arguments):
            self.last = student.run(*arguments)
            return self.last

    Comparison(BUNDLE.manifest, data, replace(data, sources=()), None, RECORDED, 1.0).run(
        spy := Spy(), [], []
    )
    return spy.last.events


def anonymous(events):
    return [replace(event, episode_id=event.episode_id.partition("+")[2]) for event in events]


def test_the_audit_eval_and_calibration_give_the_same_events():
    kinds, second_looks = set(), []

    @settings(max_examples=100, phases=[Phase.generate])  # Shrinking would take minutes.
    @given(st.lists(stretches, min_size=6, max_size=20))
    def check(script):
        entry = Entry(ScriptedEpisode(tuple(script)), Path(), "e", None)
        data = LabelledData((Source(entry, TRUTH),), rig_for(BUNDLE, Robot()))
        stream = data.rig.observe(entry.episode, RECORDED.rate_hz)
        trace = Trace.record(PixelStudent(Calibration()), TASK, stream, RECORDED)
        calibration = calibrate([(TRUTH, trace)], 1.0)
        # With the same thresholds before the temperature, it takes the audit's second looks.
        undo = Calibration(1 / calibration.sharpness).apply
        raw = (each and undo(each) for each in astuple(calibration.thresholds))
        student = PixelStudent(Calibration(thresholds=Thresholds(*raw)))
        trace = Trace.record(student, TASK, data.rig.watch(entry.episode, RECORDED), RECORDED)
        second_looks.extend(each for each in trace.observations if each.is_second_look)
        expected = anonymous(trace.calibrated(calibration).replay(calibration.thresholds).events)
        assert anonymous(audited(PixelStudent(calibration), entry)) == expected
        assert anonymous(evaluated(PixelStudent(calibration), data)) == expected
        kinds.update(event.kind.value for event in expected)

    check()
    assert kinds >= {"advance", "regress", "blind", "sighted", "timeout"}
    assert second_looks
