"""The `libero_10` tasks that the benchmark uses, as plans of skills."""

from __future__ import annotations

from argparse import ArgumentTypeError
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from itertools import groupby

from stageguard_ros.core.plan.precedence import ANY
from stageguard_ros.core.plan.task import Stage, Task

BASKET = "basket_1_contain_region"
BURNER = "flat_stove_1_cook_region"
DRAWER = "white_cabinet_1_bottom_region"
STOVE = "flat_stove_1"
_RIGHT_OF_PLATE = "living_room_table_plate_right_region"


class Action(str, Enum):
    PICK = "pick"
    PLACE = "place"
    TURN_ON = "turn_on"
    CLOSE = "close"


@dataclass(frozen=True)
class Step:
    """`goal` is a LIBERO predicate, whose second term is the thing handled.

    A pick shares its goal with the place that follows. `decoy` is what may be picked by mistake.
    """

    name: str
    instruction: str
    action: Action
    goal: tuple[str, ...]
    offset_m: tuple[float, float] = (0.0, 0.0)
    decoy: str = ""

    @property
    def thing(self) -> str:
        return self.goal[1]

    @property
    def target(self) -> str:
        return self.goal[-1]


@dataclass(frozen=True)
class Plan:
    """`number` is the task's index in the suite. With `any_order`, its parts are a group each."""

    number: int
    name: str
    instruction: str
    steps: tuple[Step, ...]
    any_order: bool = False

    @property
    def parts(self) -> list[tuple[Step, ...]]:
        """The steps that handle each thing."""
        return [tuple(steps) for _, steps in groupby(self.steps, lambda step: step.thing)]

    @cached_property
    def task(self) -> Task:
        """Whatever has been put in place must stay so until the last step is done."""
        if self.any_order:
            groups = (
                Stage(its[0].thing, its[0].thing, stages=tuple(map(_stage, its)))
                for its in self.parts
            )
            return Task(self.name, self.instruction, tuple(groups), ANY)
        last = self.steps[-1]
        stages = [
            _stage(s, None if s.action is Action.PICK or s is last else last.name)
            for s in self.steps
        ]
        return Task(self.name, self.instruction, tuple(stages))

    def reversed(self) -> Plan:
        return replace(self, steps=tuple(step for part in self.parts[::-1] for step in part))


def _stage(step: Step, holds_until: str | None = None) -> Stage:
    return Stage(step.name, step.instruction, holds_until)


def _move(
    short: str,
    words: str,
    where: str,
    goal: tuple[str, str, str],
    decoy: str,
    offset_m: tuple[float, float] = (0.0, 0.0),
) -> tuple[Step, Step]:
    return (
        Step(f"pick_{short}", f"pick up the {words}", Action.PICK, goal, decoy=decoy),
        Step(f"place_{short}", f"put the {words} {where}", Action.PLACE, goal, offset_m),
    )


def _to_basket(short: str, thing: str, decoy: str, x_m: float, y_m: float) -> tuple[Step, Step]:
    goal = "in", f"{thing}_1", BASKET
    return _move(short, thing.replace("_", " "), "in the basket", goal, f"{decoy}_1", (x_m, y_m))


def _to_stove(side: str, thing: str, decoy: str, x_m: float) -> tuple[Step, Step]:
    goal = "on", thing, BURNER
    return _move(f"{side}_pot", f"{side} moka pot", "on the stove", goal, decoy, (x_m, 0))


_RED_MUG = "red_coffee_mug_1"
_WHITE_MUG = "on", "porcelain_mug_1", "plate_1"

_PLANS = (
    Plan(
        0,
        "libero_soup_sauce",
        "put both the alphabet soup and the tomato sauce in the basket",
        _to_basket("soup", "alphabet_soup", "tomato_sauce", -0.026, 0.026)
        + _to_basket("sauce", "tomato_sauce", "cream_cheese", 0.022, -0.024),
    ),
    Plan(
        1,
        "libero_cheese_butter",
        "put both the cream cheese box and the butter in the basket",
        _to_basket("cheese", "cream_cheese", "butter", -0.025, 0)
        + _to_basket("butter", "butter", "tomato_sauce", 0.025, 0),
    ),
    Plan(
        2,
        "libero_stove",
        "turn on the stove and put the moka pot on it",
        (
            Step("turn_on_stove", "turn on the stove", Action.TURN_ON, ("turnon", STOVE)),
            *_move(
                "pot",
                "moka pot",
                "on the stove",
                ("on", "moka_pot_1", BURNER),
                "chefmate_8_frypan_1",
            ),
        ),
    ),
    Plan(
        3,
        "libero_drawer",
        "put the black bowl in the bottom drawer of the cabinet and close it",
        (
            *_move(
                "bowl",
                "black bowl",
                "in the bottom drawer",
                ("in", "akita_black_bowl_1", DRAWER),
                "wine_bottle_1",
                (0, -0.012),
            ),
            Step("close_drawer", "close the bottom drawer", Action.CLOSE, ("close", DRAWER)),
        ),
    ),
    Plan(
        4,
        "libero_two_mugs",
        "put the white mug on the left plate and the yellow and white mug on the right plate",
        _move("white_mug", "white mug", "on the left plate", _WHITE_MUG, _RED_MUG)
        + _move(
            "yellow_mug",
            "yellow mug",
            "on the right plate",
            ("on", "white_yellow_mug_1", "plate_2"),
            _RED_MUG,
        ),
    ),
    Plan(
        6,
        "libero_mug_pudding",
        "put the white mug on the plate and put the chocolate pudding to the right of the plate",
        _move("white_mug", "white mug", "on the plate", _WHITE_MUG, _RED_MUG)
        + _move(
            "pudding",
            "chocolate pudding",
            "to the right of the plate",
            ("on", "chocolate_pudding_1", _RIGHT_OF_PLATE),
            _RED_MUG,
            (-0.015, -0.012),
        ),
    ),
    Plan(
        7,
        "libero_soup_cheese",
        "put both the alphabet soup and the cream cheese box in the basket",
        _to_basket("soup", "alphabet_soup", "tomato_sauce", 0, 0.02)
        + _to_basket("cheese", "cream_cheese", "tomato_sauce", 0, -0.02),
    ),
    Plan(
        8,
        "libero_two_pots",
        "put both moka pots on the stove",
        _to_stove("left", "moka_pot_2", "moka_pot_1", 0.048)
        + _to_stove("right", "moka_pot_1", "", -0.048),
    ),
)
PLANS = {plan.number: plan for plan in _PLANS}


def numbers_from(text: str) -> list[int]:
    """From text such as `0,2` or `900-904`."""
    try:
        ranges = [[int(end) for end in part.split("-", 1)] for part in text.split(",")]
    except ValueError:
        ranges = []
    if not ranges or any(ends[0] > ends[-1] for ends in ranges):
        raise ArgumentTypeError(f"'{text}' is no list of numbers; write it as in 0,2 or 900-904")
    return sorted({n for ends in ranges for n in range(ends[0], ends[-1] + 1)})


def plans_from(text: str) -> list[Plan]:
    """Empty text means all."""
    numbers = numbers_from(text) if text else list(PLANS)
    if unknown := [number for number in numbers if number not in PLANS]:
        raise ArgumentTypeError(f"no skills exist for task {unknown[0]}; use {list(PLANS)}")
    return [PLANS[number] for number in numbers]
