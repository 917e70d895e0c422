"""Adds a switch, a wrench and efforts to recordings."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from support import bags, datasets, example

TYPES = bags.ROS2.types
ROBOT = """\
signals:
  vacuum: {topic: vacuum, stale_s: never}
  push: {topic: ft, field: wrench.force, norm: true}
"""


def switch(is_on):
    return TYPES["std_msgs/msg/Bool"](is_on)


def wrench(stamp_ns, *force):
    vector = TYPES["geometry_msgs/msg/Vector3"]
    both = TYPES["geometry_msgs/msg/Wrench"](vector(*map(float, force)), vector(0.0, 0.0, 0.0))
    return TYPES["geometry_msgs/msg/WrenchStamped"](bags.header(stamp_ns), both)


def with_efforts(message, effort):
    return replace(message, effort=np.full(len(message.name), float(effort)))


def stove_task(conditions):
    """The example's task, with `conditions` on the stages that it names."""
    task = yaml.safe_load(example.TASK.read_text())

    def amend(stages):
        for stage in stages:
            stage |= (
                {"conditions": conditions[stage["name"]]} if stage["name"] in conditions else {}
            )
            amend(stage.get("stages", ()))

    amend(task["stages"])
    return yaml.safe_dump(task)


def lit_stove(until_s, flip_s, silent_s=(0, 0)):
    """The example, with a switch that speaks only as it flips, and a wrench that falls silent."""
    messages = []
    for topic, time_ns, message in (recorded := bags.example_messages(until_s)):
        is_joints, time_s = topic == example.JOINTS, (time_ns - recorded[0][1]) / 1e9
        if is_joints and not silent_s[0] <= time_s < silent_s[1]:
            messages.append(("/ft", time_ns, wrench(time_ns, 0, 6, -8)))
        messages.append((topic, time_ns, with_efforts(message, 3) if is_joints else message))
    start_ns = recorded[0][1]
    flips = [(start_ns, False), (start_ns + round(flip_s * 1e9), True)]
    return sorted([("/vacuum", t, switch(on)) for t, on in flips] + messages, key=lambda m: m[1])


def add_columns(root, columns):
    """To a LeRobot v2 data set: each column's names, and its value as a function of the frame."""
    info = json.loads((path := root / "meta" / "info.json").read_text())
    for name, (names, value) in columns.items():
        first = np.atleast_1d(value(0))
        info["features"][name] = {"dtype": first.dtype.name, "shape": [len(first)], "names": names}
        for file in root.glob("data/*/*.parquet"):
            table = pq.read_table(file)
            values = pa.array([value(frame) for frame in range(len(table))])
            datasets.write_table(file, table.append_column(name, values))
    path.write_text(json.dumps(info))
    return root
