"""A node that lasts as long as a command."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from stageguard_ros.core.errors import StageGuardError


@contextmanager
def command_node(name: str, namespace: str = "") -> Iterator[tuple[Node, SingleThreadedExecutor]]:
    """It has a context of its own, and leaves Ctrl-C to Python."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    with ExitStack() as made:
        made.callback(context.try_shutdown)
        try:
            node = rclpy.create_node(name, namespace=namespace, context=context)
        except Exception as error:  # rclpy has several, with no common base.
            raise StageGuardError(f"'{namespace}' is not a valid namespace; correct it") from error
        made.callback(node.destroy_node)
        executor = SingleThreadedExecutor(context=context)
        made.callback(executor.shutdown)
        executor.add_node(node)
        yield node, executor
