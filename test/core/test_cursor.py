"""What must hold of the cursor, for any plan and any way through it."""

from collections import Counter
from itertools import pairwise, product

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stageguard_ros.core.execution.executive import Executive
from stageguard_ros.core.execution.watch import Conclusion, Ending
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.labels import Label, Truth
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.labelling.positions import Positions
from support.plans import plans

many = settings(max_examples=100, deadline=None, suppress_health_check=list(HealthCheck))


def shuffles(a, b):
    if not a or not b:
        return {a + b}
    return {a[:1] + rest for rest in shuffles(a[1:], b)} | {b[:1] + r for r in shuffles(a, b[1:])}


def ways(stage):
    """Every sequence of names that does it, straight from what the keys mean."""
    once = {()} if stage.stages else {(stage.name,)}
    for member in stage.stages:
        pairs = product(once, ways(member))
        once = {w for a, b in pairs for w in (shuffles(a, b) if stage.order else [a + b])}
    whole = {sum(times, ()) for times in product(once, repeat=stage.repeat)}
    return whole | ({()} if stage.optional else set())


def finishing(cursor, so_far=()):
    if cursor.stage is None:
        yield so_far
    for index in cursor.open:
        name = cursor.task.leaves[index].written_name
        yield from finishing(cursor.advanced(index), (*so_far, name))


def wander(task, data, steps=12):
    cursor = Cursor(task)
    for _ in range(steps):
        yield cursor
        moves = [cursor.advanced(i) for i in cursor.open] * 3
        moves += [cursor.undone(i) for i in cursor.holding]
        moves += [
            cursor.at(data.draw(st.integers(0, len(task.leaves)))),
            cursor.without(cursor.index),
        ]
        cursor = data.draw(st.sampled_from([each for each in moves if each]))


@many
@given(plans(most_leaves=5))
def test_it_finishes_on_exactly_the_sequences_that_the_plan_allows(task):
    whole = Stage("t", "t", stages=task.stages, order=task.order)
    assert set(finishing(Cursor(task))) == ways(whole)


@many
@given(plans(), st.data())
def test_no_move_leaves_it_stuck_or_at_odds_with_itself(task, data):
    for cursor in wander(task, data):
        assert cursor.stage is None or cursor.index in cursor.open
        assert not cursor.done & cursor.skipped
        assert {*cursor.holding} <= cursor.done
        assert all(task.precedence.before[i] <= cursor.done | cursor.skipped for i in cursor.done)
        assert all(any(i in part for part in task.precedence.optional) for i in cursor.skipped)


@many
@given(plans(), st.data())
def test_an_advance_raises_progress_and_a_regress_reopens_its_stage_alone(task, data):
    for cursor in wander(task, data):
        assert 0 <= cursor.progress(0) <= cursor.progress(1) <= 1
        assert (cursor.progress(0) == 1) == (cursor.stage is None)
        for index in cursor.open if cursor.stage else ():
            assert cursor.advanced(index).progress(0) >= cursor.progress(1)
        for index in cursor.holding:
            back = cursor.undone(index)
            assert index in back.open
            assert cursor.done - back.done == cursor.done & {index, *task.precedence.after[index]}


@many
@given(plans())
def test_a_plan_is_stored_whole_and_as_version_1_if_that_can_hold_it(task):
    stored = task.to_dict()
    assert Task.from_dict(stored) == task
    is_new = any(f"'{key}'" in str(stored) for key in ("order", "repeat", "optional"))
    assert stored["version"] == 1 + is_new


@many
@given(plans())
def test_an_executor_whose_skills_work_runs_every_stage_once_in_the_written_order(task):
    executive, ran = Executive(task, retries=0), []
    while stage := executive.stage:
        ran.append(stage)
        executive.conclude(Conclusion(Ending.DONE, stage.written_name))
    assert (tuple(ran), executive.failure) == (task.leaves, "")


@many
@given(plans(), st.data())
def test_an_executor_ends_whatever_its_skills_do(task, data):
    executive, setbacks = Executive(task, retries=1), Counter()
    while stage := executive.stage:
        ending = data.draw(st.sampled_from([Ending.DONE, Ending.STALLED]))
        setbacks[stage.name] += ending is Ending.STALLED
        executive.conclude(Conclusion(ending, stage.written_name))
    given_up = [task.index(name) for name, count in setbacks.items() if count > 1]
    needed = [i for i in given_up if not any(i in part for part in task.precedence.optional)]
    assert max(setbacks.values()) <= 2
    assert bool(needed) <= bool(executive.failure) <= bool(given_up)


@many
@given(plans(), st.data())
def test_labels_of_any_allowed_run_give_that_course(task, data):
    cursor, names = Cursor(task), []
    while cursor.stage:
        index = data.draw(st.sampled_from(cursor.open))
        names.append(task.leaves[index].name)
        cursor = cursor.advanced(index)
    truth = Truth(task, [Label(name, n, n + 1) for n, name in enumerate(names)])
    assert [event.stage for event in truth.course] == names
    assert [truth.cursor(n + 0.5).name for n in range(len(names) + 1)] == [*names, ""]


@many
@given(plans(most_leaves=5))
def test_the_positions_of_an_alignment_are_joined_by_single_advances(task):
    plan = Positions(task)
    for cursor, following in zip(plan.cursors, plan.advances, strict=True):
        assert bool(following) == bool(cursor.stage)
        assert all(plan.cursors[n].done == cursor.done | {cursor.index} for n in following)
    if task.is_linear:
        assert [(a.index, b.index) for a, b in pairwise(plan.cursors)] == [
            *pairwise(range(len(task.leaves) + 1))
        ]
