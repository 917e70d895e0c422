"""Reword one stage at a time: a rewording gives the same events, a contradiction no advance."""

import argparse
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from stageguard_ros.audit.compatibility import rig_for
from stageguard_ros.core.events import Kind, Prediction, Transition, Verdict
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.perception.predictor import StudentPredictor
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats, Observation
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.evaluation.markdown import share
from stageguard_ros.files.yaml_files import load_robot
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent

WORDINGS = Path(__file__).with_name("wordings.json")


class RememberingStudent(BundleStudent):
    """It runs the decision graph once for each window and instruction."""

    def forget(self) -> None:
        self._verdicts: dict[tuple[int, str], Verdict] = {}

    def judge(self, view: WindowView[Floats], instructions: Sequence[str]) -> list[Verdict]:
        if new := [text for text in instructions if (id(view), text) not in self._verdicts]:
            for text, verdict in zip(new, super().judge(view, new), strict=True):
                self._verdicts[id(view), text] = verdict
        return [self._verdicts[id(view), text] for text in instructions]


class Recording(StudentPredictor):
    """The student on one episode, whose frames are decoded and encoded once for all plans."""

    def __init__(
        self, student: RememberingStudent, stream: Iterable[Observation], task: Task
    ) -> None:
        super().__init__(student)
        student.forget()
        self._seen: dict[int, Prediction] = {}
        self._observations = []
        for observation in stream:
            self._seen[observation.stamp_ns] = super().predict(observation, task, ())
            self._observations.append(replace(observation, frames=()))

    def predict(self, observation: Observation, task: Task, stages: Sequence[int]) -> Prediction:
        seen = self._seen[observation.stamp_ns]
        return seen if seen.problem else super().predict(observation, task, stages)

    def look(self, observation: Observation) -> WindowView[Floats]:
        seen = self._seen.get(observation.stamp_ns)
        return seen.view if seen and seen.view else super().look(observation)

    def events(self, task: Task) -> list[Transition]:
        monitor = Monitor(self, task)
        monitor.start_episode("episode", origin_ns=0)
        return [event for update in monitor.run(self._observations) for event in update.transitions]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("recordings", type=Path, nargs="+", help="A task.yaml in or beside one is its task.")
    add("--wordings", type=Path, default=WORDINGS, help="Rewordings and contradictions, as JSON.")
    add("--robot", type=Path)
    add("--model", default="")
    add("--threads", type=int, default=0)
    add("--unnamed", action="store_true", help="Rename each plan, so that its name is no hint.")
    args = parser.parse_args()
    bundle = Bundle.open(args.model)
    student = RememberingStudent(bundle, BackendSettings(threads=args.threads))
    rig = rig_for(bundle, load_robot(args.robot))
    wordings = json.loads(args.wordings.read_bytes())
    # By kind and number: whether each wording did what it should, in every episode of its task.
    right: dict[str, dict[int, bool]] = {"rewordings": {}, "contradictions": {}}
    for path in args.recordings:
        files = (folder / "task.yaml" for folder in (path, path.parent))
        task = bundle.task(next(filter(Path.exists, files), ""))
        plan = replace(task, name="plan") if args.unnamed else task
        for entry in find_episodes([path]).entries:
            recording = Recording(
                student, rig.observe(entry.episode, MonitorSettings.rate_hz), plan
            )
            usual = recording.events(plan)
            if not any(e.kind is Kind.ADVANCE and not e.active_stage for e in usual):
                print(f"Skipped {path} {entry.id}: it does not finish in the learned wording.")
                continue
            for kind, its in right.items():
                for number, case in enumerate(wordings[kind]):
                    if case["task"] == task.name:
                        passed = _passes(
                            recording, plan, case, usual if kind == "rewordings" else None
                        )
                        its[number] = its.get(number, True) and passed
    _report(wordings, right)


def _passes(
    recording: Recording, plan: Task, case: dict[str, str], usual: list[Transition] | None
) -> bool:
    """A rewording gives the `usual` events. A contradiction, which has none, gives no advance."""
    stage = replace(plan.leaves[plan.index(case["stage"])], instruction=case["text"])
    events = recording.events(plan.with_leaves([stage]))
    if usual is not None:
        return events == usual
    return not any(e.kind is Kind.ADVANCE and e.stage == stage.name for e in events)


def _report(wordings: dict[str, list[dict[str, str]]], right: dict[str, dict[int, bool]]) -> None:
    for kind, its in right.items():
        for case in (wordings[kind][number] for number, passed in its.items() if not passed):
            print(f"Wrong among the {kind}: {case['task']} {case['stage']}: {case['text']}")
        if unplayed := len(wordings[kind]) - len(its):
            print(f"No recording of the task for {unplayed} of the {kind}.")
    same, held = ([*its.values()] for its in right.values())
    print("| Rewordings with the same events | Contradictions that advance |")
    print("|---|---|")
    print(f"| {share(sum(same), len(same))} | {share(held.count(False), len(held))} |")


if __name__ == "__main__":
    main()
