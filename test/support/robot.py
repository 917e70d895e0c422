"""A robot made of the shipped recording: it moves on through it only while a skill runs."""

import array

import numpy as np
from rclpy.action import ActionServer, CancelResponse
from rclpy.task import Future
from sensor_msgs.msg import CompressedImage, JointState

from stageguard_ros.action import RunSkill
from stageguard_ros.ros.conversions import to_header
from support import bags, example
from support.encodings import still

BLACK = still(np.zeros((160, 160, 3), np.uint8), "JPEG")


class RecordedRobot:
    def __init__(self, peer, at_s=0.0):
        self.at_s, self.speed, self.covered = at_s, 1.0, False
        self.goal_s = 0.0  # It also moves on to here with no skill running.
        self.refusals = []  # Messages with which to abort the next goals.
        self.skills, self.running, self.overlapped = [], [], False
        self._node = node = peer.node
        self._moments = {}
        messages = bags.example_messages()
        for topic, time_ns, message in messages:
            self._moments.setdefault(round((time_ns - messages[0][1]) / 1e8, 2), {})[topic] = (
                message
            )
        self._publishers = {
            topic: node.create_publisher(kind, topic.lstrip("/"), 10)
            for topic, kind in (
                (example.JOINTS, JointState),
                (example.FRONT, CompressedImage),
                (example.WRIST, CompressedImage),
            )
        }
        accept = lambda _: CancelResponse.ACCEPT  # noqa: E731
        self._server = ActionServer(node, RunSkill, "run_skill", self._run, cancel_callback=accept)
        node.create_timer(0.1, self._tick)

    async def _run(self, handle):
        self.skills.append(handle.request)
        if self.refusals:
            handle.abort()
            return RunSkill.Result(message=self.refusals.pop(0))
        self.overlapped |= bool(self.running)
        self.running.append((handle, stopped := Future()))
        await stopped
        handle.canceled()
        return RunSkill.Result()

    def _tick(self):
        for handle, stopped in [each for each in self.running if each[0].is_cancel_requested]:
            self.running.remove((handle, stopped))
            stopped.set_result(None)
        self.at_s = min(
            21.0, self.at_s + 0.1 * self.speed * bool(self.running or self.at_s < self.goal_s)
        )
        header = to_header(self._node.get_clock().now().nanoseconds)
        for topic, recorded in self._moments[round(10 * self.at_s)].items():
            if topic == example.JOINTS:
                message = JointState(name=recorded.name, position=recorded.position.tolist())
            else:
                message = CompressedImage(format="jpeg")
                message.data = array.array("B", BLACK if self.covered else recorded.data.tobytes())
            message.header = header
            self._publishers[topic].publish(message)
