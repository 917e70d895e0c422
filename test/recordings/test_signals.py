import math
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import yaml
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from stageguard_ros.core.plan.conditions import Condition
from stageguard_ros.core.robot import Robot
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.rig import Rig
from support import bags, datasets, signals

S = 10**9
T0 = 1000 * S
PINS = "acme_msgs/msg/Pins"
PINS_MSG = f"acme_msgs/Pin[] pins\nstring mode\n{'=' * 80}\nMSG: acme_msgs/Pin\nbool state\n"
PINS_IDL = f"""\
{"=" * 80}
IDL: acme_msgs/msg/Pins
#include "acme_msgs/msg/Pin.idl"
module acme_msgs {{ module msg {{ struct Pins {{ sequence<acme_msgs::msg::Pin> pins; string mode; }}; }}; }};
{"=" * 80}
IDL: acme_msgs/msg/Pin
module acme_msgs {{ module msg {{ struct Pin {{ boolean state; }}; }}; }};
"""  # noqa: E501


def camera(seconds=1.0, clock_ns=0, latency_ns=0):
    stamps = [T0 + tick * S // 5 for tick in range(round(5 * seconds))]
    return [
        ("/cam", t + latency_ns, bags.image("mono8", 1, 1, 1, [0], stamp_ns=t + clock_ns))
        for t in stamps
    ]


def read(path, name="s", **source):
    """The signal at each decision, or why it is unknown."""
    entry = find_episodes([path]).entries[0]
    rig = Rig.of(entry, Robot.from_dict({"signals": {name: source} if source else {}}))
    return [
        Condition(name).unknown(each.readings) or each.signals[name]
        for each in rig.observe(entry.episode, 5.0)
    ]


def write(tmp_path, *messages):
    return bags.write_mcap(tmp_path / "run.mcap", sorted(messages, key=lambda each: each[1]))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"topic": "ft", "field": "wrench.force.z"}, -8),
        ({"topic": "/ft", "field": "wrench.force", "norm": True}, 10),
        ({"topic": "ft", "field": "wrench.force.z", "norm": True}, 8),
        ({"topic": "on"}, 1),
        ({"topic": "joints", "field": "position[-1]"}, 4),
        ({"topic": "joints", "field": "position[0:2]", "norm": True}, 5),
        ({"topic": "joints", "field": "position[b]"}, 4),
        ({"topic": "ft"}, "no field 'data', only header, wrench"),
        ({"topic": "ft", "field": "wrench.force"}, "3 values; choose one, or add 'norm: true'"),
        ({"topic": "ft", "field": "wrench"}, "one of its fields force, torque"),
        ({"topic": "ft", "field": "header.frame_id"}, "neither a number nor a Boolean"),
        ({"topic": "on", "field": "data[0]"}, "no array"),
        ({"topic": "joints", "field": "effort[0]"}, "has 0 elements"),
        ({"topic": "joints", "field": "effort", "norm": True}, "is empty"),
        ({"topic": "joints", "field": "position[0:3]", "norm": True}, "has 2 elements"),
        ({"topic": "off"}, "nothing on the topic off, only on /ft, /joints, /on"),
        ({"column": "on"}, "gives it no topic"),
    ],
)
def test_a_field_of_any_message_is_read_or_explained(tmp_path, source, expected):
    sensed = {
        "/ft": signals.wrench(T0, 0, 6, -8),
        "/on": signals.switch(True),
        "/joints": bags.joint_state(T0, a=3, b=4),
    }
    bag = write(tmp_path, *[(topic, T0, each) for topic, each in sensed.items()], *camera(0.2))
    (found,) = read(bag, **source)
    assert expected in found if isinstance(expected, str) else found == expected


def test_a_named_element_is_kept_while_the_topic_carries_another_joint(tmp_path):
    hand, arm = (signals.with_efforts(bags.joint_state(T0, **{n: 0}), e) for n, e in ("h7", "a1"))
    bag = write(tmp_path, ("/j", T0, hand), ("/j", T0, arm), *camera(0.4))
    assert read(bag, topic="j", field="effort[h]") == read(bag, "h.effort") == [7, 7]


