import math
from functools import partial

import gymnasium as gym
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env

from examples.python.replay_env import ReplayEnv
from stageguard_ros.api import StageGuardError
from stageguard_ros.integrations.gymnasium import MonitoredEnv
from support import example, replay


class EndsEarly(gym.Wrapper):
    """As LIBERO does, it terminates and pays at every step from its own success on."""

    STEP = 5

    def step(self, action):
        observation, _, _, truncated, _ = self.env.step(action)
        done = self.env.index >= self.STEP
        return observation, float(done), done, truncated, {"is_success": done, "own": 1}


@pytest.fixture
def lighting(tmp_path):
    """Wraps an environment, with a plan of one stage."""
    task = replay.task_file(tmp_path, light=replay.LIGHT)
    return partial(MonitoredEnv, control_hz=replay.RATE_HZ, task=task)


def stove():
    return ReplayEnv(replay.steps_between(*replay.LIGHTING_S))


def episode(env):
    env.reset()
    while True:
        _, reward, terminated, truncated, info = env.step(env.action_space.sample())
        yield info | {"reward": reward, "terminated": terminated}
        if terminated or truncated:
            return


def test_the_example_ends_at_the_true_success_on_the_environments_time(monkeypatch, capsys):
    left = replay.run_example("gymnasium_env", monkeypatch)
    *events, verdict = (line.split() for line in capsys.readouterr().out.splitlines())
    example.assert_true_transitions([(float(words[0]), *words[2:4]) for words in events])
    assert (verdict, left["terminated"], left["truncated"]) == (["success"], True, False)
    assert (left["info"]["env_terminated"], left["info"]["task_progress"]) == (False, 1)


def test_a_drop_out_of_sight_costs_what_the_pick_earned(tmp_path):
    task = replay.task_file(tmp_path, pick=replay.PICK, place=replay.PLACE)
    scene = ReplayEnv(replay.steps_between(*replay.DROPPING_S, covered_s=(11.8, 14)))
    with MonitoredEnv(scene, control_hz=replay.RATE_HZ, task=task, progress_reward=True) as env:
        steps = list(episode(env))
    unseen = [step for step in steps if step["monitor_state"] == "unknown"]
    assert {(step["reward"], step["stage"], step["is_success"]) for step in unseen} == {
        (0, "place", False)
    }
    assert all(step["monitor_reason"] for step in unseen)
    assert steps[-1]["instruction"] == replay.PICK
    assert min(step["reward"] for step in steps) < -0.3
    assert sum(step["reward"] for step in steps) == pytest.approx(steps[-1]["task_progress"])


@pytest.mark.parametrize(("grace_s", "lengths"), [(0, [5]), (0.2, [6]), (math.inf, [7, 8, 9])])
def test_an_environments_own_success_counts_only_once_confirmed(lighting, grace_s, lengths):
    with lighting(EndsEarly(stove()), grace_s=grace_s) as env:
        steps = list(episode(env))
    last = steps[-1]
    assert len(steps) in lengths
    assert last["is_success"] == (grace_s == math.inf)
    assert all(last[key] for key in ("terminated", "env_terminated", "env_is_success", "own"))
    assert (sum(step["reward"] for step in steps), last["env_reward"]) == (1, 1)


def test_members_of_a_vector_environment_finish_and_begin_again_apart(lighting):
    late = ReplayEnv(replay.steps_between(replay.LIGHTING_S[0] - 0.4, replay.LIGHTING_S[1]))
    envs = gym.vector.SyncVectorEnv([lambda: lighting(stove()), lambda: lighting(late)])
    _, info = envs.reset()
    assert list(info["instruction"]) == [replay.LIGHT] * 2
    ends = []
    for step in range(1, 20):
        *_, terminated, _, info = envs.step(envs.action_space.sample())
        assert list(info["is_success"]) == list(terminated)
        ends += [(step, i, info["transitions"][i][0].time_s) for i in terminated.nonzero()[0]]
    envs.close()
    first, other, again = ends[:3]
    assert other[0] > first[0]
    assert (first[1:], other[1:]) == ((0, first[0] / 5), (1, other[0] / 5))
    assert again == (2 * first[0] + 1, *first[1:])  # One step goes to the reset.


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.filterwarnings("error:.*WARN(?!.*unwrapped)")
def test_gymnasiums_checker_passes_it_and_its_spec_makes_another(lighting):
    with lighting(gym.make(EnvSpec("Stove-v0", stove)), progress_reward=True) as env:
        check_env(env)
        assert env.spec.additional_wrappers[-1].kwargs["progress_reward"]
        assert env.reset()[1]["stage"] == "light"  # The checker closed only the other.


def test_another_layout_of_observations_needs_a_function(lighting):
    def nested():
        return gym.wrappers.TransformObservation(stove(), lambda seen: {"robot": seen}, None)

    with lighting(nested()) as env, pytest.raises(StageGuardError, match=r"lacks .*has robot"):
        env.reset()
    with lighting(
        nested(), sensors=lambda seen: {"images": seen["robot"], "joints": seen["robot"]}
    ) as env:
        *_, last = episode(env)
    assert last["is_success"]
    assert "env_is_success" not in last


def test_a_signal_in_the_observation_holds_success_back(lighting, tmp_path):
    scene, warm_at = stove(), 10
    task = replay.task_file(tmp_path, {"heat": {"above": 0.5}}, light=replay.LIGHT)
    sensing = gym.wrappers.TransformObservation(
        scene, lambda seen: seen | {"heat": float(scene.index >= warm_at)}, None
    )
    with lighting(sensing, task=task) as env:
        *_, last = episode(env)
    assert last["is_success"]
    assert scene.index >= warm_at


@pytest.mark.parametrize(
    ("name", "value"), [("control_hz", 0), ("control_hz", math.nan), ("grace_s", -1), ("grase", 1)]
)
def test_a_bad_argument_is_named(lighting, name, value):
    with pytest.raises(StageGuardError, match=name):
        lighting(stove(), **{name: value})


def test_without_gymnasium_the_error_names_the_extra(monkeypatch):
    with pytest.raises(ImportError, match="`gymnasium` extra"):
        replay.import_without("gymnasium", "gymnasium", monkeypatch)
