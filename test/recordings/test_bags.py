import json

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Frame
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.selection import select_all
from support import bags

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
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_bag_gives_the_same_samples(form, tmp_path, clean):
    episode = only_episode(FORMS[form](tmp_path / "run"))
    assert len(clean) == len(MESSAGES)
    assert sorted(read(episode), key=repr) == sorted(clean, key=repr)
    assert episode.warnings == []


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
