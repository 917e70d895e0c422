"""What goes wrong in a shift. Each starts and ends with the first stage not done.

Each returns how long it took to show in `/diagnostics`, and fails an assertion on wrong behaviour.
"""

import math
import re
import shutil
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.live import requests
from benchmarks.live.feed import remade
from benchmarks.live.peer import Peer
from benchmarks.live.stand import Stand
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.msg import Transition
from stageguard_ros.ros.monitor.outputs import TRANSITION_QOS
from stageguard_ros.srv import SetPlan

_OTHER_PLAN = "name: other_plan\nstages: [{name: door, instruction: open the door}]"


def _camera(alter: Callable[[Any], Any], text: str, stand: Stand) -> float:
    stand.feed.alter_image = alter
    return stand.shows(text)


def _halved(image: Any) -> Any:
    return remade(image, lambda pixels: pixels[::2, ::2])


def _noise(image: Any) -> Any:
    return remade(image, lambda p: np.random.default_rng().integers(0, 256, p.shape, np.uint8))


def _cut_short(image: Any) -> Any:
    (result := remade(image, np.asarray)).height += 7
    return result


def joints_go_nan(stand: Stand) -> float:
    def spoil(message: Any) -> Any:
        message.position[0] = math.nan
        return message

    stand.feed.alter_joints = spoil
    return stand.shows("reads nan")


def _clock_jumps(jump_s: int, stand: Stand) -> float:
    stand.feed.offset_ns += jump_s * NS_PER_S
    return stand.shows(f"jumped by [{'+' if jump_s > 0 else '-'}]")


def _inference(order: str, text: str, stand: Stand) -> float:
    stand.order(order)
    return stand.shows(text)


def inference_hangs(stand: Stand) -> float:
    stand.hang()
    return stand.shows("inference has taken over")


def plan_swapped(stand: Stand) -> float:
    stand.hang()
    assert stand.peer.call(SetPlan, "set_plan", task_yaml=_OTHER_PLAN).success
    stand.order("")
    delay_s = stand.shows("other_plan")
    assert stand.peer.call(SetPlan, "set_plan", task_name=stand.bundle.task().name).success
    return delay_s


def _unload(stand: Stand) -> float:
    assert stand.peer.change_state("deactivate")
    delay_s = stand.shows("the monitor is inactive")
    assert stand.peer.change_state("cleanup")
    return delay_s


def _load(stand: Stand) -> None:
    assert stand.peer.change_state("configure")
    assert stand.peer.change_state("activate")


def model_swapped(stand: Stand) -> float:
    stand.hang()
    delays_s = [_unload(stand)]
    stand.order("")
    for folder in (stand.bundle.folder, stand.model):
        assert stand.peer.set_parameter("model", str(folder))
        _load(stand)
        delays_s.append(stand.shows(re.escape(str(folder))))
        if folder != stand.model:
            _unload(stand)
    return max(delays_s)


def lifecycle_cycled(stand: Stand) -> float:
    """With a goal open: while the monitor sees, while it is blind, and with its result unasked."""
    peer, result = stand.peer, stand.watch()
    delays_s = [_unload(stand)]
    assert peer.outcome(result) == "blind"
    _load(stand)

    stand.feed.alter_image = _noise
    assert peer.outcome(stand.watch()) == "blind"
    result = stand.watch()
    assert peer.change_state("deactivate")
    assert peer.outcome(result) == "blind"
    assert peer.change_state("activate")

    goal = peer.watch(stand.first_stage)
    delays_s.append(_unload(stand))
    stand.results.append(goal.get_result_async())
    assert peer.outcome(stand.results[-1]) == peer.outcome(stand.watch()) == "blind"
    _load(stand)
    return max(delays_s)


def bundle_truncated(stand: Stand) -> float:
    """Under the running node, which goes on, and refuses it at the next configure."""
    for name in stand.bundle.manifest.checksums:
        (stand.model / name).write_bytes(b"")
    delay_s = stand.shows("the bundle's files have changed")
    plan_swapped(stand)
    stand.recover()
    stand.complete()
    _unload(stand)
    assert not stand.peer.change_state("configure")
    delay_s = max(delay_s, stand.shows("does not match its checksum"))
    shutil.copytree(stand.bundle.folder, stand.model, dirs_exist_ok=True)
    _load(stand)
    return delay_s


def consumer_joins_late(stand: Stand) -> float:
    stand.complete()
    peer, late = stand.peer, list[Any]()
    subscription = peer.node.create_subscription(
        Transition, "stageguard/transition", late.append, TRANSITION_QOS
    )
    peer.until(lambda: late and late[-1] == peer.transitions[-1])
    peer.node.destroy_subscription(subscription)
    assert late == stand.events[-len(late) :]
    assert any(event.kind == "advance" for event in late)
    return 0.0


def second_monitor(stand: Stand) -> float:
    """Its robot does the stage, and ours must not hear of it."""
    with (
        TemporaryDirectory() as folder,
        closing(Peer(f"{stand.peer.namespace}_2", Path(folder), stand.peer.executor)) as peer,
    ):
        other = Stand(peer, stand.bundle, (160, 160), 10, explain=False, threads=1)
        other.recover()
        other.complete()
        other.check()
        return other.shows("tracking")


def node_killed(stand: Stand) -> float:
    """The delay counts from the new node's first word."""
    stand.complete()
    stand.process.kill()
    stand.process.wait()
    stand.peer.wait(0.2)
    stand.start()
    stand.peer.until(lambda: stand.peer.progress)
    return stand.shows("restarted in mid-task")


FAULTS: dict[str, Callable[[Stand], float]] = {
    "camera stops": partial(_camera, lambda _: None, "no (data on|new frames from)"),
    "camera changes resolution": partial(_camera, _halved, "changed resolution"),
    "camera sends noise": partial(_camera, _noise, "camera front"),
    "camera sends broken images": partial(_camera, _cut_short, "check the camera driver"),
    "joints go NaN": joints_go_nan,
    "clock jumps forward": partial(_clock_jumps, 3600),
    "clock jumps back": partial(_clock_jumps, -3600),
    "inference throws": partial(_inference, "throw", "inference failed"),
    "inference returns NaN": partial(_inference, "nan", "returned NaN"),
    "inference hangs": inference_hangs,
    "plan swapped": plan_swapped,
    "model swapped": model_swapped,
    "lifecycle cycled": lifecycle_cycled,
    "invalid transitions": requests.invalid_transitions,
    "bad plans": requests.bad_plans,
    "largest plan": requests.largest_plan,
    "bad goals and parameters": requests.bad_goals_and_parameters,
    "absurd messages": requests.absurd_messages,
    "bundle truncated": bundle_truncated,
    "consumer joins late": consumer_joins_late,
    "second monitor": second_monitor,
    "node killed": node_killed,
}
