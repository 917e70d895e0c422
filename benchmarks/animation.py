"""Make the README's animation: a closed-loop run in which the student notices a dropped object."""

import argparse
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from benchmarks.simulation import loop
from benchmarks.simulation.contestants import Contest
from benchmarks.simulation.faults import Fault, injection
from benchmarks.simulation.plans import PLANS
from benchmarks.simulation.rig import CAMERAS, CONTROL_HZ, STEPS_PER_FRAME
from benchmarks.simulation.scene import Scene
from benchmarks.simulation.world import World
from stageguard_ros.core.events import Kind
from stageguard_ros.files.atomic import atomic_file

_SIDE, _BANNER = 240, 56
_SPEED = 1.5
_NEWS_S = 1.6
_NEWS = {Kind.ADVANCE: ("done", "#1a7f4b"), Kind.REGRESS: ("came undone", "#c3312b")}


def draw(world: World) -> Image.Image:
    history, task = world.history, world.plan.task
    canvas = Image.new("RGB", (_SIDE * len(CAMERAS), _SIDE + _BANNER), "#1d2939")
    for index, camera in enumerate(CAMERAS):
        canvas.paste(Image.fromarray(world.scene.render(camera, _SIDE)), (index * _SIDE, 0))
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(16)
    if history.attempts:
        skill = task.leaves[task.index(history.attempts[-1].stage)].instruction
        pen.text((8, _SIDE + 4), f"Skill: {skill}", "white", font)
    news = [e for e in history.events if e.kind in _NEWS and world.time_s - e.time_s < _NEWS_S]
    if news:
        words, colour = _NEWS[news[-1].kind]
        pen.rectangle((0, _SIDE + _BANNER // 2, *canvas.size), colour)
        pen.text((8, _SIDE + 32), f"StageGuard: {news[-1].stage} {words}", "white", font)
    return canvas


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="A .gif or .webp file.")
    parser.add_argument("--task", type=int, choices=PLANS, default=2)
    parser.add_argument("--seed", type=int, default=905)
    parser.add_argument("--model", default="")
    args = parser.parse_args()
    plan, frames = PLANS[args.task], []
    scene = Scene(plan.number, renders=True, largest_side=_SIDE)
    world = World(scene, plan, [loop.TEST_STREAM, args.seed], [injection(plan, Fault.DROP, 0)])
    switcher = Contest(args.out, args.model).maker("student", plan, scene)()

    def film() -> None:
        if not world.steps % STEPS_PER_FRAME:
            frames.append(draw(world))

    history = loop.run(world, switcher, lambda _: Contest.latency_s, film)
    scene.close()
    frame_ms = round(1000 * STEPS_PER_FRAME / CONTROL_HZ / _SPEED)
    with atomic_file(args.out) as path:
        kind = args.out.suffix.lstrip(".")
        frames[0].save(
            path, kind, save_all=True, append_images=frames[1:], duration=frame_ms, loop=0
        )
    print(f"Wrote {args.out}. The run {'succeeded' if history.succeeded else 'failed'}.")


if __name__ == "__main__":
    main()
