"""Record scripted runs of the stove task as MCAP bags, labelled by the simulator.

A run that is already in the output folder is kept, so an interrupted recording resumes.
"""

from __future__ import annotations

import argparse
import io
import itertools
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from benchmarks.simulation.scene import CAMERAS, CONTROL_HZ, JOINTS, STAGES, StoveScene, Vector
from benchmarks.simulation.skills import OPEN, Actions, Skills

# The seed picks LIBERO's initial state, so no state is in two splits.
SPLITS = {
    "train": {
        "clean": range(10),
        "drop": range(10, 18),
        "miss": range(18, 22),
        "pause": range(22, 24),
    },
    "test": {
        "clean": range(30, 35),
        "drop": range(35, 41),
        "miss": range(41, 45),
        "pause": range(45, 47),
    },
    "demo": {"drop": range(48, 49)},
}
_IMAGE_SIZE = 160
_START_NS = 1_700_000_000 * 10**9
_FLICKER_STEPS = 6


@dataclass
class Run:
    states: list[Vector] = field(default_factory=list)
    truth: list[tuple[bool, bool, bool]] = field(default_factory=list)
    missed_at: int | None = None


def simulate(scene: StoveScene, seed: int, fault: str) -> Run:
    scene.reset(seed)
    rng = np.random.default_rng(seed)
    skills, run = Skills(scene, rng), Run()

    def script() -> Actions:
        yield from skills.turn_on_stove()
        yield from skills.pick_pot(miss=fault == "miss")
        if fault == "miss":
            # Carry on as if the grasp had held, so that the arm moves as it does in a success.
            yield from skills.carry(rng.uniform(0.3, 1.0))
            run.missed_at = len(run.states)
        if fault == "drop":
            yield from skills.drop_pot()
        if fault in ("miss", "drop"):
            yield from skills.wait(0.7, OPEN)
            yield from skills.pick_pot()
        if fault == "pause":
            yield from skills.carry(0.5)
            yield from skills.wait(rng.uniform(6, 9))
        yield from skills.place_pot()
        yield from skills.wait(1.0)

    for action in script():
        run.states.append(scene.state())
        run.truth.append(scene.truth())
        scene.step(action)
    return run


def _steady(signal: list[bool]) -> list[bool]:
    """Remove the flicker that contact predicates show at a grasp or release."""
    steady: list[bool] = []
    for value, group in itertools.groupby(signal):
        length = len(list(group))
        steady += [steady[-1] if steady and length < _FLICKER_STEPS else value] * length
    return steady


def label_rows(run: Run) -> list[tuple[str, float, float, str]]:
    """Rows of (stage, start, end, outcome) that follow the simulator's truth."""
    holds = [_steady([step[index] for step in run.truth]) for index in range(len(STAGES))]
    rows, active, since = [], 0, 0.0
    for step in range(len(run.truth)):
        now = step / CONTROL_HZ
        if active == len(STAGES):
            break
        if holds[active][step]:
            rows.append((STAGES[active], since, now, "done"))
            active, since = active + 1, now
        elif active and not holds[active - 1][step]:
            rows.append((STAGES[active], since, now, "failed"))
            rows.append((STAGES[active - 1], since, now, "undone"))
            active, since = active - 1, now
        elif step == run.missed_at:
            rows.append((STAGES[active], since, now, "failed"))
            since = now
    return rows


def write_bag(scene: StoveScene, run: Run, path: Path, camera_hz: int) -> None:
    store = get_typestore(Stores.ROS2_JAZZY)
    types = store.types
    joint_type, image_type = "sensor_msgs/msg/JointState", "sensor_msgs/msg/CompressedImage"
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        joints = bag.add_connection("/joint_states", joint_type, typestore=store)
        cameras = {
            name: bag.add_connection(
                f"/camera/{name}/image_raw/compressed", image_type, typestore=store
            )
            for name in CAMERAS
        }
        for step, state in enumerate(run.states):
            scene.restore(state)
            now_ns = _START_NS + step * 10**9 // CONTROL_HZ
            stamp = types["builtin_interfaces/msg/Time"](*divmod(now_ns, 10**9))
            header = types["std_msgs/msg/Header"](stamp, "")
            none = np.empty(0)
            message = types[joint_type](header, list(JOINTS), scene.joints(), none, none)
            bag.write(joints, now_ns, store.serialize_cdr(message, joint_type))
            if step % (CONTROL_HZ // camera_hz):
                continue
            for name, connection in cameras.items():
                jpeg = io.BytesIO()
                Image.fromarray(scene.render(name, _IMAGE_SIZE)).save(jpeg, "JPEG", quality=85)
                data = np.frombuffer(jpeg.getvalue(), np.uint8)
                message = types[image_type](header, "rgb8; jpeg compressed bgr8", data)
                bag.write(connection, now_ns, store.serialize_cdr(message, image_type))


def record(scene: StoveScene, seed: int, fault: str, bag: Path, camera_hz: int) -> None:
    run = simulate(scene, seed, fault)
    if not all(run.truth[-1]):
        print(f"{bag.name}: the script did not finish the task; left out", flush=True)
        return
    partial = bag.parent / ".partial" / bag.name
    shutil.rmtree(partial.parent, ignore_errors=True)
    write_bag(scene, run, partial, camera_hz)
    rows = [f"{bag.name},{stage},{a:.2f},{b:.2f},{end}\n" for stage, a, b, end in label_rows(run)]
    (partial / "rows.csv").write_text("".join(rows))
    partial.rename(bag)
    partial.parent.rmdir()
    print("".join(rows), end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=SPLITS)
    parser.add_argument("out", type=Path)
    parser.add_argument("--camera-hz", type=int, choices=(5, 10, 20), default=5)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    scene = StoveScene()
    for fault, seeds in SPLITS[args.split].items():
        for seed in seeds:
            bag = args.out / f"stove_{seed:02d}_{fault}"
            if not bag.exists():
                record(scene, seed, fault, bag, args.camera_hz)
    rows = "".join(path.read_text() for path in sorted(args.out.glob("stove_*/rows.csv")))
    partial = args.out / ".labels.partial"
    partial.write_text("episode,stage,start,end,outcome\n" + rows)
    partial.replace(args.out / "labels.csv")


if __name__ == "__main__":
    main()
