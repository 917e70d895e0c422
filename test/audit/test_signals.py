import pytest

from support import bags, example, signals

ALL = {"vacuum": True, "push": {"above": 9}, "panda_joint7.effort": {"above": 2}}
FILES = ("--task", "task.yaml", "--robot", "robot.yaml")


@pytest.fixture
def run(tmp_path):
    """The stove is lit by 4.6 s, the wrench silent from 3 to 5.5, and the switch on from 6.1."""
    (tmp_path / "robot.yaml").write_text(signals.ROBOT)
    (tmp_path / "task.yaml").write_text(signals.stove_task({"turn_on_stove": ALL}))
    return bags.write_ros2(tmp_path / "run", signals.lit_stove(7, 6.1, (3, 5.5)))


def test_an_advance_waits_for_its_signals_and_a_silent_one_is_blind(cli, run):
    (episode,) = cli("audit", run, *FILES, "--json").json["episodes"]
    assert example.events_of(episode) == [
        (pytest.approx(4.0), "blind", "turn_on_stove"),
        (pytest.approx(5.6), "sighted", "turn_on_stove"),
        (pytest.approx(6.3), "advance", "turn_on_stove"),
    ]
    assert "cannot read push: it is stale" in episode["transitions"][0]["reason"]


def test_eval_scores_the_same_advance(cli, run, tmp_path):
    (tmp_path / "labels.csv").write_text("episode,stage,start,end\nrun,turn_on_stove,0,6.4\n")
    scored = cli("eval", run, *FILES, "--labels", "labels.csv", "--probes", "--json").json
    assert scored["models"]["Student"]["transition_f1"] == 1


def test_a_recording_that_lacks_a_needed_signal_is_refused_with_the_fix(cli, run, tmp_path):
    lacking = "stage 'turn_on_stove' has a condition on"
    scored = cli("eval", example.BAG, *FILES, "--labels", example.LABELS)
    assert (scored.status, lacking in scored.err) == (2, True)
    unfit = cli("inspect", example.BAG, "--model", "libero_10", *FILES)
    assert (unfit.status, f"cannot run: {lacking}" in unfit.out) == (1, True)
    fit = cli("inspect", run, "--model", "libero_10", *FILES)
    assert (fit.status, "Signal panda_joint7.effort reads from 3 to 3" in fit.out) == (0, True)
    (tmp_path / "robot.yaml").write_text(signals.ROBOT.replace("wrench.force", "force"))
    (tmp_path / "outcomes.csv").write_text("episode,outcome\nrun,failed\n")
    scored = cli("eval", run, *FILES, "--outcomes", "outcomes.csv")
    assert "there is no field 'force', only header, wrench" in scored.err
