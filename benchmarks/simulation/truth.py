"""Which stages hold, by the simulator's predicates and contacts."""

from collections import deque

from benchmarks.simulation.plans import Action, Plan, Step
from benchmarks.simulation.scene import Scene

_FLICKER_STEPS = 4  # Contacts come and go at a grasp or release. A change must last this long.
_LIFT_M = 0.03


class Referee:
    """`holds` has a row for each control step. A change is dated back to when it began."""

    def __init__(self, scene: Scene, plan: Plan) -> None:
        self.holds: list[list[bool]] = []
        self._scene = scene
        self._plan = plan
        self._raw: deque[list[bool]] = deque(maxlen=_FLICKER_STEPS)
        self._held: deque[str] = deque(maxlen=_FLICKER_STEPS)
        self._grasped_z: dict[str, float] = {}
        self._lifted: set[str] = set()

    def look(self) -> None:
        self._follow_the_hand()
        goals = {goal: self._scene.satisfies(goal) for goal in {s.goal for s in self._plan.steps}}
        self._raw.append([self._holds(step, goals[step.goal]) for step in self._plan.steps])
        self.holds.append(list(self.holds[-1] if self.holds else self._raw[-1]))
        for stage, value in enumerate(self._raw[-1]):
            if all(row[stage] == value for row in self._raw):
                for row in self.holds[-len(self._raw) :]:
                    row[stage] = value

    def _follow_the_hand(self) -> None:
        self._held.append(held := self._scene.held())
        self._grasped_z = {t: z for t, z in self._grasped_z.items() if t in self._held}
        self._lifted &= set(self._held)
        if held:
            z = float(self._scene.where(held)[2])
            if z > self._grasped_z.setdefault(held, z) + _LIFT_M:
                self._lifted.add(held)

    def _holds(self, step: Step, goal_holds: bool) -> bool:
        is_held = self._held[-1] == step.thing
        if step.action is Action.PICK:
            return goal_holds or (is_held and step.thing in self._lifted)
        return goal_holds and not is_held
