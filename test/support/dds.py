"""Real nodes in processes of their own, and a peer in this one that talks to them over DDS."""

import os
import signal
import subprocess
import sys
import time

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rclpy.executors import SingleThreadedExecutor

from stageguard_ros.msg import Progress, Transition
from stageguard_ros.ros.outputs import TRANSITION_QOS
from support import example

PATIENCE_S = 60  # Only so that a broken test ends. Nothing is timed.


class Peer:
    def __init__(self, namespace, folder):
        self.namespace, self.folder = namespace, folder
        self.node = rclpy.create_node("peer", namespace=namespace)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.processes = []
        self.transitions = self.listen(Transition, "stageguard/transition", TRANSITION_QOS)
        self.progress = self.listen(Progress, "stageguard/progress", 1000)
        self.diagnostics = self.listen(DiagnosticArray, "/diagnostics", 100)

    def listen(self, kind, topic, qos):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def spawn(self, *arguments):
        with (self.folder / "log").open("a") as log:
            command = [sys.executable, *map(str, arguments)]
            self.processes.append(
                subprocess.Popen(
                    command, cwd=example.ROOT, stdout=log, stderr=log, start_new_session=True
                )
            )
        return self.processes[-1]

    def start(self, module, **parameters):
        settings = [part for k, v in parameters.items() for part in ("-p", f"{k}:={v}")]
        return self.spawn("-m", module, "--ros-args", "-r", f"__ns:={self.namespace}", *settings)

    def start_monitor(self, wait=True, **parameters):
        # A busy test machine must not look like a silent camera.
        parameters = {"journal": self.folder / "journal.json", "watchdog_s": 30, **parameters}
        self.progress.clear()
        process = self.start("stageguard_ros.ros.node", **parameters)
        if wait:
            self.until(lambda: self.progress)
        return process

    def play(self, recording, *options):
        player = self.spawn(
            "-m", "stageguard_ros", "play", recording, "--namespace", self.namespace, *options
        )
        self.until(lambda: player.poll() is not None)
        assert player.returncode == 0, self.log

    def call(self, kind, name, **request):
        client = self.node.create_client(kind, f"stageguard/{name}")
        self.until(client.service_is_ready)
        deadline = time.monotonic() + PATIENCE_S
        future = client.call_async(kind.Request(**request))
        self.executor.spin_until_future_complete(future, deadline - time.monotonic())
        self.node.destroy_client(client)
        return future.result()

    def change_state(self, label):
        kind = type(ChangeState.Request().transition)
        return self.call(ChangeState, "change_state", transition=kind(label=label)).success

    def lifecycle_state(self):
        return self.call(GetState, "get_state").current_state.label

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, self.log
            self.executor.spin_once(timeout_sec=0.02)

    def until_state(self, state):
        self.until(lambda: self.progress and self.progress[-1].state == state)

    @property
    def events(self):
        return [(event.time_s, event.kind, event.stage) for event in self.transitions]

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def close(self):
        for process in self.processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
        for process in self.processes:
            try:
                process.wait(30)
            finally:
                process.kill()
        self.executor.shutdown()
        self.node.destroy_node()
