import re

import pytest

from stageguard_ros.audit.time_left import TimeLeft, length_s
from stageguard_ros.files import progress
from stageguard_ros.recordings.catalogue import find_episodes
from support import bags, datasets


def test_a_long_recording_after_short_ones_is_expected_to_take_long():
    left, lengths_s = TimeLeft(), {"a": 10, "b": 10, "long": 1000}
    left.hear("a", 0, now_s=0)
    assert left.estimate_s(lengths_s) is None
    left.hear("a", 2, now_s=30)  # The student was slow to load.
    left.hear("a", 10, now_s=34)
    left.end("a")
    assert left.estimate_s(lengths_s) == pytest.approx(505)


def test_idle_workers_cannot_help_with_the_last_recording():
    left, lengths_s = TimeLeft(), {"a": 100, "b": 30, "unreadable": 500, "c": 40, "long": 1000}
    for now_s in range(11):
        for name in "ab":
            left.hear(name, 2 * now_s, now_s)
    left.end("unreadable")
    # At twice real time, one worker ends b, then c, then the long one.
    assert left.estimate_s(lengths_s) == pytest.approx((10 + 40 + 1000) / 2, rel=0.1)


def test_lengths_come_from_each_formats_headers(tmp_path):
    bags.write_mcap(tmp_path / "a.mcap", bags.example_messages(2))
    (tmp_path / "b.mcap").write_text("not a bag")
    datasets.write_lerobot_3(tmp_path / "c", [datasets.FPS, 2 * datasets.FPS])
    lengths_s = [length_s(entry.episode) for entry in find_episodes([tmp_path]).entries]
    assert lengths_s == pytest.approx([2, 0, 1, 2], abs=0.1)


def test_a_log_gets_plain_lines_that_say_how_long_is_left(cli, tmp_path, monkeypatch, bundle):
    monkeypatch.setattr(progress, "LINE_EVERY_S", 1e-9)
    result = cli("audit", bags.write_mcap(tmp_path / "a.mcap", bags.example_messages(1)), "--json")
    assert re.search(r"^Auditing: 0 of 1 episodes in [\d:]+, with [\d:]+ left$", result.err, re.M)
    assert "\r" not in result.err
