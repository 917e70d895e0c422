"""The messages that the node would have published, as an MCAP to open beside the original."""

from functools import cache
from pathlib import Path
from typing import Any

from mcap.writer import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from stageguard_ros.audit.result import Result
from stageguard_ros.core.events import State
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.core.wire import explanation_fields, progress_fields, transition_fields
from stageguard_ros.files.atomic import atomic_file
from stageguard_ros.files.folders import shipped
from stageguard_ros.files.text import legible_data

_PROGRESS, _TRANSITION = "stageguard_ros/msg/Progress", "stageguard_ros/msg/Transition"
_EXPLANATION = "stageguard_ros/msg/Explanation"
_TOPICS = {
    _PROGRESS: "/stageguard/progress",
    _TRANSITION: "/stageguard/transition",
    _EXPLANATION: "/stageguard/explanation",
}


@cache
def _typestore() -> Any:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for kind in _TOPICS:
        definition = shipped(f"msg/{kind.rpartition('/')[2]}.msg").read_text(encoding="utf-8")
        store.register(get_types_from_msg(definition, kind))
    return store


def write_mcap(path: Path, result: Result, task: Task) -> None:
    messages = [(t.time_s, _TRANSITION, transition_fields(t)) for t in result.transitions]
    messages += [
        (t.time_s, _EXPLANATION, explanation_fields(t, result.explain(t, task)))
        for t in result.transitions
    ]
    judged_s = -float("inf")
    for status in result.statuses:
        decided = status.state is not State.UNKNOWN
        judged_s = status.time_s if decided else judged_s
        fields = progress_fields(status, decided, status.time_s - judged_s, {})
        messages.append((status.time_s, _PROGRESS, fields))

    store = _typestore()
    with atomic_file(path) as partial, partial.open("wb") as stream:
        writer, channels = Writer(stream), {}
        writer.start(profile="ros2")
        for kind, topic in _TOPICS.items():
            definition = store.generate_msgdef(kind, ros_version=2)[0].encode()
            schema = writer.register_schema(kind, "ros2msg", definition)
            channels[kind] = writer.register_channel(topic, "cdr", schema)
        for time_s, kind, fields in sorted(messages, key=lambda message: message[0]):
            time_ns = max(0, result.start_ns + round(time_s * NS_PER_S))
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(time_ns, NS_PER_S))
            header = store.types["std_msgs/msg/Header"](stamp, "")
            data = store.serialize_cdr(
                store.types[kind](header=header, **legible_data(fields)), kind
            )
            writer.add_message(channels[kind], time_ns, bytes(data), time_ns)
        writer.finish()
