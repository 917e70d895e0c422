import numpy as np
import pytest

from stageguard_ros.core.causes import Region
from stageguard_ros.core.perception.verification import Sight, sights_of


def test_no_window_can_make_done_what_the_frames_deny():
    denied, seen = (Sight(logit, np.zeros((1, 8, 8))) for logit in (-2.0, 4.0))
    assert denied.verify(1.0, has_fixed_camera=True) < 0.3
    assert denied.verify(1.0, has_fixed_camera=False) < 0.7
    assert seen.verify(0.5, has_fixed_camera=True) > 0.8
    assert seen.verify(0.0, has_fixed_camera=True) < 0.1


@pytest.mark.parametrize(
    ("patch", "box"), [((0, 7), (0.75, 0, 1, 0.25)), ((4, 2), (0.188, 0.438, 0.438, 0.688))]
)
def test_the_region_lies_around_the_patch_that_objects_most(patch, box):
    objections = np.full((2, 2, 8, 8), -20.0)
    objections[(1, 1, *patch)] = objections[0, 0, 3, 3] = 2
    sights = sights_of(["a", "b"], np.zeros(2), objections.reshape(2, -1), cameras=2)
    assert sights["b"].region(["front", "wrist"]) == Region("wrist", *box)
