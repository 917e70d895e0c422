"""From recordings to a file of questions, and the folder of their frames."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.plan.label_checks import check_duration
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.files.atomic import atomic_folder
from stageguard_ros.files.json_lines import write_lines
from stageguard_ros.files.progress import progress
from stageguard_ros.labelling.signals import Series
from stageguard_ros.labelling.tracks import measure_tracks
from stageguard_ros.qa.balancing import Candidate, Posed, pose, usable_answers
from stageguard_ros.qa.families import FAMILIES, Family
from stageguard_ros.qa.footage import Footage
from stageguard_ros.qa.records import LETTERS, TEST, TRAIN, Record
from stageguard_ros.qa.settings import BuildSettings
from stageguard_ros.qa.timeline import Timeline
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.rig import Rig

_STILL_NAME = re.compile(r"\d+_\d+\.jpg")


@dataclass(frozen=True)
class Recording:
    task_id: str
    entry: Entry
    truth: Truth | None

    @property
    def id(self) -> str:
        return f"{self.task_id}/{self.entry.id}"


@dataclass
class Yield:
    """What came of one family. `skipped` says why, if nothing did."""

    kept: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    skipped: str = ""

    @property
    def note(self) -> str:
        dropped = ", ".join(f"{count} {why}" for why, count in self.dropped.items())
        return f"Skipped: {self.skipped}" if self.skipped else dropped


def build(
    recordings: Sequence[Recording],
    rig: Rig,
    grippers: Sequence[str],
    find_hand: Callable[[Footage], Series | None],
    settings: BuildSettings,
    out: Path,
) -> tuple[list[Record], dict[str, Yield]]:
    folder = _frames_folder(out)
    footages, hands = [], []
    for each in progress(recordings, desc="Reading", unit="episode"):
        with located(f"episode {each.entry.id}"):
            footages.append(Footage.read(rig, each.entry.episode, grippers))
            if each.truth:
                check_duration(each.truth.labels, footages[-1].signals.times_s[-1])
            hands.append(find_hand(footages[-1]))
    tracks = measure_tracks([footage.signals for footage in footages], rig.robot)
    timelines = [
        Timeline(its, footage.views, each.truth, hand)
        for its, footage, each, hand in zip(tracks, footages, recordings, hands, strict=True)
    ]
    splits, yields = split(recordings, settings), {code: Yield() for code in FAMILIES}
    posed: dict[int, list[tuple[Family, Posed]]] = defaultdict(list)
    for code, family in FAMILIES.items():
        for question in ask(family, timelines, splits, settings, yields[code]):
            posed[question.candidate.episode].append((family, question))
    if not posed:
        reasons = listing(dict.fromkeys(each.skipped for each in yields.values()))
        raise StageGuardError(f"no question can be asked of these recordings: {reasons}")
    records: list[Record] = []
    with atomic_folder(folder) as partial:
        for n in progress(sorted(posed), desc="Writing", unit="episode"):
            records += _records(
                n, recordings[n], footages[n], timelines[n], posed[n], partial, folder.name
            )
    write_lines(out, (record.to_dict() for record in records))
    return records, yields


def split(recordings: Sequence[Recording], settings: BuildSettings) -> list[str]:
    """Whole recordings, and the same share of each task's."""
    rng, splits = np.random.default_rng(settings.seed), [TRAIN] * len(recordings)
    for task_id in dict.fromkeys(each.task_id for each in recordings):
        own = [n for n, each in enumerate(recordings) if each.task_id == task_id]
        least = int(settings.test_share > 0 and len(own) > 1)
        for number in rng.permutation(own)[: max(least, round(settings.test_share * len(own)))]:
            splits[number] = TEST
    return splits


def ask(
    family: Family,
    timelines: Sequence[Timeline],
    splits: Sequence[str],
    settings: BuildSettings,
    result: Yield,
) -> list[Posed]:
    rng = np.random.default_rng([settings.seed, int(family.code[1:])])
    is_able, otherwise = family.need
    able = [(number, each) for number, each in enumerate(timelines) if is_able(each)]
    candidates = []
    for number, timeline in able:
        for case in family.cases(timeline, rng):
            if isinstance(case, str):
                result.dropped[case] += 1
            else:
                candidates.append(Candidate(number, splits[number], case))
    answers, posed = usable_answers(candidates), list[Posed]()
    for name, share in ((TRAIN, 1 - settings.test_share), (TEST, settings.test_share)):
        own = [each for each in candidates if each.split == name]
        if len(answers) > 1:
            posed += pose(family, own, answers, round(share * settings.per_family), rng)
    result.kept.update(each.candidate.split for each in posed)
    if not able:
        result.skipped = otherwise
    elif len(answers) < 2:
        only = f"the answer is always '{answers[0]}'" if answers else "no case is clear"
        result.skipped = f"{only}; add recordings that differ in this"
    elif not posed:
        result.skipped = "too few cases to balance; add recordings"
    return posed


def _frames_folder(out: Path) -> Path:
    folder = out.with_name(f"{out.stem}_frames")
    is_foreign = folder.exists() and (
        folder.is_file() or any(not _STILL_NAME.fullmatch(each.name) for each in folder.iterdir())
    )
    if out.is_dir() or is_foreign:
        raise StageGuardError(
            f"{folder if is_foreign else out} holds other files; choose another --out"
        )
    return folder


def _records(
    number: int,
    recording: Recording,
    footage: Footage,
    timeline: Timeline,
    questions: Sequence[tuple[Family, Posed]],
    partial: Path,
    folder: str,
) -> Iterator[Record]:
    shown = [[*map(timeline.moment, each.candidate.case.times_s)] for _, each in questions]
    indices, widths = {}, {}
    for moment, still in footage.stills({moment for its in shown for moment in its}):
        (partial / f"{number}_{moment}.jpg").write_bytes(still.jpeg)
        indices[moment], widths = still.index, still.widths
    for count, ((family, each), moments) in enumerate(zip(questions, shown, strict=True)):
        case = each.candidate.case
        yield Record(
            id=f"{recording.id}/{count}",
            task_type=family.code,
            task_id=recording.task_id,
            episode_id=str(recording.entry.id),
            recording_id=recording.id,
            split=each.candidate.split,
            camera="+".join(widths),
            frame_indices=[indices[moment] for moment in moments],
            times_s=[round(float(timeline.times_s[moment]), 3) for moment in moments],
            images=[f"{folder}/{number}_{moment}.jpg" for moment in moments],
            camera_widths=widths,
            question=family.question.format(about=case.about),
            topic=family.topic.format(about=case.about),
            choices=each.choices,
            answer=LETTERS[each.choices.index(case.answer)],
        )
