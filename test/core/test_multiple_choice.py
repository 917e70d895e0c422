import pytest

from stageguard_ros.core.events import Verdict
from stageguard_ros.core.perception.multiple_choice import choose


@pytest.mark.parametrize(
    ("verdicts", "chosen"),
    [
        pytest.param([Verdict(0.9, 0, 0.0), Verdict(0.1, 0, 0.6)], 1, id="scores of options"),
        pytest.param([Verdict(0.9, 0), Verdict(0.1, 0)], 0, id="a bundle of version 1"),
    ],
)
def test_an_option_is_chosen_by_its_score_or_failing_that_by_done(verdicts, chosen):
    assert choose(lambda view, said: verdicts, None, "motion", ["moving", "still"]) == chosen
