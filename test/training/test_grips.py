import numpy as np
import pytest

from stageguard_ros.core.perception.inputs import InputSpec, JointSpec
from stageguard_ros.core.plan.labels import Label, Truth
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.data.grips import with_grips

PICK = "pick up the cup"
PLAN = Task("cup", "cup", (Stage("pick", PICK), Stage("place", "put the cup on the shelf")))
TRUTH = Truth(PLAN, [Label("pick", 0, 4), Label("place", 4, 8)])
TIMES = np.arange(50) / 5


def measured(*grips, spec=None):
    """A demonstration for each tuple of its grippers' openings during the carry."""
    hands = tuple(JointSpec(f"hand{n}", -0.5, 1.5, 0.5, True) for n in range(len(grips[0])))
    is_held = ((TIMES > 4.1) & (TIMES < 8))[:, None]
    runs = [Demonstration(TRUTH, TIMES, np.where(is_held, its, 1.0), *[None] * 10) for its in grips]
    return with_grips(spec or InputSpec(("top",), hands), runs)


@pytest.mark.parametrize(
    ("grips", "fitting"),
    [
        ([(0.5,), (0.6,)], [0.2, 0.75]),
        ([(0.0,)], [0.0, 0.2]),  # A thin object, or a gripper that reports its command.
        ([(0.95,)], [0.2, 0.75, 1.0]),
        ([(0.6, 1.0)], [0.2, 0.75]),
        ([(0.6, 0.0)], [0.0, 0.2, 0.75]),
    ],
)
def test_only_an_opening_that_no_demonstration_comes_near_rules_a_pick_out(grips, fitting):
    spec = measured(*grips)
    assert [each for each in (0.0, 0.2, 0.75, 1.0) if not spec.unheld([each])] == fitting
    assert [text for text, *_ in spec.grips] == [PICK]


def test_one_gripper_that_fits_is_enough():
    assert not measured((0.6, 1.0)).unheld([1.0, 0.5])


def test_a_robot_without_a_gripper_has_no_limits():
    assert measured(()).grips == ()


def test_further_training_keeps_the_grips_that_were_known():
    assert not measured((0.3,), spec=measured((0.8,))).unheld([0.85])
