"""Score a bundle on recordings beside baselines, and probe it for shortcuts."""

from __future__ import annotations

import json
import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stageguard_ros.cli import options
from stageguard_ros.cli.demonstrations import labelled_sources
from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.perception.predictor import StudentPredictor
from stageguard_ros.evaluation.baselines.settings import TITLES, BaselineSettings, imageless
from stageguard_ros.files.atomic import write_json, writing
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
    add("--labels", action="append", help=f"{options.LABELS_HELP} One a task.")
    add("--outcomes", type=Path, action="append", help=f"{options.OUTCOMES_HELP} One a task.")
    options.add_robot(parser)
    add("--probes", nargs="*", metavar="NAME", help="Default: all. With no name, none.")
    add("--out", type=Path, default=Path("stageguard-eval"), help="Default: stageguard-eval")
    options.add_json(parser)
    add = parser.add_argument_group("baselines").add_argument
    add("--train", type=Path, action="append", help="What they learn from. Default: the same paths")
    add("--train-labels", action="append", help="One for each --train.")
    add("--train-episodes", default="", help="As --episodes.")
    add("--baselines", nargs="+", choices=TITLES, help="Default: time and joints")
    options.add_settings(parser, BaselineSettings, "baselines that see images")
    options.add_monitor(parser)
    options.add_settings(parser, BackendSettings, "back end")


def run(args: Namespace) -> int:
    from stageguard_ros.evaluation.baselines.registry import Registry
    from stageguard_ros.evaluation.comparison import Comparison, seen_in_training
    from stageguard_ros.evaluation.plots import plot_all
    from stageguard_ros.evaluation.predictors import CachingStudent
    from stageguard_ros.evaluation.report import EVALUATION_VERSION, describe

    settings, probes = options.monitor_from(args), _probes(args.probes)
    bundle = Bundle.find(args.model)
    manifest, backend = bundle.manifest, options.settings_from(args, BackendSettings)
    registry = Registry(options.settings_from(args, BaselineSettings), manifest.inputs)
    test, training = _data(args, bundle)
    baselines = _baselines(args.baselines, training, imageless(manifest.inputs))
    seen = seen_in_training(manifest, test)
    with writing(args.out):
        args.out.mkdir(parents=True, exist_ok=True)
    comparison = Comparison(manifest, test, training, registry, settings, args.tolerance_s)
    with closing(CachingStudent(Bundle.open(args.model), backend)) as student:
        checks = (StudentPredictor(student).check(task, settings.rate_hz) for task in test.tasks)
        for warning in dict.fromkeys([*_leaks(seen), *chain(*checks)]):
            _log.warning("Warning: %s", warning)
        comparison.run(student, baselines, probes)
    for source in test.sources:
        for warning in source.entry.episode.warnings:
            _log.warning("Warning for %s: %s", test.name_of(source), warning)
    models = {
        name: {**score.to_dict(), "probes": comparison.findings[name].to_dict()}
        for name, score in comparison.scores.items()
    }
    how = {"tolerance_s": args.tolerance_s, "rate_hz": settings.rate_hz, "seen_in_training": seen}
    result = {"version": EVALUATION_VERSION, **how, "models": models}
    write_json(args.out / "eval.json", result)
    plot_all(comparison.scores, comparison.findings, args.out)
    text = [describe(models), *(f"Warning: {each}" for each in _leaks(seen)), f"Plots: {args.out}"]
    print(json.dumps(result) if args.json else "\n\n".join(text))
    return 0


def _leaks(seen: Mapping[str, Any]) -> list[str]:
    which = "these episodes" if seen["matched_by"] == "fingerprint" else "episodes with these names"
    return [
        f"the student was {key.replace('_', ' ')} {which}, which would flatter it: "
        f"{listing(seen[key])}; leave them out with --episodes"
        for key in ("trained_on", "calibrated_on")
        if seen[key]
    ]


def _probes(names: Sequence[str] | None) -> list[Probe]:
    from stageguard_ros.evaluation.probes.suite import PROBES

    known = [probe.key for probe in PROBES]
    if unknown := [name for name in names or () if name not in known]:
        raise StageGuardError(f"there is no probe {listing(unknown)}; use {listing(known, 20)}")
    return [probe for probe in PROBES if names is None or probe.key in names]


def _baselines(
    names: Sequence[str] | None, training: LabelledData, usual: Sequence[str]
) -> list[str]:
    if not training.sources:
        if names:
            raise StageGuardError("baselines must learn first; give --train or --train-episodes")
        _log.info("For baselines, give --train or --train-episodes.")
        return []
    if not training.rig.joints and "joints" in (names or ()):
        raise StageGuardError("the bundle uses no joints; leave 'joints' out of --baselines")
    return list(dict.fromkeys(names or usual))


def _data(args: Namespace, bundle: Bundle) -> tuple[LabelledData, LabelledData]:
    from stageguard_ros.audit.compatibility import rig_for
    from stageguard_ros.recordings.labelled import LabelledData, check_completed

    tasks = [bundle.task(choice) for choice in args.task or [""]]
    rig, labels = rig_for(bundle, load_robot(args.robot)), args.labels or ()
    if not (labels or args.outcomes):
        raise StageGuardError("there is nothing to score against; give --labels or --outcomes")
    sources = partial(labelled_sources, overrides=rig.own.recordings)
    test = sources(args.recordings, args.episodes, tasks, labels, args.outcomes or ())
    training: list[Source] = []
    if args.train or args.train_episodes:
        if not (labels := args.train_labels or labels):
            raise StageGuardError("baselines learn from stage labels; give --train-labels")
        paths = args.train or args.recordings
        training = sources(paths, args.train_episodes, tasks, labels)
        check_completed(LabelledData(tuple(training), rig))
    taught = {(each.entry.episode.files, each.entry.id) for each in training}
    if both := [s.entry.id for s in test if (s.entry.episode.files, s.entry.id) in taught]:
        raise StageGuardError(
            f"the baselines would be tested on episodes that they learned ({listing(both)}); "
            "keep --episodes and --train-episodes apart"
        )
    data = LabelledData(tuple(test), rig)
    return data, replace(data, sources=tuple(training))
