"""A control loop that never waits for the monitor. `robot` and `policy` are yours."""

from stageguard_ros.api import StageMonitor


def run_task(robot, policy):
    with StageMonitor.load(background=True) as monitor:
        while True:
            images, joints = robot.observe()  # It paces the loop, at 50 Hz or any other rate.
            update = monitor.step(images, joints)
            if update.finished:
                return
            if update.needs_skill:
                robot.act(policy(images, joints, update.instruction))
            else:  # The monitor cannot tell, or is about to pass a stage that is done already.
                robot.hold()
