"""Watches only the stage that a switcher has armed."""

from stageguard_ros.api import StageMonitor, example_recording

# [start]
with StageMonitor.load(mode="commanded") as monitor:
    monitor.arm("turn_on_stove")
    for images, joints, time_s in monitor.read(example_recording()):
        update = monitor.step(images, joints, time_s=time_s)
        if any(transition.kind == "advance" for transition in update.transitions):
            break
    print(update.state, monitor.check("turn_on_stove"), monitor.check("pick_pot"))
# [end]