@pytest.mark.parametrize("clock_ns", [0, -900 * S])
def test_a_switch_with_no_header_flips_at_the_next_frame_on_any_clock(tmp_path, clock_ns):
    flips = ("/on", T0 - 60 * S, signals.switch(False)), ("/on", T0 + S // 2, signals.switch(True))
    bag = write(tmp_path, *flips, *camera(2, clock_ns))
    assert read(bag, topic="on", stale_s="never") == [0] * 3 + [1] * 7
    assert ["stale" in str(each) for each in read(bag, topic="on")] == [1] * 3 + [0] * 5 + [1] * 2


def test_a_slow_camera_is_not_shown_a_flip_that_came_after_its_frame_was_taken(tmp_path):
    flips = ("/on", T0, signals.switch(False)), ("/on", T0 + S // 2, signals.switch(True))
    assert read(write(tmp_path, *flips, *camera(latency_ns=S // 3)), topic="on") == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("stamp", "last"),
    [
        (lambda time_ns: time_ns - 500 * S, 9),
        (lambda time_ns: time_ns + 5 * S, 9),
        (lambda time_ns: 0, 9),
        (lambda time_ns: time_ns - 5 * S, "stale"),
        (lambda time_ns: 7, "stale"),
    ],
    ids=["another clock", "ahead", "zero", "delayed", "stuck"],
)
def test_a_wrench_counts_by_its_arrival_unless_it_may_be_old(tmp_path, stamp, last):
    times = [time_ns for _, time_ns, _ in camera(2)]
    pushes = [("/ft", t, signals.wrench(stamp(t), 0, 0, n)) for n, t in enumerate(times)]
    found = read(write(tmp_path, *pushes, *camera(2)), topic="ft", field="wrench.force.z")
    assert found == [*range(10)] if last == 9 else last in found[-1]


def write_pins(path, form):
    types = get_typestore(Stores.ROS1_NOETIC if form == "ros1" else Stores.ROS2_HUMBLE)
    types.register(get_types_from_msg(PINS_MSG, PINS))
    pins = types.types[PINS]([types.types["acme_msgs/msg/Pin"](on) for on in (False, True)], "")
    ((_, _, image),) = camera(0.2)
    data = bytes(bags.ROS2.serialize_cdr(image, kind := image.__msgtype__))
    if form == "ros1":
        both = types.serialize_ros1(pins, PINS), bags.ROS2.cdr_to_ros1(data, kind)
    else:
        both = bytes(types.serialize_cdr(pins, PINS)), data
    messages = zip(("/io", "/cam"), (PINS, kind), both, strict=True)
    if form == "idl":
        with path.open("wb") as stream:
            (writer := McapWriter(stream)).start("ros2")
            for topic, kind, data in messages:
                schema = writer.register_schema(kind, "ros2idl", PINS_IDL.encode())
                writer.add_message(writer.register_channel(topic, "cdr", schema), T0, data, T0)
            writer.finish()
        return path
    plugin = form != "ros1" and rosbag2.StoragePlugin[form]
    writer = (
        rosbag2.Writer(path, version=8, storage_plugin=plugin) if plugin else rosbag1.Writer(path)
    )
    with writer:
        for early, (topic, kind, data) in zip((1, 0), messages, strict=True):
            writer.write(writer.add_connection(topic, kind, typestore=types), T0 - early, data)
    return path


@pytest.mark.parametrize(
    ("name", "form"), [("a", "MCAP"), ("a", "SQLITE3"), ("a.bag", "ros1"), ("a.mcap", "idl")]
)
def test_a_robots_own_type_is_read_by_the_bags_definition(tmp_path, name, form):
    assert read(write_pins(tmp_path / name, form), topic="io", field="pins[1].state") == [1]


def test_a_bag_with_no_definitions_says_so(tmp_path):
    (file,) = write_pins(tmp_path / "a", "SQLITE3").glob("*.db3")
    with closing(sqlite3.connect(file)) as database:
        database.execute("DROP TABLE message_definitions")
    assert f"does not define {PINS}; record it as MCAP" in read(file, topic="io")[0]


@pytest.fixture(scope="module")
def data_set(tmp_path_factory):
    columns = {
        "observation.vacuum": (None, lambda frame: frame >= 2),
        "observation.ft": (
            ["fx", "fy", "fz"],
            lambda frame: [3.0, 4.0, [0.0, math.nan][frame > 3]],
        ),
        "observation.effort": (["turn", "slide"], lambda frame: [9.0, float(frame)]),
    }
    root = datasets.write_lerobot_2(tmp_path_factory.mktemp("data"), [6])
    return signals.add_columns(root, columns)


def test_a_data_sets_columns_elements_and_efforts_are_read(data_set):
    for column in ("observation.vacuum", "observation.vacuum[0]"):
        assert read(data_set, column=column) == [0, 1, 1]
    for column in ("observation.ft[1]", "observation.ft[fy]"):
        assert read(data_set, column=column) == [4, 4, 4]
    *known, spoiled = read(data_set, column="observation.ft", norm=True)
    assert (known, "it reads nan" in spoiled) == ([5, 5], True)
    assert read(data_set, "slide.effort") == [0, 2, 4]
    assert "no element is named 'fw', only fx" in read(data_set, column="observation.ft[fw]")[0]
    assert "nothing on the column suction" in read(data_set, column="suction")[0]


def test_an_array_of_a_libero_file_is_read(tmp_path):
    frames, joints = datasets.numbered_frames(0, 8), np.arange(8.0)[:, None].repeat(8, axis=1)
    file = datasets.write_libero(tmp_path / "demo.hdf5", frames, frames, joints)
    assert read(file, column="gripper_states[1]") == [0, -3, -7]


def test_inspect_gives_each_signals_range_and_trouble(cli, data_set, tmp_path):
    declared = {"push": {"column": "observation.ft", "norm": True}, "door": {"column": "door"}}
    (tmp_path / "robot.yaml").write_text(yaml.safe_dump({"signals": declared}))
    text = cli("inspect", data_set, "--robot", "robot.yaml").out
    assert "efforts: turn, slide" in text
    assert "Signal push reads from 5 to 5, at 67% of decisions" in text
    assert "cannot read door: the recording has nothing on the column door" in text


def test_a_relative_topic_is_found_under_the_bags_namespace(tmp_path):
    path = write(tmp_path, *camera(), ("/cell/r2/on", T0 - 1, signals.switch(True)))
    assert read(path, topic="on")[0] == 1
