"""Infers stage labels for runs that have only an outcome, or marks on the monitor's events.

A run is aligned to the plan from what the student believes, as far as the feedback allows. A frame
classifier then learns from all the alignments, and the runs are aligned again by its beliefs.
So a correction in one run reaches the moments like it in the others.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.events import Kind, Transition
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.handling import picks, put_down
from stageguard_ros.core.plan.labels import Mark, Truth
from stageguard_ros.core.samples import Floats
from stageguard_ros.labelling.attempts import attempts, moves_of
from stageguard_ros.labelling.hmm import Hmm, Matrix
from stageguard_ros.labelling.positions import Positions
from stageguard_ros.recordings.labelled import Source
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.data.grips import grasps

Beliefs = Callable[[Demonstration], Floats]  # The probability of done, as [moment, stage].

_ROUNDS = 4
_ADVANCE_CHANCE, _REGRESS_CHANCE = 0.05, 0.005  # At each moment.
_SUREST = 0.97
_TEMPERING = 0.5  # Successive frames are far from independent.
# What it costs, in log probability, to go against the feedback. A stage may be done out of turn,
# which a position in the plan cannot express, so a right event may be overruled.
_RIGHT_COST, _WRONG_COST, _OUTCOME_COST = 6.0, 20.0, 50.0
_WRONG_SPAN_S = 1.0
_LATE_S = 8.0  # A stage may have come undone this long before it was noticed.
_SURELY_DONE_S = 0.6
_STROKE_S = 0.6  # From a gripper's closing or opening to the end of its stage, at the least.


def with_times(
    marks: Sequence[Mark], events: Callable[[], Sequence[Transition]]
) -> tuple[Mark, ...]:
    """A mark without a time is about the one event of its kind and stage."""
    timed = []
    for mark in marks:
        if mark.time_s is None:
            own = [e.time_s for e in events() if (e.kind, e.leaf) == (mark.kind, mark.stage)]
            if len(own) != 1:
                found = f"at {listing(f'{each:.1f}' for each in own)} s" if own else "at no time"
                raise StageGuardError(
                    f"the {mark.kind.value} of '{mark.stage}' is marked without a time, and the "
                    f"bundle of --init makes one {found}; give its `time`"
                )
            mark = replace(mark, time_s=own[0])
        timed.append(mark)
    return tuple(timed)


def infer_labels(
    sources: Sequence[Source],
    demonstrations: Sequence[Demonstration],
    beliefs: Beliefs,
    learn: Callable[[Sequence[Demonstration]], Beliefs],
    spec: InputSpec,
) -> list[Demonstration]:
    """The `demonstrations`, with labels in those that had none."""
    pairs = list(zip(sources, demonstrations, strict=True))

    def aligned(beliefs: Beliefs) -> list[Demonstration]:
        return [
            d if d.truth.labels else without_lapses(align(source, d, beliefs(d)), source, spec)
            for source, d in pairs
        ]

    for _ in range(_ROUNDS):
        beliefs = learn(aligned(beliefs))
    return aligned(beliefs)


def align(source: Source, demonstration: Demonstration, done: Floats) -> Demonstration:
    task, times_s = demonstration.truth.task, demonstration.times_s
    unsure = np.zeros(done.shape, bool) if demonstration.unsure is None else demonstration.unsure
    plan = Positions(task)
    evidence = _evidence(plan.cursors, done) * ~unsure.all(axis=1, keepdims=True)
    states = _plan_model(plan).viterbi(evidence - _costs(source, plan.cursors, times_s))
    cursors = [plan.cursors[state] for state in states]
    wrong = [mark for mark in source.marks if mark.kind is Kind.ADVANCE and not mark.is_right]
    failures_s = [mark.time_s for mark in wrong if mark.time_s]
    truth = Truth(task, attempts(task, moves_of(times_s, cursors), times_s[-1], failures_s))

    # A later stage that looks done may be so, out of turn, unless someone has said otherwise.
    later = done > 0.5
    for row, cursor in zip(later, cursors, strict=True):
        row[[*cursor.done]] = row[cursor.index : cursor.index + 1] = False
    for mark in wrong:
        later[_near(mark, times_s), task.index(mark.stage)] = False
    if source.outcome and source.outcome.never_done:
        later[:, task.index(source.outcome.never_done)] = False
    return replace(
        demonstration, truth=truth, unsure=unsure | later | _before_regress(truth, times_s)
    )


def without_lapses(run: Demonstration, source: Source, spec: InputSpec) -> Demonstration:
    """Where the gripper suggests that an aligned run is late, the student must not learn that."""
    assert run.unsure is not None
    truth, times_s, unsure = run.truth, run.times_s, run.unsure.copy()

    def doubt(stage: int, start_s: float, end_s: float) -> None:
        """A stage that is done at some time in the span may have been so all along."""
        name, span = truth.task.leaves[stage].name, (start_s <= times_s) & (times_s <= end_s)
        done = np.array([truth.is_done(name, time_s) for time_s in times_s[span]], bool)
        denials = (mark for mark in source.marks if mark.stage == name and not mark.is_done)
        if done.any() and not any(span[_near(mark, times_s)].any() for mark in denials):
            unsure[span, stage] |= ~done

    advances = [
        (truth.task.index(e.stage), e.time_s) for e in truth.transitions if e.kind is Kind.ADVANCE
    ]
    for pick in picks(truth.task):
        held, place = grasps(spec, run, pick), put_down(truth.task, pick)
        for closed_s, opened_s in held:
            doubt(pick, closed_s + _STROKE_S, opened_s)
        for stage, placed_s in advances:
            let_go_s = [opened_s for closed_s, opened_s in held if closed_s < placed_s]
            if stage == place and let_go_s:
                doubt(stage, let_go_s[-1] + _STROKE_S, placed_s + _STROKE_S)
    return replace(run, unsure=unsure)


def _plan_model(plan: Positions) -> Hmm:
    count = len(plan.cursors)
    steps = (1 - _ADVANCE_CHANCE) * np.eye(count)
    for state, following in enumerate(plan.advances):
        steps[state, following] = _ADVANCE_CHANCE
        steps[state, plan.regresses(state)] = _REGRESS_CHANCE
    return Hmm(np.eye(count)[plan.starts].sum(axis=0), steps, np.ones(count))


def _evidence(cursors: Sequence[Cursor], done: Floats) -> Matrix:
    """A released stage fits a position however it looks."""
    done = done.clip(1 - _SUREST, _SUREST)
    columns = []
    for cursor in cursors:
        fit, finished, shown = 1 - done, [*cursor.done], [*cursor.holding, *cursor.latest]
        fit[:, finished] = np.maximum(done, fit)[:, finished]
        fit[:, shown] = done[:, shown]
        columns.append(np.log(fit).sum(axis=1))
    return np.asarray(_TEMPERING * np.stack(columns, axis=1), float)


def _costs(source: Source, cursors: Sequence[Cursor], times_s: Matrix) -> Matrix:
    task = source.truth.task

    def past(stage: str) -> np.ndarray:
        return np.array([task.index(stage) in cursor.done for cursor in cursors])

    costs = np.zeros((len(times_s), len(cursors)))
    for mark in source.marks:
        costs[np.ix_(_near(mark, times_s), past(mark.stage) != mark.is_done)] += (
            _RIGHT_COST if mark.is_right else _WRONG_COST
        )
    if run := source.outcome:
        finished = np.array([cursor.stage is None for cursor in cursors])
        # A failed run was never finished, unless someone says that its last stages were done.
        said = {*map(task.index, source.completed)}
        was_finished = any(said.issuperset(each.latest) for each in cursors if each.stage is None)
        costs[-1 if was_finished else slice(None), finished != run.succeeded] += _OUTCOME_COST
        if run.never_done:
            costs[:, past(run.never_done)] += _OUTCOME_COST
    return costs


def _near(mark: Mark, times_s: Matrix) -> np.ndarray:
    gaps_s = np.abs(times_s - (mark.time_s or 0.0))
    return np.asarray(gaps_s <= max(gaps_s.min(), 0.0 if mark.is_right else _WRONG_SPAN_S))


def _before_regress(truth: Truth, times_s: Matrix) -> np.ndarray:
    """To teach these moments as done would teach the student its own lateness."""
    unsure = np.zeros((len(times_s), len(truth.task.leaves)), bool)
    done_s: dict[str, float] = {}
    for change in truth.transitions:
        if change.kind is Kind.ADVANCE:
            done_s[change.stage] = change.time_s
        else:
            since_s = max(done_s[change.stage] + _SURELY_DONE_S, change.time_s - _LATE_S)
            unsure[
                (since_s < times_s) & (times_s < change.time_s), truth.task.index(change.stage)
            ] = True
    return unsure
