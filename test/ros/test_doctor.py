import json

import pytest

pytest.importorskip("stageguard_ros.msg", reason="the messages are not built; use `make test`")

from benchmarks.footage import EXAMPLE, first_advance_s, moments
from benchmarks.live.feed import Feed


@pytest.fixture
def doctor(peer, bundle):
    Feed(peer.node, moments(EXAMPLE, bundle, (160, 160)), first_advance_s(EXAMPLE), 10)

    def run(*options):
        command = "-m", "stageguard_ros", "doctor", "--namespace", peer.namespace, "--json"
        process = peer.spawn(*command, "--joint-topics", "joints", "--seconds", 3, *options)
        peer.until(lambda: process.poll() is not None)
        findings = json.loads(peer.log.splitlines()[-1])["findings"]
        return process.returncode, {(each["check"], each["level"]): each for each in findings}

    return run


def test_a_sound_robot_passes_every_check(doctor):
    _, findings = doctor("--camera-topics", "front,wrist")
    passed = {check for check, level in findings if level == "ok"}
    assert passed >= {"versions", "bundle", "providers", "topics", "qos", "view"}
    assert {"frames", "clocks"} <= {check for check, _ in findings}


def test_a_wrong_topic_and_a_qos_that_cannot_match_are_named(doctor):
    status, findings = doctor("--camera-topics", "front,hand", "--reliability", "reliable")
    assert status == 1
    assert "set reliability to auto" in findings["qos", "fail"]["text"]
    assert ("topics", "fail") in findings
