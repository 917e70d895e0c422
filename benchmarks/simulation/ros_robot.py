"""The simulator as a ROS 2 robot: it publishes its sensors and `/clock`, and serves the skills."""

import array
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.node import Node
from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, JointState

from benchmarks.simulation.rig import CAMERAS, CONTROL_HZ, JOINTS, START_NS, STEPS_PER_FRAME
from benchmarks.simulation.world import World
from stageguard_ros.action import RunSkill
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Event
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.msg import Transition
from stageguard_ros.ros.conversions import to_header


class RosRobot:
    """Set `world` for each run. The clock goes on from one to the next."""

    world: World

    def __init__(self, node: Node) -> None:
        self._now_ns = START_NS
        self._goals: list[tuple[Any, Future]] = []
        self._clock = node.create_publisher(Clock, "/clock", 10)
        self._joints = node.create_publisher(JointState, "joint_states", 10)
        self._cameras = {
            name: node.create_publisher(CompressedImage, f"camera/{name}/image_raw/compressed", 10)
            for name in CAMERAS
        }
        self._server = ActionServer(
            node, RunSkill, "run_skill", self._run, cancel_callback=lambda _: CancelResponse.ACCEPT
        )
        node.create_subscription(Transition, "stageguard/transition", self._note, 100)

    def step(self) -> None:
        for goal in [goal for goal in self._goals if goal[0].is_cancel_requested]:
            self._goals.remove(goal)
            self.world.stop()
            goal[1].set_result(None)
        self.world.step()
        self._now_ns += NS_PER_S // CONTROL_HZ
        header = to_header(self._now_ns)
        self._clock.publish(Clock(clock=header.stamp))
        positions = self.world.history.joints[-1]
        self._joints.publish(JointState(header=header, name=JOINTS, position=positions))
        for name, camera in () if self.world.steps % STEPS_PER_FRAME else self._cameras.items():
            message = CompressedImage(header=header, format="jpeg")
            message.data = array.array("B", self.world.photograph(name))
            camera.publish(message)

    async def _run(self, handle: Any) -> Any:
        self.world.start(handle.request.stage)
        self._goals.append((handle, stopped := Future()))
        await stopped
        handle.canceled()
        return RunSkill.Result()

    def _note(self, message: Any) -> None:
        if self.world.history.attempts:
            self.world.history.events.append(
                Event(self.world.time_s, Kind(message.kind), message.stage)
            )
