"""Spoil one camera from the middle of each episode's first stage, and count the abstentions."""

import argparse
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from stageguard_ros.cli.demonstrations import labelled_sources
from stageguard_ros.core.events import Kind, State
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.perception.predictor import StudentPredictor
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import NS_PER_S, Frame, Pixels, Sample
from stageguard_ros.evaluation.markdown import share
from stageguard_ros.evaluation.probes.distortions import cover
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.labelled import gather
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.recordings.selection import select_all
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent
from stageguard_ros.sensors.preprocess import shrink

# From a frame and the first one of the fault, to what the camera gives instead.
Fault = Callable[[Frame, Frame], Pixels]

_OTHER_FRAMES = 600


def covered(frame: Frame, first: Frame) -> Pixels:
    return cover((240, 320, 3), first.stamp_ns, frame.stamp_ns)


def swapped(recording: Path) -> Fault:
    """Frames of another recording's first episode, from all of its cameras."""
    episode = find_episodes([recording]).entries[0].episode
    samples = episode.samples(select_all(episode.streams(), Robot(), use_joints=False))
    some = itertools.islice(samples, 0, 7 * _OTHER_FRAMES, 7)
    frames = itertools.cycle([shrink(s.load(), 256) for s in some if isinstance(s, Frame)])
    return lambda *_: next(frames)


def spoiled(
    samples: Iterable[Sample], camera: str, from_s: float, fault: Fault
) -> Iterator[Sample]:
    first = None
    for sample in samples:
        is_hit = isinstance(sample, Frame) and sample.camera == camera
        if isinstance(sample, Frame) and is_hit and sample.stamp_ns >= from_s * NS_PER_S:
            first = first or sample
            sample = replace(sample, load=partial(fault, sample, first), load_small=None)
        yield sample


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=Path, help="A folder of recordings, with labels.csv.")
    parser.add_argument("others", type=Path, nargs="*", help="Recordings of other scenes.")
    parser.add_argument("--episodes", default="")
    parser.add_argument("--model", default="")
    parser.add_argument("--threads", type=int, default=0)
    args = parser.parse_args()
    bundle = Bundle.open(args.model)
    student = BundleStudent(bundle, BackendSettings(threads=args.threads))
    labels = [str(args.test / "labels.csv")]
    sources = labelled_sources([args.test], args.episodes, [bundle.task()], labels)
    data = gather(sources, Rig.of(sources[0].entry, bundle.manifest.robot))
    faults: dict[str, Fault] = {
        "Covered": covered,
        "Dark": lambda frame, _: frame.load() // 6,
        "Frozen": lambda _, first: first.load(),
        **{f"Swapped for {path.name}": swapped(path) for path in args.others},
    }
    print("| Camera | Decisions without a verdict | In the state unknown | Advances |")
    print("|---|---|---|---|")
    for name, fault in faults.items():
        updates = []
        for source, camera in zip(data.sources, itertools.cycle(data.rig.cameras)):
            episode, from_s = source.entry.episode, source.truth.labels[0].end_s / 2
            monitor = Monitor(StudentPredictor(student), bundle.task(), robot=data.rig.robot)
            monitor.start_episode(origin_ns=0)
            samples = spoiled(data.rig.samples(episode), camera, from_s, fault)
            # Kept without their frames, which would fill the memory.
            updates += [
                replace(update, frames=())
                for update in monitor.run(samples)
                if any(frame.stamp_ns >= from_s * NS_PER_S for frame in update.frames)
            ]
        abstained = share(sum(not update.decided for update in updates), len(updates))
        unknown = sum(update.status.state is State.UNKNOWN for update in updates)
        advances = sum(t.kind is Kind.ADVANCE for update in updates for t in update.transitions)
        print(f"| {name} | {abstained} | {unknown} | {advances} |", flush=True)


if __name__ == "__main__":
    main()
