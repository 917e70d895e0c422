"""Runs a LeRobot policy until the monitor sees success. It takes `lerobot-rollout`'s flags."""

import threading
from dataclasses import dataclass

from lerobot.configs import parser
from lerobot.rollout import LinkedEvent, RolloutEvent, build_rollout_context, create_strategy
from lerobot.scripts.lerobot_rollout import RolloutConfig  # This also registers the robots.

from stageguard_ros.api import StageMonitor, Update
from stageguard_ros.integrations.lerobot import MonitoredController


@dataclass
class Config(RolloutConfig):
    student: str = ""


def show(update: Update) -> None:
    for transition in update.transitions:
        print(transition)


@parser.wrap()
def main(cfg: Config) -> None:
    def stop_at_the_end(event: RolloutEvent, _: object) -> None:
        if event is RolloutEvent.SEGMENT_ENDED:
            controller.stop()

    with StageMonitor.load(cfg.student, background=True) as monitor:
        ctx = build_rollout_context(cfg, LinkedEvent(threading.Event()))
        strategy = create_strategy(cfg.strategy)
        try:
            strategy.setup(ctx)
            controller = MonitoredController(
                strategy, ctx, monitor, stop_at_the_end, on_update=show
            )
            controller.start()
            controller.serve()
        finally:
            strategy.teardown(ctx)
    print("success" if controller.succeeded else "no success")


main()
