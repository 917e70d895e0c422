import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from mcap.writer import IndexType

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Frame
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.inspection import inspect_streams
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.recordings.selection import select_all, select_for
from support import bags, example, rewrites

MESSAGES = bags.example_messages(until_s=6)


def only_episode(path):
    (entry,) = find_episodes([path]).entries
    return entry.episode


def read(episode):
    return [
        (s.stamp_ns, s.load().sum() if isinstance(s, Frame) else tuple(s.positions))
        for s in episode.samples(select_all(episode.streams(), Robot()))
    ]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return read(only_episode(bags.write_ros2(tmp_path_factory.mktemp("clean") / "run", MESSAGES)))


def without_metadata(folder):
    (folder / "metadata.yaml").unlink()
    return folder


def with_empty_storage_identifier(folder):
    metadata = folder / "metadata.yaml"
    text = metadata.read_text().replace("storage_identifier: mcap", "storage_identifier: ''")
    metadata.write_text(text)
    return folder


def split(folder):
    """Eleven parts, so that sorting their names as text would put the last one third."""
    folder.mkdir()
    size = len(MESSAGES) // 11 + 1
    for part in range(11):
        bags.write_mcap(folder / f"old_name_{part}.mcap", MESSAGES[part * size :][:size])
    return folder


def with_unknown_type(folder):
    store = bags.ROS2
    note = ("/notes", MESSAGES[5][1], store.types["std_msgs/msg/String"]("hello"))
    path = bags.write_mcap(
        folder.with_suffix(".mcap"), [*MESSAGES, note], "NONE", enable_crcs=False
    )
    path.write_bytes(path.read_bytes().replace(b"std_msgs/msg/String", b"own_msgs/msg/Secret"))
    return path


