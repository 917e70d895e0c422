"""Score a bundle on labelled recordings beside baselines, and probe it for shortcuts."""

from __future__ import annotations

import json
import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from stageguard_ros.cli import options
from stageguard_ros.cli.demonstrations import labelled_sources
from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.evaluation.baselines.settings import IMAGELESS, TITLES, BaselineSettings
from stageguard_ros.files.atomic import write_json
from stageguard_ros.files.yaml_files import load_robot
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle

if TYPE_CHECKING:
    from stageguard_ros.evaluation.probes.suite import Probe
    from stageguard_ros.recordings.labelled import LabelledData, Source

_log = logging.getLogger(__name__)


def configure(parser: ArgumentParser) -> None:
    options.add_recordings(parser)
    options.add_model(parser)
    add = parser.add_argument
    add("--task", action="append", help="A task file or name. For several, one for each path.")
    add("--labels", action="append", required=True, help=f"{options.LABELS_HELP} One a task.")
    options.add_robot(parser)
    add("--tolerance-s", type=float, default=1.0, help="For matching advances. Default: 1")
    add("--rate-hz", type=float, default=MonitorSettings.rate_hz, help="As the node's. Default: 5")
    add("--probes", nargs="*", metavar="NAME", help="Default: all. With no name, none.")
    add("--out", type=Path, default=Path("stageguard-eval"), help="Default: stageguard-eval")
    options.add_json(parser)
    add = parser.add_argument_group("baselines").add_argument
    add("--train", type=Path, action="append", help="What they learn from. Default: the same paths")
    add("--train-labels", action="append", help="One for each --train.")
    add("--train-episodes", default="", help="As --episodes.")
    add("--baselines", nargs="+", choices=TITLES, help="Default: time and joints")
    options.add_settings(parser, BaselineSettings, "baselines that see images")
    options.add_settings(parser, BackendSettings, "back end")


def run(args: Namespace) -> int:
    from stageguard_ros.evaluation.comparison import Comparison
    from stageguard_ros.evaluation.plots import plot_all
    from stageguard_ros.evaluation.predictors import StudentContender
    from stageguard_ros.evaluation.report import EVALUATION_VERSION, describe

    if not 0 <= args.tolerance_s < float("inf"):
        raise StageGuardError("--tolerance-s must be a number of 0 or more")
    rate_hz = MonitorSettings(rate_hz=args.rate_hz).rate_hz
    probes, peers = _probes(args.probes), options.settings_from(args, BaselineSettings)
    bundle = Bundle.find(args.model)
    test, training = _data(args, bundle)
    baselines = _baselines(args.baselines, training)
    args.out.mkdir(parents=True, exist_ok=True)
    comparison = Comparison(
        bundle.manifest, test, training, baselines, probes, peers, args.tolerance_s, rate_hz
    )
    backend = options.settings_from(args, BackendSettings)
    with closing(StudentContender(Bundle.open(args.model), backend)) as student:
        for warning in (each for task in test.tasks for each in student.check(task)):
            _log.warning("Warning: %s", warning)
        assessments = comparison.run(student)
    models = {name: each.to_dict() for name, each in assessments.items()}
    settings = {"tolerance_s": args.tolerance_s, "rate_hz": rate_hz}
    result = {"version": EVALUATION_VERSION, **settings, "models": models}
    write_json(args.out / "eval.json", result)
    plot_all(assessments, rate_hz, args.out)
    print(json.dumps(result) if args.json else f"{describe(models)}\n\nPlots: {args.out}")
    return 0


def _probes(names: Sequence[str] | None) -> list[Probe]:
    from stageguard_ros.evaluation.probes.suite import PROBES

    known = [probe.key for probe in PROBES]
    if unknown := [name for name in names or () if name not in known]:
        raise StageGuardError(f"there is no probe {listing(unknown)}; use {listing(known, 20)}")
    return [probe for probe in PROBES if names is None or probe.key in names]


def _baselines(names: Sequence[str] | None, training: LabelledData) -> list[str]:
    if not training.sources:
        if names:
            raise StageGuardError("baselines must learn first; give --train or --train-episodes")
        _log.info("For baselines, give --train or --train-episodes.")
        return []
    if not training.rig.joints and "joints" in (names or ()):
        raise StageGuardError("the bundle uses no joints; leave 'joints' out of --baselines")
    return list(dict.fromkeys(names or IMAGELESS[: 2 if training.rig.joints else 1]))


def _data(args: Namespace, bundle: Bundle) -> tuple[LabelledData, LabelledData]:
    from stageguard_ros.recordings.labelled import LabelledData, check_completed
    from stageguard_ros.recordings.rig import Rig

    tasks = [bundle.task(choice) for choice in args.task or [""]]
    own, inputs = load_robot(args.robot), bundle.manifest.inputs
    rig = Rig(inputs.cameras, inputs.joint_names, bundle.robot(own), own)
    test = labelled_sources(args.recordings, args.episodes, tasks, args.labels)
    training: list[Source] = []
    if args.train or args.train_episodes:
        paths, labels = args.train or args.recordings, args.train_labels or args.labels
        training = labelled_sources(paths, args.train_episodes, tasks, labels)
        check_completed(LabelledData(tuple(training), rig))
    taught = {(each.entry.episode.files, each.entry.id) for each in training}
    if both := [s.entry.id for s in test if (s.entry.episode.files, s.entry.id) in taught]:
        raise StageGuardError(
            f"the baselines would be tested on episodes that they learned ({listing(both)}); "
            "keep --episodes and --train-episodes apart"
        )
    data = LabelledData(tuple(test), rig)
    return data, replace(data, sources=tuple(training))
