import pytest

pytest.importorskip("stageguard_ros.msg", reason="the messages are not built; use `make test`")

import threading

from sensor_msgs.msg import JointState

from stageguard_ros.ros.monitor import video_input
from stageguard_ros.sensors.video_decoder import Packet
from support import bags, example, packets


def test_video_is_judged_live_but_not_after_a_loss_nor_on_disputed_joints(peer, tmp_path):
    """The player lacks Foxglove's package, so it sends the packets as CompressedImage."""
    sent = packets.filmed(bags.example_messages(7.5), packets.in_foxglove, b_frames=1)
    lost = [each for each in sent if each[0] == example.WRIST][21]
    bag = bags.write_mcap(tmp_path / "run.mcap", [each for each in sent if each is not lost])
    publisher = peer.node.create_publisher(JointState, "joint_states", 10)
    names = next(message.name for topic, _, message in sent if topic == example.JOINTS)

    def dispute():
        if any(kind == "advance" for _, kind, _ in peer.events):
            publisher.publish(JointState(name=names, position=[0.0] * len(names)))

    peer.start_monitor()
    peer.node.create_timer(0.1, dispute)
    peer.play(bag)
    assert any("camera wrist: a video packet was lost" in it.reason for it in peer.transitions)
    (advance_s,) = [time_s for time_s, kind, _ in peer.events if kind == "advance"]
    assert advance_s == pytest.approx(4.8, abs=0.5 + example.LIVE_SLACK_S)
    assert peer.progress[-1].state == "unknown"
    assert any("two publishers disagree" in each.status[0].message for each in peer.diagnostics)


def test_a_decoder_that_falls_behind_skips_to_a_key_frame_and_says_so(peer, monkeypatch):
    monkeypatch.setattr(video_input, "_PACKETS_KEPT", 4)
    monkeypatch.setattr(video_input, "_WAIT_S", 60)
    threads, pictures = set(threading.enumerate()), []
    video = video_input.VideoInput(peer.node, pictures.append)
    (worker,) = set(threading.enumerate()) - threads
    sent = [Packet("h264", data, n + 1, 1) for n, data in packets.encode(packets.panning(12))]
    with video._changed:  # The worker cannot take any of these up.
        for packet in sent:
            video.put(packet)
    peer.until(lambda: len(pictures) == 4)
    video.close()
    worker.join()
    assert [(picture.stamp_ns, picture.resolution) for picture in pictures] == [
        (9, ""),
        (10, ""),
        (11, "64x64"),
        (12, "64x64"),
    ]
    assert "faster than it is decoded" in pictures[0].problem
