"""Driving the Python API with the example recording, whose steps are 0.2 s apart."""

UNLIT, LIGHTING, LIT = slice(0, 3), slice(20, 28), 28


def play(monitor, steps, shift_s=0.0, **more):
    """The last update, and the kind and stage of every transition."""
    updates = [monitor.step(i, j, time_s=t + shift_s, **more) for i, j, t in steps]
    return updates[-1], [(t.kind, t.stage) for update in updates for t in update.transitions]


def held(step, seconds):
    """A scene at rest, from this step on."""
    return [step._replace(time_s=step.time_s + tick / 5) for tick in range(round(5 * seconds))]
