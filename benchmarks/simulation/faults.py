"""The faults, and which of them each run gets."""

from dataclasses import dataclass
from enum import Enum

from benchmarks.simulation.plans import Action, Plan, Step


class Fault(str, Enum):
    MISS = "miss"  # The gripper closes above the object, and lifts nothing.
    DROP = "drop"  # The object slips on the way, and the arm carries on.
    WRONG = "wrong"  # Another object is picked.
    BESIDE = "beside"  # The object is put down beside its target.
    MOVED = "moved"  # Someone takes the first object back, or turns the stove off again.
    PAUSE = "pause"  # The arm stops for 6 to 9 s.
    COVERED = "covered"  # A camera is covered for 2 to 4 s.


FAILURES = (Fault.MISS, Fault.DROP, Fault.WRONG, Fault.BESIDE)

# Each kind twice. A covered camera shows nothing to learn from, so no demonstration has one.
_DEMONSTRATED = (
    ((Fault.WRONG, 0), (Fault.MOVED, 0), (Fault.DROP, 1)),
    ((Fault.BESIDE, 0), (Fault.MISS, 1), (Fault.PAUSE, 1)),
    ((Fault.MISS, 0), (Fault.MOVED, 0), (Fault.BESIDE, 1)),
    ((Fault.DROP, 0), (Fault.PAUSE, 0), (Fault.WRONG, 1)),
)
CLEAN = 10
COUNT = CLEAN + len(_DEMONSTRATED)
FIRST_TRIAL = 100  # Trials are never trained on with labels. Four in five have a test run's faults.


@dataclass(frozen=True)
class Injection:
    fault: Fault
    stage: str


def injection(plan: Plan, fault: Fault, turn: int) -> Injection:
    """The fault at one of the steps where it can happen. Successive turns take successive steps."""
    steps = [step for step in plan.steps if _can_strike(fault, step, plan)]
    return Injection(fault, steps[turn % len(steps)].name)


def demonstrated(plan: Plan, number: int) -> list[Injection]:
    return [injection(plan, fault, turn) for fault, turn in _DEMONSTRATED[number]]


def tested(plan: Plan, seed: int) -> list[Injection]:
    """Two faults of different kinds. Any seven seeds in a row give each kind twice."""
    kinds = list(Fault)
    first = seed + plan.number
    second = first + 1 + plan.number % (len(kinds) - 1)
    return [injection(plan, kinds[n % len(kinds)], seed + i) for i, n in enumerate((first, second))]


def faults_of(plan: Plan, number: int) -> list[Injection]:
    """Those of the recording with this number."""
    if number >= FIRST_TRIAL:
        return tested(plan, 2 * number - FIRST_TRIAL) if number % 5 < 4 else []
    return demonstrated(plan, number - CLEAN) if number >= CLEAN else []


def _can_strike(fault: Fault, step: Step, plan: Plan) -> bool:
    if fault is Fault.MOVED:
        return step is next(each for each in plan.steps if each.action is not Action.PICK)
    if fault is Fault.WRONG:
        return bool(step.decoy)
    if fault is Fault.MISS:
        return step.action is Action.PICK
    return step.action is Action.PLACE or fault not in FAILURES
