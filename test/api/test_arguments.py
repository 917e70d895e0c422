"""What callers really pass."""

import numpy as np
import pytest
from PIL import Image

from stageguard_ros.api import StageGuardError, StageMonitor

FORMS = {
    "PIL": Image.fromarray,
    "a view of BGR": lambda rgb: rgb[..., ::-1].copy()[..., ::-1],
    "a view of an upside-down render": lambda rgb: rgb[::-1].copy()[::-1],
    "a view of CHW": lambda rgb: rgb.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "a view of RGBA": lambda rgb: np.dstack([rgb, rgb[..., 0]])[..., :3],
    "read-only": lambda rgb: np.frombuffer(rgb.tobytes(), np.uint8).reshape(rgb.shape),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_form_of_the_same_data_gives_the_same_update(load, steps, form):
    images, joints, time_s = steps[20]
    kinds = (np.float64, np.array, lambda value: np.array([value]), float)
    observation = {camera: form(rgb) for camera, rgb in images.items()} | {"depth": None}
    observation |= {n: kinds[i % 4](value) for i, (n, value) in enumerate(joints.items())}
    update = load().step(observation, observation, time_s=np.float32(time_s))
    assert update == load().step(images, joints, time_s)
    assert update.stage_progress > 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rgb: rgb.transpose(2, 0, 1), r"\(3, 160, 160\).*transpose\(1, 2, 0\)"),
        (lambda rgb: rgb[None], "one image of the batch"),
        (lambda rgb: rgb / 255, "float64, not uint8; scale"),
        (lambda rgb: rgb[..., 0], "learned from colour"),
        (lambda rgb: rgb[..., :2], "one RGB image"),
        (lambda rgb: np.dstack([rgb, rgb[..., 0]]), "alpha"),
        (lambda rgb: rgb[:0], "whole, decoded image"),
        (lambda rgb: rgb.ravel(), "whole, decoded image"),
        (lambda rgb: np.broadcast_to(rgb[0, 0], (9000, 9000, 3)), "scale it down"),
        (lambda rgb: Image.fromarray(rgb).convert("YCbCr"), r"convert\('RGB'\)"),
        (lambda rgb: None, "is None"),
        (lambda rgb: "frame.png", "array of RGB pixels"),
    ],
)
def test_a_wrong_image_is_refused_with_its_camera_and_the_fix(load, steps, spoil, message):
    images, joints, time_s = steps[0]
    with pytest.raises(StageGuardError, match=f"camera 'wrist': .*{message}"):
        load().step({**images, "wrist": spoil(images["wrist"])}, joints, time_s)


@pytest.mark.parametrize("background", [False, True])
def test_other_wrong_steps_are_refused_at_the_call_and_change_nothing(load, steps, background):
    monitor, (images, joints, _) = load(background=background), steps[0]
    good = {"images": images, "joints": joints, "time_s": 50.0}
    for wrong, message in [
        ({"images": {"top": images["front"]}}, "lacks front, wrist, and has top"),
        ({"images": images["front"]}, "ndarray; give a mapping.*'front': rgb"),
        ({"joints": [*joints.values()]}, r"dict\(zip\(monitor.joints"),
        ({"joints": None}, "joints lacks panda_joint1"),
        ({"joints": {"j1": 0.0}}, "has j1; .* robot file"),
        ({"joints": joints | {"panda_joint2": np.nan}}, "'panda_joint2' is nan"),
        ({"joints": joints | {"panda_joint2": "0.1"}}, "'panda_joint2' is '0.1'; give one number"),
        ({"joints": joints | {"panda_joint2": None}}, "'panda_joint2' is None"),
        ({"joints": joints | {"panda_joint2": np.zeros(2)}}, "give one number"),
        ({"time_s": 1.8e18}, "give seconds"),
        ({"time_s": np.inf}, "time_s is inf"),
        ({"signals": [True]}, "signals is of type list"),
    ]:
        with pytest.raises(StageGuardError, match=message):
            monitor.step(**good | wrong)
    assert monitor.step(images, joints).transitions == ()
    with pytest.raises(StageGuardError, match="given for some steps and not for others"):
        monitor.step(**good)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rate": 5}, "unknown key 'rate'; did you mean 'rate_hz'"),
        ({"rate_hz": "5"}, "rate_hz is '5'; give a number"),
        ({"rate_hz": np.float32(500)}, "from 0.5 to 60"),
        ({"repeat": "no"}, "True or False"),
        ({"backend": "gpu"}, "use one of auto"),
        ({"model": "nowhere"}, "not a bundle"),
        ({"task": "juggle"}, "the bundle knows .*libero_stove"),
        ({"task": {"name": "t"}}, "task is of type dict"),
        ({"robot": "nowhere.yaml"}, "nowhere.yaml"),
    ],
)
def test_a_wrong_setting_is_refused(arguments, message):
    with pytest.raises(StageGuardError, match=message):
        StageMonitor.load(**arguments)


def test_a_misspelt_joint_is_not_taken_for_a_signal(load, stove_only):
    with pytest.raises(StageGuardError, match="names 'panda_jiont1', but the student's joints"):
        load(task=stove_only("conditions: {panda_jiont1: {above: 0}}"))


def test_an_unknown_stage_checks_that_are_off_and_a_closed_monitor_are_refused(load, steps):
    monitor = load()
    for call in (monitor.check, monitor.arm):
        with pytest.raises(StageGuardError, match=r"no stage 'fly'.*turn_on_stove"):
            call("fly")
    with pytest.raises(StageGuardError, match="turn checks on"):
        load(checks=False).check("pick_pot")
    monitor.close()
    with pytest.raises(StageGuardError, match="closed"):
        monitor.step(*steps[0])
