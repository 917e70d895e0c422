"""One episode in the forms that users bring: the clean transitions, or the cause."""

import hashlib

import numpy as np
import pytest

from stageguard_ros.runtime.backends.onnx_runtime import OnnxRuntimeBackend
from stageguard_ros.sensors.intake import decode
from support import bags, datasets, example, rewrites

UNTIL_THE_DROP = bags.example_messages(until_s=14.2)
WHOLE = bags.example_messages()
AFTER_S = round((WHOLE[-1][1] - WHOLE[0][1]) / 1e9 + 0.3, 1)


_OUTPUTS = {}


@pytest.fixture(autouse=True)
def remembered_outputs(monkeypatch):
    """Most forms hand the student the very same inputs, and it need not run on them again."""
    run = OnnxRuntimeBackend.run

    def remembering(backend, graph, inputs):
        data = b"".join(np.asarray(each).tobytes() for each in inputs.values())
        key = graph, hashlib.sha256(data).digest()
        if key not in _OUTPUTS:
            _OUTPUTS[key] = run(backend, graph, inputs)
        return _OUTPUTS[key]

    monkeypatch.setattr(OnnxRuntimeBackend, "run", remembering)


def assert_true_until_the_drop(episode):
    assert example.events_of(episode) == [
        (pytest.approx(true.time_s + 0.3, abs=0.4), true.kind.value, true.stage)
        for true in example.TRUTH[:3]
    ]


@pytest.fixture
def audit(cli, tmp_path):
    return lambda messages, *options: cli(
        "audit",
        bags.write_mcap(tmp_path / "run.mcap", messages, "NONE"),
        "--json",
        "--no-explain",
        *options,
    )


@pytest.mark.parametrize("form", rewrites.SAME)
def test_a_usable_form_gives_the_true_transitions(audit, form):
    assert_true_until_the_drop(audit(rewrites.SAME[form](UNTIL_THE_DROP)).json["episodes"][0])


@pytest.mark.parametrize("form", rewrites.EXPLAINED)
def test_an_unusable_form_is_explained(audit, form):
    rewrite, cause = rewrites.EXPLAINED[form]
    result = audit(rewrite(bags.example_messages(until_s=3)))
    assert (result.status, result.json["episodes"]) == (2, [])
    assert cause in result.json["errors"][0]["error"]
    assert cause in result.err


def test_a_robot_file_mends_names_units_and_signs(audit, tmp_path):
    scale = np.array([*[-180 / np.pi] * 7, 1000])
    rewrite = rewrites.joints(lambda m: {"name": list("abcdefgh"), "position": m.position * scale})
    arm = [
        f"  panda_joint{i + 1}: {{source: {n}, unit: deg, sign: -1}}"
        for i, n in enumerate("abcdefg")
    ]
    hand = [
        "  panda_finger_joint1: {source: h}",
        "grippers: {panda_finger_joint1: {open: 40, closed: 0}}",
    ]
    (tmp_path / "robot.yaml").write_text("\n".join(["joints:", *arm, *hand]))
    result = audit(rewrite(UNTIL_THE_DROP), "--robot", "robot.yaml")
    assert_true_until_the_drop(result.json["episodes"][0])


def test_libero_hdf5_gives_the_true_transitions(cli, tmp_path):
    def column(topic, read):
        return np.stack([read(message) for name, _, message in UNTIL_THE_DROP if name == topic])

    cameras = (column(topic, decode).repeat(2, axis=0) for topic in rewrites.CAMERAS)
    datasets.write_libero(
        tmp_path / "a.hdf5", *cameras, column(example.JOINTS, lambda m: m.position)
    )
    assert_true_until_the_drop(cli("audit", "a.hdf5", "--json").json["episodes"][0])


@pytest.mark.parametrize(
    ("first", "second", "outcomes"),
    [
        (WHOLE, rewrites.later(UNTIL_THE_DROP, AFTER_S), ["success", "failed"]),
        (UNTIL_THE_DROP, rewrites.later(WHOLE, 14.4, with_stamps=False), ["failed", "success"]),
        (UNTIL_THE_DROP, rewrites.later(WHOLE, 100), ["failed", "success"]),
        (WHOLE, rewrites.later(bags.example_messages(1.6), AFTER_S), ["success", "not_started"]),
    ],
    ids=["scene reset", "looping", "recorder paused", "reset for nothing"],
)
def test_a_bag_may_hold_several_runs(audit, first, second, outcomes):
    result = audit(first + second).json
    (episode,) = result["episodes"]
    assert [run["outcome"] for run in episode["runs"]] == outcomes
    assert result["summary"]["runs"] == 2 - outcomes.count("not_started")
    times = [event["time"] for event in episode["transitions"]]
    assert times == sorted(times)
    assert "blind" not in {event["kind"] for event in episode["transitions"]}
    assert episode["warnings"] == []
