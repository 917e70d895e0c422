"""Replay the shipped recording over DDS through the live node, and print each transition."""

import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.msg import Progress, Transition
from stageguard_ros.ros.monitor.outputs import TRANSITION_QOS
from stageguard_ros.runtime.bundle import Bundle

RECORDING = Path(__file__).resolve().parents[1] / "examples" / "stove_drop"
_LAST_WORD_S = 0.5


def replay(node: Any, monitor: subprocess.Popen[bytes], log: Path) -> int:
    states: list[str] = []
    node.create_subscription(Progress, "stageguard/progress", lambda m: states.append(m.state), 10)
    node.create_subscription(Transition, "stageguard/transition", show, TRANSITION_QOS)
    while not states:
        rclpy.spin_once(node, timeout_sec=0.1)
        if monitor.poll() is not None:
            print(f"The monitor did not start:\n{log.read_text()}", file=sys.stderr)
            return 1
    print("A robot turns on a stove, drops a moka pot, picks it up again and puts it on the stove.")
    with subprocess.Popen([sys.executable, "-m", "stageguard_ros", "play", RECORDING]) as player:
        while player.poll() is None:
            rclpy.spin_once(node, timeout_sec=0.1)
    deadline_s = time.monotonic() + _LAST_WORD_S
    while time.monotonic() < deadline_s:
        rclpy.spin_once(node, timeout_sec=0.1)
    print(f"The monitor's state is now '{states[-1]}'.")
    return 0 if states[-1] == Progress.FINISHED else 1


def show(event: Any) -> None:
    details = "  ".join(filter(None, (event.stage, event.cause, event.reason)))
    print(f"{event.time_s:7.1f} s  {event.kind:<8} {details}".rstrip())


def main() -> int:
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    Bundle.open()  # Here, where the progress of a first download can be seen.
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "monitor.log"
        command = [sys.executable, "-m", "stageguard_ros.ros.node"]
        command += ["--ros-args", "-p", f"journal:={folder}/journal.json"]
        with log.open("w") as output, subprocess.Popen(command, stderr=output) as monitor:
            try:
                return replay(rclpy.create_node("stageguard_demo"), monitor, log)
            finally:
                monitor.send_signal(signal.SIGINT)
                rclpy.try_shutdown()


if __name__ == "__main__":
    try:
        sys.exit(main())
    except StageGuardError as error:
        sys.exit(f"stageguard: error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
