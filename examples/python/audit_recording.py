"""Judges a recording, and prints each run's outcome and mishaps."""

from stageguard_ros.api import audit, example_recording

for run in audit(example_recording()).runs:
    causes = [transition.cause for transition in run.transitions if transition.cause]
    print(run.episode, run.outcome, causes)
