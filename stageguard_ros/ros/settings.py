"""The node's own settings. It imports no ROS, so that launch files and the docs can read it."""

from collections.abc import Sequence
from dataclasses import dataclass

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.settings import MonitorSettings, Schema, setting
from stageguard_ros.runtime.backends.base import BackendSettings


@dataclass(frozen=True)
class NodeSettings(Schema):
    model: str = setting("", "A bundle folder. Empty means the shipped student.")
    task: str = setting("", "A task file, or a task that the bundle knows. Empty means its own.")
    robot: str = setting("", "A robot file. Empty means the one the bundle was trained with.")
    camera_topics: str = setting(
        "", "Image topics, separated by commas: in the bundle's order, or each as `name=topic`."
    )
    joint_topics: str = setting("", "JointState topics, separated by commas.")
    reliability: str = setting(
        "auto",
        "QoS for cameras and joints. `auto` is reliable where every publisher is.",
        choices=("auto", "best_effort", "reliable"),
    )
    watchdog_s: float = setting(
        0.6, "How overdue a decision may be, on the steady clock, before `blind`.", (0.1, 600.0)
    )
    journal: str = setting(
        "", "The journal file. Empty means one for this node under `$ROS_HOME/stageguard`."
    )
    explain: bool = setting(True, "Let the student word explanations, in a low-priority process.")
    checks: bool = setting(
        True, "Judge every stage, for `~/checks` and `~/check_stage`. Off is quicker past four."
    )
    autostart: bool = setting(True, "Configure and activate at start-up.")

    def cameras(self, names: Sequence[str], robot: Robot) -> dict[str, str]:
        """Each camera's topic."""
        topics = {name: camera_topic(name, robot) for name in names}
        items = _split(self.camera_topics)
        given = {
            name.strip(): topic.strip() for name, _, topic in (i.partition("=") for i in items)
        }
        if len(items) == len(names) and "=" not in self.camera_topics:
            given = dict(zip(names, items, strict=True))
        if not given.keys() <= topics.keys() or not all(given.values()):
            example = ",".join(f"{name}=/topic" for name in names)
            raise StageGuardError(
                f"camera_topics is '{self.camera_topics}', but the bundle's cameras are "
                f"{listing(names)}; write {example}"
            )
        return topics | given

    def joints(self, robot: Robot) -> tuple[str, ...]:
        return _split(self.joint_topics) or joint_topics(robot)


SCHEMAS = (NodeSettings, MonitorSettings, BackendSettings)


def camera_topic(name: str, robot: Robot) -> str:
    source = robot.cameras.get(name)
    return source.topic if source and source.topic else f"camera/{name}/image_raw"


def joint_topics(robot: Robot) -> tuple[str, ...]:
    return robot.joint_topics or ("joint_states",)


def _split(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(",") if item.strip())
