"""Real nodes in processes of their own, and a peer in this one that talks to them over DDS."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter

from stageguard_ros.action import WatchStage
from stageguard_ros.msg import Progress, Transition
from stageguard_ros.ros.monitor.outputs import TRANSITION_QOS

Process = subprocess.Popen[bytes]

MONITOR = "stageguard_ros.ros.node"
PATIENCE_S = 60  # Only so that a broken run ends.

_ROOT = Path(__file__).resolve().parents[2]


class Peer:
    def __init__(self, namespace: str, folder: Path, executor: Any = None) -> None:
        self.namespace, self.folder = namespace, folder
        self.node = rclpy.create_node("peer", namespace=namespace)
        self.executor = executor or SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.processes: list[Process] = []
        self._watches: Any = None
        self.transitions = self.listen(Transition, "stageguard/transition", TRANSITION_QOS)
        self.progress = self.listen(Progress, "stageguard/progress", 1000)
        self.diagnostics: list[Any] = []
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._diagnosed, 100)

    def listen(self, kind: Any, topic: str, qos: Any) -> list[Any]:
        heard: list[Any] = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def spawn(self, *arguments: object) -> Process:
        with (self.folder / "log").open("a") as log:
            command = [sys.executable, *map(str, arguments)]
            self.processes.append(
                subprocess.Popen(command, cwd=_ROOT, stdout=log, stderr=log, start_new_session=True)
            )
        return self.processes[-1]

    def start(self, module: str, **parameters: object) -> Process:
        settings = [part for k, v in parameters.items() for part in ("-p", f"{k}:={v}")]
        return self.spawn("-m", module, "--ros-args", "-r", f"__ns:={self.namespace}", *settings)

    def start_monitor(self, wait: bool = True, module: str = MONITOR, **parameters: Any) -> Process:
        # Unless told otherwise, a busy machine must not look like a silent camera.
        parameters = {"journal": self.folder / "journal.json", "watchdog_s": 30, **parameters}
        self.progress.clear()
        process = self.start(module, **parameters)
        if wait:
            self.until(lambda: self.progress)
        return process

    def play(self, recording: Path, *options: object) -> None:
        player = self.spawn(
            "-m", "stageguard_ros", "play", recording, "--namespace", self.namespace, *options
        )
        self.until(lambda: player.poll() is not None)
        assert player.returncode == 0, self.log

    def call(self, kind: Any, name: str, **request: object) -> Any:
        client = self.node.create_client(kind, f"stageguard/{name}")
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**request))
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()

    def change_state(self, label: str = "", number: int = 0) -> bool:
        transition = type(ChangeState.Request().transition)(label=label, id=number)
        return bool(self.call(ChangeState, "change_state", transition=transition).success)

    def watch(self, stage: str) -> Any:
        """Returns the goal's handle, once the monitor has accepted it."""
        if not self._watches:
            self._watches = ActionClient(self.node, WatchStage, "stageguard/watch_stage")
        self.until(self._watches.server_is_ready)
        sent = self._watches.send_goal_async(WatchStage.Goal(stage=stage))
        self.until(sent.done)
        assert sent.result().accepted
        return sent.result()

    def outcome(self, result: Any) -> str:
        """Waits for the future of a goal's result."""
        self.until(result.done)
        return str(result.result().result.outcome)

    def lifecycle_state(self) -> str:
        return str(self.call(GetState, "get_state").current_state.label)

    def set_parameter(self, name: str, value: object) -> bool:
        change = Parameter(name, value=value).to_parameter_msg()
        answer = self.call(SetParameters, "set_parameters", parameters=[change])
        return bool(answer.results[0].successful)

    def until(self, condition: Callable[[], object]) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline_s, self.log[-4000:]
            self.executor.spin_once(timeout_sec=0.02)

    def until_state(self, state: str) -> None:
        self.until(lambda: self.progress and self.progress[-1].state == state)

    def wait(self, duration_s: float) -> None:
        end_s = time.monotonic() + duration_s
        while time.monotonic() < end_s:
            self.executor.spin_once(timeout_sec=0.02)

    @property
    def events(self) -> list[tuple[float, str, str]]:
        return [(event.time_s, event.kind, event.stage) for event in self.transitions]

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    def close(self) -> None:
        for process in self.processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
        for process in self.processes:
            try:
                process.wait(30)
            finally:
                process.kill()
        if self._watches:
            self._watches.destroy()
        self.executor.remove_node(self.node)
        self.node.destroy_node()

    def _diagnosed(self, message: Any) -> None:
        if message.status[0].name.startswith(f"{self.namespace[1:]}/"):
            self.diagnostics.append(message)
