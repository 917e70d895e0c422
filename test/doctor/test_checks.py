import sys

import numpy as np
import pytest

from stageguard_ros.doctor import streams
from stageguard_ros.sensors.intake import IMAGE

SECOND = 10**9
TICKS = 1000 + np.arange(150) / 30


def stream(times_s=TICKS, age_s=0.01, topic="/cam", offers=((IMAGE, True),)):
    arrivals = [round(t * SECOND) for t in times_s]
    stamps = [each - round(age_s * SECOND) for each in arrivals]
    return streams.Stream(topic, True, list(offers), stamps, arrivals)


def only(findings):
    (finding,) = findings
    return finding.level.value, finding.text


@pytest.mark.parametrize(
    ("times_s", "level", "text"),
    [
        (TICKS + np.random.default_rng(0).uniform(-0.004, 0.004, 150), "ok", "0% of its frames"),
        (np.delete(TICKS, np.s_[3::5]), "warn", "20% of its frames lost; give DDS more"),
        (np.delete(TICKS, np.s_[50:110]), "fail", "a gap of 2.0 s"),
        (TICKS[::15], "warn", "2.0 Hz, with 0% of its frames lost; speed it up"),
    ],
    ids=["jitter", "loss", "gap", "slow"],
)
def test_frame_loss_is_told_from_jitter_and_from_a_slow_camera(times_s, level, text):
    found = only(streams.check_frames(stream(times_s), 5))
    assert found[0] == level
    assert text in found[1]


def test_each_kind_of_clock_trouble_has_its_own_fix():
    def text(*heard):
        return only(streams.check_clocks(heard))[1]

    assert "agree to 10 ms" in text(stream(), stream(age_s=0.02, topic="/b"))
    assert "/b are 3.0 s behind those of /cam" in text(stream(), stream(age_s=3, topic="/b"))
    assert "all stamps are -60.0 s" in text(stream(age_s=60))
    for stamp, wanted in ((0, "zero stamps"), (5, "do not advance")):
        (stuck := stream()).stamps_ns = [stamp] * len(TICKS)
        assert wanted in text(stuck)


def test_a_topic_is_missing_or_of_another_type_or_mute():
    def text(heard):
        return streams.check_topic(heard, [IMAGE], ["/other"]).text

    assert "set camera_topics if you meant /other" in text(stream([], offers=()))
    assert "is a std_msgs/msg/String" in text(stream([], offers=[("std_msgs/msg/String", True)]))
    assert "0 usable messages came" in text(stream([]))


def test_the_command_starts_the_back_ends_and_fails_on_a_named_one_that_is_missing(
    cli, bundle, monkeypatch
):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    sound = cli("doctor", "--seconds", 0, "--json")
    assert sound.status == 0
    assert "reproduces the reference" in sound.json["findings"][-1]["text"]
    named = cli("doctor", "--backend", "tensorrt")
    assert named.status == 1
    assert "fail  providers  back end tensorrt" in named.out
    assert "fail  bundle     'nothing' is not a bundle" in cli("doctor", "--model", "nothing").out
