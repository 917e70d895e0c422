"""Play a recording through the live node, then stop. It takes the monitor's arguments too."""

import tempfile
from pathlib import Path

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.substitutions import ExecutableInPackage

from launch import Action, LaunchContext, LaunchDescription

ARGUMENTS = {
    "episodes": ("", "Which episode, where the recording has several."),
    "rate": ("1.0", "Speed of the replay."),
}
# A replay must neither resume the real monitor's episode nor leave it one to resume.
JOURNAL_FOLDER = tempfile.TemporaryDirectory(prefix="stageguard-")


def start_player(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    command = [ExecutableInPackage("stageguard", "stageguard_ros"), "play", given["recording"]]
    # The wait is long because a first start may download the base model or build engines.
    command += ["--clock", "--wait-s=3600"]
    passed_on = (*ARGUMENTS, "namespace", "robot", "model")
    command += [f"--{name}={given[name]}" for name in passed_on if given[name]]
    done = Shutdown(reason="the recording has ended")
    return [ExecuteProcess(cmd=command, name="play", output="screen", on_exit=done)]


def generate_launch_description() -> LaunchDescription:
    monitor = PythonLaunchDescriptionSource(str(Path(__file__).with_name("monitor.launch.py")))
    fixed = {"use_sim_time": "true", "journal": f"{JOURNAL_FOLDER.name}/journal.json"}
    return LaunchDescription(
        [
            DeclareLaunchArgument("recording", description="A bag, data set or video."),
            *(
                DeclareLaunchArgument(name, default_value=default, description=description)
                for name, (default, description) in ARGUMENTS.items()
            ),
            IncludeLaunchDescription(monitor, launch_arguments=fixed.items()),
            OpaqueFunction(function=start_player),
        ]
    )
