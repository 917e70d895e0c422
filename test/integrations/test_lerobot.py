"""With LeRobot's own rollout and data set classes. `make test-lerobot` runs these."""

import json
import runpy
import sys
import threading
from itertools import groupby
from pathlib import Path

import pytest

pytest.importorskip("lerobot", reason="LeRobot needs Python 3.12; use `make test-lerobot`")

import lerobot
import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from lerobot.configs import PreTrainedConfig
from lerobot.datasets import LeRobotDataset
from lerobot.datasets.language_render import active_at, render_sample
from lerobot.datasets.recipe import load_recipe
from lerobot.rollout import (
    LinkedEvent,
    RolloutConfig,
    RolloutEvent,
    build_rollout_context,
    create_strategy,
)
from lerobot.utils.feature_utils import build_dataset_frame, hw_to_dataset_features

from stageguard_ros.api import StageMonitor
from stageguard_ros.cli.main import main
from stageguard_ros.core.robot import Gripper, Robot
from stageguard_ros.integrations.lerobot import MonitoredController
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.labels.lerobot_copy import Subtasks, write_copy
from stageguard_ros.recordings.rig import Rig
from support import example
from support.lerobot_parts import (
    CAMERAS,
    MOTORS,
    NotingPolicy,
    ReplayRobot,
    ReplayRobotConfig,
    observation_at,
    save_policy,
)
from support.subtasks import COURSE, FPS, PICK, TURN_ON, assert_true_course, example_rows

