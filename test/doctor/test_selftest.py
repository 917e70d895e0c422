import re
import sys
from itertools import islice

import numpy as np
import pytest

from stageguard_ros.core.events import Verdict
from stageguard_ros.core.perception.student import Encoded
from stageguard_ros.doctor import selftest, trial
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.student import BundleStudent
from support.fake_gpu import FakeGpu
from support.machines import become


def test_the_report_holds_all_that_was_tried_on_a_jetson_whose_gpu_does_not_start(
    cli, bundle, monkeypatch, tmp_path
):
    become("jetson", monkeypatch, tmp_path)
    result = cli("selftest", "--json", "--threads", 1)
    levels = [(each["check"], each["level"]) for each in result.json["findings"]]
    assert levels[-5:] == [("tensorrt", "fail"), ("cuda", "warn"), *[("cpu", "ok")] * 3]
    report = (tmp_path / "stageguard-selftest.txt").read_text()
    assert (result.status, report.count("\n")) == (1, len(levels) + 1)
    for fact in (
        "Jetson Linux R36 (release), REVISION: 4.3, cores",
        "onnxruntime 1.",
        "% allowed",
        "its 5 transitions",
        "640x480",
    ):
        assert fact in report


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo no engine >&2; kill -SEGV $$", "Segmentation fault.*no engine"),
        ("exec sleep 9", "hung"),
    ],
)
def test_a_back_end_that_dies_or_hangs_is_reported(script, said, monkeypatch, tmp_path):
    (python := tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr(selftest, "check_install", list)
    monkeypatch.setattr(selftest, "_PATIENCE_S", 1)
    _, finding = selftest.self_test(BackendSettings("tensorrt"))
    assert finding.level == "fail"
    assert re.search(said, finding.text)


def test_engines_that_pass_the_reference_but_misjudge_the_example_fail(bundle, monkeypatch):
    FakeGpu(monkeypatch)
    monkeypatch.setattr(BundleStudent, "encode", lambda *_: Encoded(np.zeros(1)))
    monkeypatch.setattr(BundleStudent, "judge", lambda _, __, asked: [Verdict(0, 0)] * len(asked))
    reference, replay = islice(trial.try_backend(BackendSettings("tensorrt", "fp32")), 2)
    assert (reference.level, replay.level) == ("ok", "fail")
    assert "has 5 transitions, but gives" in replay.text
