"""A py_trees subtree that starts a skill only if its stage is surely not done."""

from py_trees.composites import Selector, Sequence

from stageguard_ros.ros.behaviours import CheckStage, UntilStageDone


def unless_done(stage, skill):
    """Fails, with the skill untouched, while the monitor cannot tell."""
    steps = [CheckStage(stage, expected=False), UntilStageDone(stage, skill)]
    do_it = Sequence(f"Do {stage}", memory=True, children=steps)
    return Selector(stage, memory=True, children=[CheckStage(stage), do_it])
