"""The monitor as a lifecycle node."""

import logging
import math
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import rclpy
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.signals import SignalHandlerOptions

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Update
from stageguard_ros.ros import parameters
from stageguard_ros.ros.allocator import give_back_memory, keep_large_blocks
from stageguard_ros.ros.guard import Guard, describe
from stageguard_ros.ros.interrupts import Interrupts
from stageguard_ros.ros.monitor.diagnostics import Diagnostics
from stageguard_ros.ros.monitor.pipeline import Pipeline
from stageguard_ros.ros.monitor.services import Served, Services
from stageguard_ros.ros.monitor.watch_server import WatchServer
from stageguard_ros.ros.settings import SCHEMAS

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE

_TICK_S = 0.1
_SWITCH_S = 0.001  # While a plan is being read, each of the executor's many calls waits this long.
_LAST_WORDS_S = 1.0  # A node that cannot start stays this long, to say why in /diagnostics.


class MonitorNode(LifecycleNode):
    """Configuring loads and checks the student. Activating starts listening."""

    def __init__(self, **options: Any) -> None:
        super().__init__("stageguard", **options)
        self._pipeline: Pipeline | None = None
        self._watches: WatchServer | None = None
        self._diagnostics = Diagnostics(self)
        self.guard = Guard(self, self._diagnostics.note)
        self._failure = ""
        # On the steady clock, so that the watchdog still barks when /clock stops.
        self.create_timer(_TICK_S, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._names = parameters.declare(self, SCHEMAS)
        self._warnings = parameters.warn_of_unknown(self)
        self.add_on_set_parameters_callback(self._check_parameters)
        # Requests and transitions take turns, and the ticks and the data go on meanwhile.
        self._requests = MutuallyExclusiveCallbackGroup()
        for service in (each for each in self.services if each.srv_type is ChangeState):
            service.callback_group = self._requests
            self._requests.add_entity(service)

    def on_configure(self, state: object) -> TransitionCallbackReturn:
        return self._attempt(self._configure)

    def on_activate(self, state: object) -> TransitionCallbackReturn:
        return self._attempt(self._activate)

    def on_deactivate(self, state: object) -> TransitionCallbackReturn:
        assert self._pipeline
        with self.guard.catching("deactivating"):
            self._pipeline.deactivate()
        return SUCCESS

    def on_cleanup(self, state: object) -> TransitionCallbackReturn:
        pipeline, self._pipeline = self._pipeline, None
        if pipeline:
            with self.guard.catching("cleaning up"):
                pipeline.close()
            give_back_memory()
        if self._watches:
            self._watches.end_open_goal("the monitor has stopped")
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def leave(self) -> None:
        """Returns once every goal that was accepted has had its result."""
        self.on_shutdown(None)
        if watches := self._watches:
            watches.reject_goals()
            while watches.owes_results:
                self.guard.spin_once(_TICK_S)

    def _attempt(self, transition: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            transition()
        except Exception as error:  # rclpy would swallow it without a word.
            self._failure = describe(error)
            self.get_logger().error(self._failure)
            return FAILURE
        self._failure = ""
        return SUCCESS

    def _configure(self) -> None:
        self._pipeline = Pipeline(self, self.guard, self._diagnostics, self._hear)
        if not self._watches:  # No sooner, as clients take them for a sign that the node is up.
            Services(self, self._served, self._requests)
            self._watches = WatchServer(self, self._served)
        give_back_memory()

    def _activate(self) -> None:
        assert self._pipeline
        self._pipeline.activate()
        self.get_logger().info("Active")

    def _served(self) -> Served | None:
        return self._pipeline.served if self._pipeline else None

    def _hear(self, update: Update) -> None:
        assert self._watches
        self._watches.hear(update)

    def _tick(self) -> None:
        if self._pipeline and not self._failure:
            self._pipeline.tick(self._warnings)
        else:
            problem = self._failure or "the monitor is not configured"
            self._diagnostics.report_idle(problem, is_error=bool(self._failure))

    def _check_parameters(self, changes: Sequence[Any]) -> SetParametersResult:
        if self._pipeline and any(change.name in self._names for change in changes):
            reason = "parameters are read on configure; deactivate and clean up the node first"
        else:
            reason = parameters.objection(changes, SCHEMAS)
        return SetParametersResult(successful=not reason, reason=reason)


def _serve(node: MonitorNode, interrupts: Interrupts) -> int:
    autostart = node.get_parameter("autostart").value
    failed = autostart and node.trigger_configure() != SUCCESS
    interrupts.abort = False
    failed = failed or (autostart and node.trigger_activate() != SUCCESS)
    until_s = time.monotonic() + (_LAST_WORDS_S if failed else math.inf)
    while not interrupts.received and time.monotonic() < until_s:
        node.guard.spin_once(_TICK_S)
    return int(failed)


def main() -> int:
    logging.basicConfig(format="[%(levelname)s] %(message)s")
    logging.getLogger("stageguard_ros").setLevel(logging.INFO)
    keep_large_blocks()
    sys.setswitchinterval(_SWITCH_S)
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
            node.leave()
            node.destroy_node()
        rclpy.try_shutdown()


if __name__ == "__main__":
    sys.exit(main())
