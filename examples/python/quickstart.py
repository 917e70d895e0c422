"""Follows the example recording, and prints its transitions."""

from stageguard_ros.api import StageMonitor, example_recording

with StageMonitor.load() as monitor:  # Or load(model="my_model").
    # On a robot, these come from your control loop: {"front": rgb, ...}, {"joint1": 0.1, ...}.
    for images, joints, time_s in monitor.read(example_recording()):
        update = monitor.step(images, joints, time_s=time_s)
        for transition in update.transitions:
            print(transition)
        if update.finished:
            break
