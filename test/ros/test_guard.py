"""The guard covers what a node gains later, with no code of its own in any callback."""

import pytest

pytest.importorskip("stageguard_ros.msg", reason="the messages are not built; use `make test`")

import rclpy
from std_msgs.msg import Bool

from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.ros.conversions import to_header
from stageguard_ros.ros.guard import Guard
from stageguard_ros.srv import ArmStage


def fail(*_):
    raise KeyError("half of \ud83d")


def test_a_service_and_a_timer_that_throw_are_reported_and_the_request_is_refused(peer):
    node, notes = rclpy.create_node("stageguard", namespace=peer.namespace), []
    guard = Guard(node, notes.append)
    peer.node.create_timer(0.005, lambda: guard.spin_once(0))
    node.create_service(ArmStage, "~/later", fail)
    node.create_timer(0.05, fail)
    for _ in range(2):
        answer = peer.call(ArmStage, "later")
        assert (answer.success, "later failed: KeyError" in answer.message) == (False, True)
    peer.until(lambda: sum(note.startswith("a callback failed") for note in notes) > 1)
    node.destroy_node()


def test_a_message_that_cannot_be_taken_does_not_block_the_callbacks_after_it(peer, monkeypatch):
    """Humble checks each field as it converts a message."""
    node, notes, heard = rclpy.create_node("stageguard", namespace=peer.namespace), [], []
    guard, publisher = Guard(node, notes.append), peer.node.create_publisher(Bool, "switch", 1)
    node.create_subscription(Bool, "switch", heard.append, 1)
    message = Bool(data=True)
    peer.node.create_timer(0.005, lambda: guard.spin_once(0))
    peer.node.create_timer(0.05, lambda: publisher.publish(message))
    with monkeypatch.context() as patch:
        patch.setattr(Bool, "data", Bool.data.setter(fail))
        peer.until(lambda: notes)
    assert "/switch failed" in notes[0]
    peer.until(lambda: heard)
    node.destroy_node()


def test_a_stamp_past_what_a_header_holds_can_still_be_published():
    assert to_header(2**33 * NS_PER_S).stamp.sec == 2**31 - 1
