"""The real node's events: against the audit's, and with a failing disk or publisher."""

import array
import json

import pytest

pytest.importorskip("stageguard_ros.msg", reason="the messages are not built; use `make test`")

from lifecycle_msgs.srv import GetState
from rclpy.duration import Duration
from sensor_msgs.msg import CompressedImage, JointState

from benchmarks.live import faulty_node
from benchmarks.live.stand import Stand
from stageguard_ros.ros.conversions import to_header
from stageguard_ros.sensors.intake import stamp_ns
from stageguard_ros.srv import ArmStage
from support import bags, example, surface
from support.robot import BLACK


def awkward_messages():
    """The example at 5 Hz, with a gap, a black frame, a frozen camera and a jump back in time."""
    messages, frozen = bags.example_messages(15), None
    for topic, time_ns, message in messages:
        tick, rest = divmod(time_ns - messages[0][1], 200_000_000)
        if rest or 5 < tick < 15:
            continue
        if topic == example.WRIST and tick == 24:
            message = bags.compressed("jpeg", BLACK)
        if topic == example.FRONT and 32 <= tick < 40:
            message = frozen = frozen or message
        yield topic, time_ns, bags.restamped(message, time_ns - 5 * 10**9 * (tick >= 48))


def test_a_node_that_skips_no_frame_gives_the_audits_events(peer, cli, tmp_path):
    messages = [*awkward_messages()]
    bags.write_mcap(tmp_path / "run.mcap", messages)
    peer.start_monitor(reliability="reliable", explain=False)
    kinds = {
        example.JOINTS: JointState,
        example.FRONT: CompressedImage,
        example.WRIST: CompressedImage,
    }
    publishers = {t: peer.node.create_publisher(kind, t[1:], 10) for t, kind in kinds.items()}
    barrier = peer.node.create_client(GetState, "stageguard/get_state")
    peer.until(lambda: all(each.get_subscription_count() for each in publishers.values()))
    peer.until(barrier.service_is_ready)

    def latest():
        return peer.progress[-1].time_s, peer.progress[-1].header, peer.progress[-1].state

    # Each moment is sent only when the one before it has been decided, and its joints go first.
    for start in range(0, len(messages), 3):
        before = latest()
        for topic, _, sent in sorted(
            messages[start : start + 3], key=lambda m: m[0] != example.JOINTS
        ):
            message = kinds[topic](header=to_header(stamp_ns(sent)))
            if topic == example.JOINTS:
                message.name, message.position = sent.name, sent.position.tolist()
            else:
                message.format, message.data = "jpeg", array.array("B", sent.data.tobytes())
            publishers[topic].publish(message)
            if topic == example.JOINTS:
                publishers[topic].wait_for_all_acked(Duration(seconds=0.05))
                peer.until(barrier.call_async(GetState.Request()).done)
        peer.until(lambda before=before: latest() != before)

    (episode,) = cli("audit", "run.mcap", "--no-repeat", "--no-explain", "--json").json["episodes"]
    peer.until(lambda: len(peer.transitions) >= len(episode["transitions"]))
    assert [(round(e.time_s, 3), e.kind, e.stage, e.reason) for e in peer.transitions] == [
        (t["time"], t["kind"], t["stage"], t["reason"]) for t in episode["transitions"]
    ]
    happened = [event.kind for event in peer.transitions]
    assert (happened.count("blind"), "advance" in happened) == (4, True)

    released = json.loads((example.ROOT / "test/released/surface.json").read_text())["graph"]
    assert released.items() <= surface.graph(peer.node, peer.namespace).items()


@pytest.fixture
def stand(peer, bundle):
    stand = Stand(peer, bundle, (160, 160), 10, threads=1, explain=False)
    stand.recover()
    return stand


def advance_under(stand, fault):
    stand.order(fault)
    stand.true_advances, stand.feed.done = stand.true_advances + 1, True


def test_the_heartbeat_goes_on_and_no_event_is_lost_while_the_disk_or_a_publisher_fails(stand):
    peer = stand.peer
    for fault in ("stuck disk", "cannot publish"):
        advance_under(stand, fault)
        peer.until((peer.folder / faulty_node.STUCK).exists)
        peer.progress.clear()
        peer.until(lambda: len(peer.progress) >= 5)
        stand.order("")
        peer.until(lambda: stand.advances == stand.true_advances)
        stand.recover()
    stand.check()


def test_after_a_full_disk_and_a_kill_ids_are_new_and_time_carries_on(stand):
    peer = stand.peer
    stand.complete()
    stand.recover()
    advance_under(stand, "full disk")
    peer.until(lambda: stand.advances == 2)
    stand.process.kill()
    stand.process.wait()
    last = peer.transitions[-1]
    stand.order("")
    stand.start()
    peer.until(lambda: peer.progress and "restarted" in peer.progress[-1].reason)
    assert peer.call(ArmStage, "arm_stage", stage="turn_on_stove").episode_id == last.episode_id
    peer.until(lambda: stand.advances == 3)  # By id, since the journal's events come again first.
    assert [event.kind for event in stand.events[-3:]] == ["blind", "sighted", "advance"]
    assert stand.events[-1].time_s > last.time_s
