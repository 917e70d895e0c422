"""The monitor as a lifecycle node."""

import logging
import math
import sys
import time
from collections.abc import Sequence
from typing import Any

import rclpy
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.signals import SignalHandlerOptions

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.ros import parameters
from stageguard_ros.ros.allocator import give_back_memory, keep_large_blocks
from stageguard_ros.ros.interrupts import Interrupts
from stageguard_ros.ros.monitor.diagnostics import Diagnostics
from stageguard_ros.ros.monitor.pipeline import Pipeline
from stageguard_ros.ros.settings import SCHEMAS

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE

_TICK_S = 0.1
_LAST_WORDS_S = 1.0  # A node that cannot start stays this long, to say why in /diagnostics.


class MonitorNode(LifecycleNode):
    """Configuring loads and checks the student. Activating starts listening."""

    def __init__(self, **options: Any) -> None:
        super().__init__("stageguard", **options)
        self._pipeline: Pipeline | None = None
        self._diagnostics = Diagnostics(self)
        self._failure = ""
        # On the steady clock, so that the watchdog still barks when /clock stops.
        self.create_timer(_TICK_S, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._names = parameters.declare(self, SCHEMAS)
        self.add_on_set_parameters_callback(self._check_parameters)

    def on_configure(self, state: object) -> TransitionCallbackReturn:
        try:
            self._pipeline = Pipeline(self, self._diagnostics)
        except Exception as error:  # rclpy would swallow it without a word.
            known = isinstance(error, StageGuardError | OSError)
            self._failure = str(error) if known else repr(error)
            self.get_logger().error(self._failure)
            return FAILURE
        self._failure = ""
        give_back_memory()
        return SUCCESS

    def on_activate(self, state: object) -> TransitionCallbackReturn:
        assert self._pipeline
        self._pipeline.activate()
        self.get_logger().info("Active")
        return SUCCESS

    def on_deactivate(self, state: object) -> TransitionCallbackReturn:
        assert self._pipeline
        self._pipeline.deactivate()
        return SUCCESS

    def on_cleanup(self, state: object) -> TransitionCallbackReturn:
        pipeline, self._pipeline = self._pipeline, None
        if pipeline:
            pipeline.close()
            give_back_memory()
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def _tick(self) -> None:
        if self._pipeline:
            self._pipeline.tick()
        else:
            problem = self._failure or "the monitor is not configured"
            self._diagnostics.report_idle(problem, is_error=bool(self._failure))

    def _check_parameters(self, changes: Sequence[Any]) -> SetParametersResult:
        if self._pipeline and any(change.name in self._names for change in changes):
            reason = "parameters are read on configure; deactivate and clean up the node first"
            return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)


def _serve(node: MonitorNode, interrupts: Interrupts) -> int:
    autostart = node.get_parameter("autostart").value
    failed = autostart and node.trigger_configure() != SUCCESS
    interrupts.abort = False
    failed = failed or (autostart and node.trigger_activate() != SUCCESS)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    until_s = time.monotonic() + (_LAST_WORDS_S if failed else math.inf)
    while not interrupts.received and time.monotonic() < until_s:
        executor.spin_once(timeout_sec=_TICK_S)
    return int(failed)


def main() -> int:
    logging.basicConfig(format="[%(levelname)s] %(message)s")
    logging.getLogger("stageguard_ros").setLevel(logging.INFO)
    keep_large_blocks()
    # rclpy's own handler ends the context at once, before the node could say that it is leaving.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = None
    try:
        interrupts = Interrupts(abort=True)  # While loading there is nothing to finish.
        node = MonitorNode()
        return _serve(node, interrupts)
    except KeyboardInterrupt:
        return 0
    except StageGuardError as error:
        print(f"stageguard: error: {error}", file=sys.stderr)
        return 1
    finally:
        if node:
            node.on_shutdown(None)
            node.destroy_node()
        rclpy.try_shutdown()


if __name__ == "__main__":
    sys.exit(main())
