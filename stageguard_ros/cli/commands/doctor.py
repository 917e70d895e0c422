"""Check the install, the bundle, a task and the robot's topics, and say what to mend."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing, suppress
from importlib.util import find_spec

from stageguard_ros.cli import options
from stageguard_ros.cli.checkup import report
from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.doctor.findings import Finding, Level
from stageguard_ros.doctor.install import check_install
from stageguard_ros.doctor.providers import check_backends
from stageguard_ros.doctor.signals import check_conditions
from stageguard_ros.doctor.wordings import check_wordings
from stageguard_ros.files.yaml_files import load_robot
from stageguard_ros.ros.settings import NodeSettings
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent

_ABOUT_TOPICS = ("camera_topics", "joint_topics", "reliability")


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_robot(parser)
    add = parser.add_argument
    add(
        "--task",
        default="",
        help="A task file, to see how the student reads its stages and signals.",
    )
    add("--namespace", default="", help="The monitor's namespace.")
    add("--seconds", type=float, default=5.0, help="How long to listen, or 0 not to. Default: 5")
    add("--rate-hz", type=float, default=MonitorSettings.rate_hz, help="As the node's.")
    options.add_json(parser)
    options.add_settings(parser, NodeSettings, "topics", only=_ABOUT_TOPICS)
    options.add_settings(parser, BackendSettings, "back end")


def run(args: Namespace) -> int:
    if not 0 <= args.seconds <= 3600:
        raise StageGuardError("--seconds must be from 0 to 3600")
    return report(_findings(args), args.json)


def _findings(args: Namespace) -> Iterator[Finding]:
    backend = options.settings_from(args, BackendSettings)
    rate_hz = options.settings_from(args, MonitorSettings).rate_hz
    yield from check_install()
    try:
        bundle = Bundle.open(args.model)
        robot = bundle.robot(load_robot(args.robot))
    except StageGuardError as error:
        yield Finding("bundle", Level.FAIL, str(error))
        return
    tasks = listing(task.name for task in bundle.manifest.tasks)
    yield Finding("bundle", Level.OK, f"{bundle.folder} is intact, and knows {tasks}")
    if args.task:
        yield from check_wordings(bundle, args.task)
    task = None
    with suppress(StageGuardError):  # That check has said why, or there is no default task.
        task = bundle.task(args.task)
        yield from check_conditions(task, bundle.manifest.inputs, robot)
    yield from (providers := [*check_backends(bundle, backend)])
    if not args.seconds or any(each.level is Level.FAIL for each in providers):
        return
    if not find_spec("rclpy"):
        yield Finding("topics", Level.WARN, "not checked; source a ROS 2 installation")
        return
    from stageguard_ros.ros.checkup import check_robot

    topics = NodeSettings(**{name: getattr(args, name) for name in _ABOUT_TOPICS})
    with closing(BundleStudent(bundle, backend)) as student:
        yield from check_robot(student, robot, task, topics, args.namespace, args.seconds, rate_hz)