FORMS = {
    "sqlite3": lambda p: bags.write_ros2(p, MESSAGES, "SQLITE3"),
    "bare sqlite3": lambda p: next(bags.write_ros2(p, MESSAGES, "SQLITE3").glob("*.db3")),
    "sqlite3, zstd by file": lambda p: bags.write_ros2(p, MESSAGES, "SQLITE3", "FILE"),
    "sqlite3, zstd by message": lambda p: bags.write_ros2(p, MESSAGES, "SQLITE3", "MESSAGE"),
    "mcap, zstd by file": lambda p: bags.write_ros2(p, MESSAGES, "MCAP", "FILE"),
    "mcap, zstd by message": lambda p: bags.write_ros2(p, MESSAGES, "MCAP", "MESSAGE"),
    "bare mcap": lambda p: bags.write_mcap(p.with_suffix(".mcap"), MESSAGES),
    "unchunked": lambda p: bags.write_mcap(p.with_suffix(".mcap"), MESSAGES, use_chunking=False),
    "no metadata": lambda p: without_metadata(bags.write_ros2(p, MESSAGES)),
    "no storage identifier": lambda p: with_empty_storage_identifier(bags.write_ros2(p, MESSAGES)),
    "split": split,
    "unknown type": with_unknown_type,
    "ROS 1": lambda p: bags.write_ros1(p.with_suffix(".bag"), MESSAGES),
    "ROS 1, lz4": lambda p: bags.write_ros1(p.with_suffix(".bag"), MESSAGES, "LZ4"),
    "bytes after each message": lambda p: bags.write_mcap(
        p.with_suffix(".mcap"), MESSAGES, tail=bytes(8)
    ),
    "ROS 1, bytes after each message": lambda p: bags.write_ros1(
        p.with_suffix(".bag"), MESSAGES, tail=b"\x6f\x12\x83\x3a"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_bag_gives_the_same_samples(form, tmp_path, clean):
    episode = only_episode(FORMS[form](tmp_path / "run"))
    assert len(clean) == len(MESSAGES)
    assert sorted(read(episode), key=repr) == sorted(clean, key=repr)
    assert episode.warnings == []


BY_TOPIC = {
    "unchunked": lambda p, m: bags.write_mcap(p / "a.mcap", m, use_chunking=False),
    "chunked": lambda p, m: bags.write_mcap(p / "a.mcap", m, chunk_size=100_000),
    "no index": lambda p, m: bags.write_mcap(p / "a.mcap", m, index_types=IndexType.NONE),
    "sqlite3": lambda p, m: bags.write_ros2(p / "a", m, "SQLITE3"),
    "ROS 1": lambda p, m: bags.write_ros1(p / "a.bag", m, "LZ4", chunk_bytes=100_000),
}


@pytest.mark.parametrize("form", BY_TOPIC)
def test_a_bag_written_topic_by_topic_is_read_in_order_of_time_and_never_whole(form, tmp_path):
    image = bags.image("mono8", 200, 200, 200, bytes(40_000))
    topics = ("/left", "/right")
    sent = [(topic, 10 * n + late, image) for late, topic in enumerate(topics) for n in range(300)]
    episode = only_episode(BY_TOPIC[form](tmp_path, sent))
    episode.streams()
    tracemalloc.start()
    try:
        heard = [(record.received_ns, record.topic.name) for record in episode.records(topics)]
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert heard == sorted((time_ns, topic) for topic, time_ns, _ in sent)
    assert peak_bytes < len(sent) * len(image.data) / 3
    assert episode.warnings == []


def test_a_ros1_message_with_bytes_after_its_end_is_played_without_them(tmp_path):
    topic, _, message = MESSAGES[0]
    episode = only_episode(bags.write_ros1(tmp_path / "a.bag", MESSAGES[:1], tail=bytes(4)))
    (record,) = episode.records([topic])
    assert episode.serialized(record) == bags.ROS2.serialize_cdr(message, message.__msgtype__)


def test_joints_that_two_publishers_dispute_are_named_and_never_judged(tmp_path):
    resting = next(message for topic, _, message in MESSAGES if topic == example.JOINTS)
    resting = replace(resting, position=resting.position + 0.3)
    times_ns = [MESSAGES[0][1] + 10**9 + n * 10**8 + 10**7 for n in range(15)]
    other = [(example.JOINTS, time_ns, bags.restamped(resting, time_ns)) for time_ns in times_ns]
    (entry,) = find_episodes([bags.write_mcap(tmp_path / "a.mcap", MESSAGES + other)]).entries
    seen = [*Rig.of(entry, Robot()).observe(entry.episode, 5)]
    (warning,) = entry.episode.warnings
    assert "two publishers disagree about joint panda_joint1 on /joint_states" in warning
    assert {each.problem for each in seen if 1.5 < each.time_s < 4.5} == {warning}
    assert {each.problem for each in seen if not 1 < each.time_s < 5.2} == {""}
    assert inspect_streams(entry.episode)[-1]["problems"] == [warning]


def test_positions_without_names_are_named_as_the_cause(tmp_path):
    unnamed = rewrites.joints(lambda _: {"name": []})(MESSAGES[:20])
    episode = only_episode(bags.write_mcap(tmp_path / "a.mcap", unnamed))
    with pytest.raises(StageGuardError, match="/joint_states sends positions without names"):
        select_for(["front"], ["panda_joint1"], episode.streams(), Robot(), Robot())
    assert "without names" in episode.warnings[0]
    assert inspect_streams(episode)[-1]["problems"] == ["positions without names (10)"]


def test_inspect_gives_the_range_of_each_joint_that_has_one(tmp_path):
    readings = [{"a": 1, "b": np.nan}, {"a": -2, "b": np.nan}, {"c": 0.5}, {"a": np.inf}]
    sent = [("/joints", n, bags.joint_state(n, **its)) for n, its in enumerate(readings, 1)]
    (topic,) = inspect_streams(only_episode(bags.write_mcap(tmp_path / "a.mcap", sent)))
    assert topic["joint_ranges"] == {"a": [-2, 1], "c": [0.5, 0.5]}


CUT = {
    "mcap": lambda p: bags.write_mcap(p / "a.mcap", MESSAGES, "NONE"),
    "mcap, zstd": lambda p: bags.write_mcap(p / "a.mcap", MESSAGES, "ZSTD"),
    "mcap, lz4": lambda p: bags.write_mcap(p / "a.mcap", MESSAGES, "LZ4", chunk_size=50_000),
    "sqlite3": lambda p: next(bags.write_ros2(p / "a", MESSAGES, "SQLITE3").glob("*.db3")),
    "zstd file": lambda p: next(bags.write_ros2(p / "a", MESSAGES, "MCAP", "FILE").glob("*.zstd")),
    "ROS 1": lambda p: bags.write_ros1(p / "a.bag", MESSAGES),
}


@pytest.mark.parametrize("form", CUT)
def test_a_bag_cut_short_gives_what_is_whole_with_a_warning(form, tmp_path, clean):
    path = CUT[form](tmp_path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    episode = only_episode(path)
    samples = read(episode)
    assert samples == clean[: len(samples)]
    assert len(samples) == sum(stream.count for stream in episode.streams()) > len(clean) / 2
    assert "cut short" in episode.warnings[0]


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag", "a.mcap.zstd"])
@pytest.mark.parametrize("content", [b"", b"not a bag at all, but long enough to look like one"])
def test_a_file_that_is_no_bag_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(StageGuardError, match=r"a\.(mcap|db3|bag)"):
        only_episode(tmp_path / name).streams()


def test_public_bags_give_their_true_counts(data):
    for name, count in json.loads((data / "bags" / "message_counts.json").read_text()).items():
        episode = only_episode(data / "bags" / name)
        topics = [stream.name for stream in episode.streams()]
        assert sum(stream.count for stream in episode.streams()) == count, name
        assert sum(1 for _ in episode.records(topics)) == count, name