WHOLE_TASK = "turn on the stove and put the moka pot on it"
TABLE = "data/chunk-000/file-000.parquet"


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return save_policy(tmp_path_factory.mktemp("policy"))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The example and a short episode, as LeRobot records them from this robot."""
    root = tmp_path_factory.mktemp("data") / "stove"
    features = hw_to_dataset_features(ReplayRobot.observation_features, "observation", False)
    dataset = LeRobotDataset.create("local/stove", FPS, features, root, use_videos=False)
    for length in (len(example_rows()), 3):
        for frame in map(observation_at, range(length)):
            row = build_dataset_frame(features, frame, "observation")
            dataset.add_frame(row | {"task": WHOLE_TASK})
        dataset.save_episode()
    dataset.finalize()
    return root


@pytest.fixture(scope="module")
def model(recorded, bundle, tmp_path_factory):
    """The shipped student, with the names that training on `recorded` would give its inputs."""
    gripper = {MOTORS[-1]: Gripper(open=0.04, closed=0.0)}
    rig = Rig.of(find_episodes([recorded]).entries[0], Robot(grippers=gripper))
    bundle.copy(folder := tmp_path_factory.mktemp("model") / "student", slim=False)
    manifest = json.loads((folder / "bundle.json").read_text())
    manifest["robot"], inputs = rig.robot.to_dict(), manifest["inputs"]
    inputs["cameras"] = inputs["colour_cameras"] = rig.cameras
    for joint, name in zip(inputs["joints"], rig.joints, strict=True):
        joint["name"] = name
    (folder / "bundle.json").write_text(json.dumps(manifest))
    return folder


@pytest.fixture
def session(policy, tmp_path):
    """A strategy and its context, which run as fast as they can."""
    config = PreTrainedConfig.from_pretrained(policy)
    config.pretrained_path = policy
    robot = ReplayRobotConfig(calibration_dir=tmp_path)
    cfg = RolloutConfig(robot, policy=config, task=WHOLE_TASK, fps=1000, duration=120)
    cfg.return_to_initial_position = False
    ctx = build_rollout_context(cfg, LinkedEvent(threading.Event()))
    strategy = create_strategy(cfg.strategy)
    strategy.setup(ctx)
    yield strategy, ctx
    strategy.teardown(ctx)


class Rollout:
    """Runs the example from its start, on its own time, until `frames` have been seen in all."""

    def __init__(self, session, monitor, frames, **options):
        self.robot, self.frames = session[1].hardware.robot_wrapper.inner, frames
        self.updates, self.episodes = [], []
        options |= {"on_update": self.hear, "clock": lambda: self.robot.frame / FPS}
        self.controller = MonitoredController(*session, monitor, self.start_again, **options)
        with monitor:
            self.controller.start()
            self.controller.serve()

    def start_again(self, event, _):
        if event is RolloutEvent.SEGMENT_ENDED:
            self.episodes.append((self.controller.succeeded, NotingPolicy.tasks))
            self.robot.frame = 0
            self.controller.start()

    def hear(self, update):
        self.updates.append(update)
        if len(self.updates) == self.frames:
            self.controller.stop()


def test_the_task_follows_the_stages_until_success_and_the_next_episode_begins_anew(session, model):
    run = Rollout(session, StageMonitor.load(model), frames=220)
    ((succeeded, tasks),) = run.episodes
    assert succeeded
    assert_true_course([*tasks[:-1], None])  # The tick that sees success still sends its action.
    assert (run.controller.succeeded, set(NotingPolicy.tasks)) == (False, {TURN_ON})
    events = [(t.time_s, t.kind, t.stage) for update in run.updates for t in update.transitions]
    example.assert_true_transitions(events)
    # One read for each tick, and the one with which LeRobot notes the initial position.
    assert run.robot.readers == [threading.current_thread()] * 221


def test_a_student_of_other_names_needs_a_mapping_and_without_one_nothing_moves(session, tmp_path):
    run = Rollout(session, StageMonitor.load(), frames=60)
    assert (run.controller.failed, run.controller.succeeded, run.robot.frame) == (True, False, 0)
    assert "in a robot file" in run.controller.failure_traceback

    joints = {name.removesuffix(".pos"): {"source": name} for name in MOTORS}
    (tmp_path / "robot.yaml").write_text(json.dumps({"joints": joints}))
    monitor = StageMonitor.load(robot=tmp_path / "robot.yaml")
    Rollout(session, monitor, frames=60, cameras=dict(zip(monitor.cameras, CAMERAS, strict=True)))
    assert [task for task, _ in groupby(NotingPolicy.tasks)] == [TURN_ON, PICK]


def test_a_condition_reads_another_number_of_the_observation(session, model, tmp_path):
    task = yaml.safe_load(example.TASK.read_text())
    task["stages"][0]["conditions"] = {"vacuum": {"above": 0.5}}
    (tmp_path / "task.yaml").write_text(json.dumps(task))
    Rollout(session, StageMonitor.load(model, tmp_path / "task.yaml"), frames=60)
    assert 54 <= NotingPolicy.tasks.index(PICK) <= 58  # The scene alone advances at frame 48.


def test_the_example_runs_at_30_hz_in_the_background(model, policy, tmp_path, monkeypatch, capsys):
    script = str(example.ROOT / "examples/python/lerobot_rollout.py")
    flags = [
        f"--student={model}",
        f"--policy.path={policy}",
        "--robot.type=replay",
        "--robot.real_time=true",
        f"--robot.calibration_dir={tmp_path}",
        "--duration=60",
        "--return_to_initial_position=false",
    ]
    monkeypatch.setattr(sys, "argv", [script, *flags])
    runpy.run_path(script, run_name="__main__")
    assert capsys.readouterr().out.splitlines()[-1] == "success"
    assert [task for task, _ in groupby(NotingPolicy.tasks)] == COURSE


def subtask_of(item):
    row = active_at(
        item["timestamp"].item(), persistent=item["language_persistent"], style="subtask"
    )
    return row and row["content"]


def test_lerobot_loads_an_annotated_copy_and_renders_its_subtasks(recorded, model, tmp_path):
    options = ["--episodes", "0", "--model", str(model), "--out", str(tmp_path / "copy")]
    assert main(["annotate", str(recorded), *options]) == 0
    items = list(LeRobotDataset("local/copy", tmp_path / "copy"))
    assert_true_course([subtask_of(item) for item in items[:-3]])
    assert [subtask_of(item) for item in items[-3:]] == [None] * 3
    assert items[0]["task"] == WHOLE_TASK
    image = items[80][f"observation.images.{CAMERAS[0]}"].permute(1, 2, 0).mul(255).round()
    assert (image.numpy() == observation_at(80)[CAMERAS[0]]).all()

    recipe = load_recipe(Path(lerobot.__file__).parent / "configs/recipes/subtask.yaml")
    picking, finished = (
        render_sample(
            recipe=recipe,
            persistent=item["language_persistent"],
            events=item["language_events"],
            t=item["timestamp"].item(),
            sample_idx=0,
            task=item["task"],
        )
        for item in (items[80], items[-4])
    )
    assert (PICK in str(picking), finished) == (True, None)


def test_lerobot_finds_no_subtask_on_an_unseen_frame_and_keeps_its_other_rows(recorded, tmp_path):
    write_copy(recorded, first := tmp_path / "first", {}, {})
    table = pq.read_table(first / TABLE).drop_columns("language_persistent")
    call = {"type": "function", "function": {"name": "say", "arguments": {"text": "on it"}}}
    plan = {"role": "assistant", "content": "A", "style": "plan", "timestamp": 0.0}
    rows = pa.array([[plan | {"camera": None, "tool_calls": [call]}]] * len(table))
    pq.write_table(table.append_column("language_persistent", rows), first / TABLE)
    write_copy(first, tmp_path / "second", {1: Subtasks("AAB", [True, False, True])}, {})
    items = list(LeRobotDataset("local/second", tmp_path / "second", episodes=[1]))
    assert [subtask_of(item) for item in items] == ["A", None, "B"]
    assert items[1]["language_persistent"] == [plan | {"camera": None, "tool_calls": [call]}]
