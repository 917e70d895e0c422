"""The executor's settings. It imports no ROS, so that launch files and the docs can read it."""

from dataclasses import dataclass

from stageguard_ros.core.settings import Schema, setting

SILENCE_S = 1.5


@dataclass(frozen=True)
class ExecutorSettings(Schema):
    model: str = setting("", "The monitor's bundle, from which only the task is read.")
    task: str = setting("", "A task file, or a task that the bundle knows. Empty means its own.")
    monitor: str = setting("stageguard", "The monitor node's name.")
    skill_action: str = setting(
        "run_skill", "The RunSkill action. With `{stage}` in it, each stage has its own."
    )
    retries: int = setting(2, "How often a stage may be tried again.", (0, 1000))
    silence_s: float = setting(
        SILENCE_S, "How long the monitor may be silent before the skill is stopped.", (0.6, 600.0)
    )
    patience_s: float = setting(
        120.0,
        "How long to wait for a skill server, or in all for a blind or absent monitor in one try.",
        (0.1, 86400.0),
    )
    stop_s: float = setting(5.0, "How long a skill may take to stop.", (0.1, 600.0))
