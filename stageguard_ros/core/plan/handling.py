"""Which stages of a plan handle the same object."""

from functools import lru_cache

from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.wording.goal import Action
from stageguard_ros.core.wording.parser import parse_goal

_PUTTING = (Action.PLACE, Action.RELEASE, Action.HANG, Action.PLUG, Action.ATTACH, Action.GIVE)


def picks(task: Task) -> tuple[int, ...]:
    """The stages that end with an object in the gripper."""
    return _handling(tuple((stage.wording, stage.ends_with) for stage in task.leaves))[0]


def handled_since(task: Task) -> tuple[int, ...]:
    """For each stage, the pick of the object that it puts down, or else the stage itself."""
    return _handling(tuple((stage.wording, stage.ends_with) for stage in task.leaves))[1]


def put_down(task: Task, pick: int) -> int | None:
    """The stage that follows a pick at once, and puts its object down."""
    is_next = handled_since(task)[pick + 1 : pick + 2] == (pick,)
    return pick + 1 if is_next and pick + 1 in task.precedence.after[pick] else None


@lru_cache(maxsize=32)
def _handling(stages: tuple[tuple[str, str], ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    goals = [parse_goal(wording) for wording, _ in stages]
    found: list[int] = []
    firsts = list(range(len(stages)))
    for index, (goal, (_, ends_with)) in enumerate(zip(goals, stages, strict=True)):
        if ends_with == "grasp" or (goal and goal.action is Action.PICK):
            found.append(index)
            continue
        for pick in (each for each in reversed(found) if firsts.count(each) == 1):
            held = goals[pick]
            is_same = goal and held and goal.action in _PUTTING and goal.same_thing(held)
            if is_same or (ends_with == "release" and pick == found[-1]):
                firsts[index] = pick
                break
    return tuple(found), tuple(firsts)
