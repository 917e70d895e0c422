"""Record the demonstrations: for each task, ten clean and four faulty bags with their labels.

A bag that is already in the output folder is kept, so an interrupted recording resumes.
"""

import argparse
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from benchmarks.simulation import demonstrations
from benchmarks.simulation.faults import COUNT, FIRST_TRIAL, Fault, Injection, faults_of
from benchmarks.simulation.history import History, log_path
from benchmarks.simulation.plans import PLANS, Plan, numbers_from, plans_from
from benchmarks.simulation.rig import CAMERAS, CONTROL_HZ, JOINTS, START_NS, STEPS_PER_FRAME
from benchmarks.simulation.scene import Scene
from stageguard_ros.files.atomic import write_bytes
from stageguard_ros.files.labels_file import RULE_DERIVED, LabelRow, write_labels

_EXAMPLE_NUMBER = 48
_EXAMPLE_STEPS_PER_FRAME = 2


def write_bag(
    path: Path, history: History, photographs: Sequence[Sequence[bytes]], steps_per_frame: int
) -> None:
    shutil.rmtree(scratch := path.parent / ".partial", ignore_errors=True)
    store = get_typestore(Stores.ROS2_JAZZY)
    types = store.types
    joint_type, image_type = "sensor_msgs/msg/JointState", "sensor_msgs/msg/CompressedImage"
    with Writer(scratch / path.name, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        joints = bag.add_connection("/joint_states", joint_type, typestore=store)
        cameras = [
            bag.add_connection(f"/camera/{name}/image_raw/compressed", image_type, typestore=store)
            for name in CAMERAS
        ]
        for step, positions in enumerate(history.joints[: len(photographs) * steps_per_frame]):
            now_ns = START_NS + step * 10**9 // CONTROL_HZ
            stamp = types["builtin_interfaces/msg/Time"](*divmod(now_ns, 10**9))
            header, none = types["std_msgs/msg/Header"](stamp, ""), np.empty(0)
            message = types[joint_type](header, list(JOINTS), np.array(positions), none, none)
            bag.write(joints, now_ns, store.serialize_cdr(message, joint_type))
            if step % steps_per_frame:
                continue
            for connection, jpeg in zip(cameras, photographs[step // steps_per_frame], strict=True):
                data = np.frombuffer(jpeg, np.uint8)
                message = types[image_type](header, "rgb8; jpeg compressed bgr8", data)
                bag.write(connection, now_ns, store.serialize_cdr(message, image_type))
    shutil.rmtree(path, ignore_errors=True)
    (scratch / path.name).rename(path)
    scratch.rmdir()


def _rows(history: History, plan: Plan) -> list[LabelRow]:
    return [LabelRow(label, RULE_DERIVED) for label in history.labels(plan.task)]


def record(
    plan: Plan, out: Path, numbers: Sequence[int], steps_per_frame: int = STEPS_PER_FRAME
) -> None:
    folder, scene, labels = out / plan.name, None, {}
    for number in numbers:
        bag, log = folder / f"{number:02d}", log_path(out, plan, number)
        if not (bag.exists() and log.exists()):
            scene = scene or Scene(plan.number, renders=True)
            faults = faults_of(plan, number)
            history, photographs = demonstrations.perform(
                scene, plan, number, faults, steps_per_frame
            )
            write_bag(bag, history, photographs, steps_per_frame)
            history.save(log)
            print(bag, flush=True)
        labels[bag.name] = _rows(History.load(log), plan)
    write_labels(folder / "labels.csv", labels)
    write_bytes(folder / "task.yaml", yaml.safe_dump(plan.task.to_dict(), sort_keys=False).encode())
    if scene:
        scene.close()


def record_example(out: Path) -> None:
    plan, drop = PLANS[2], [Injection(Fault.DROP, "place_pot")]
    scene = Scene(plan.number, renders=True)
    history, photographs = demonstrations.perform(
        scene, plan, _EXAMPLE_NUMBER, drop, _EXAMPLE_STEPS_PER_FRAME
    )
    scene.close()
    write_bag(out / "stove_drop", history, photographs, _EXAMPLE_STEPS_PER_FRAME)
    write_labels(out / "stove_drop.labels.csv", {"stove_drop": _rows(history, plan)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--tasks", type=plans_from, default="", help="As in 0,2 or 0-4.")
    parser.add_argument("--example", action="store_true", help="Record the README's example.")
    parser.add_argument("--trials", type=numbers_from, help="Record others, as in 200-204.")
    parser.add_argument("--any-order", action="store_true", help="Reverse every other one.")
    parser.add_argument(
        "--camera-hz", type=int, choices=(5, 10, 20), default=CONTROL_HZ // STEPS_PER_FRAME
    )
    args = parser.parse_args()
    if args.trials and min(args.trials) < FIRST_TRIAL:
        parser.error(f"number the trials from {FIRST_TRIAL} up")
    if args.example:
        record_example(args.out)
        return
    for plan in args.tasks:
        numbers, steps = args.trials or range(COUNT), CONTROL_HZ // args.camera_hz
        record(replace(plan, any_order=args.any_order), args.out, numbers, steps)


if __name__ == "__main__":
    main()
