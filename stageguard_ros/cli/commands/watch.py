"""Show a running monitor's stage, progress and events, live."""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    text = "The node's full name. Default: /stageguard"
    parser.add_argument("monitor", nargs="?", default="/stageguard", help=text)


def run(args: Namespace) -> int:
    from stageguard_ros.ros.viewer import watch

    watch(args.monitor.rstrip("/"))
    return 0
