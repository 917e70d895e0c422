from itertools import groupby
from types import MappingProxyType

import numpy as np
import pytest
from openpi_client import msgpack_numpy
from openpi_client.action_chunk_broker import ActionChunkBroker
from openpi_client.base_policy import BasePolicy

from stageguard_ros.api import StageMonitor
from stageguard_ros.integrations.openpi import MonitoredPolicy
from support import example, replay
from support.replay import LIGHT, PICK, PLACE

HORIZON = 50


class Echo(BasePolicy):
    """Each action of a chunk names the prompt that it was planned for, and its place."""

    resets = 0

    def infer(self, obs):
        return {"actions": np.array([(obs["prompt"], n) for n in range(HORIZON)])}

    def reset(self):
        self.resets += 1


@pytest.fixture(scope="module")
def monitor():
    with StageMonitor.load() as loaded:
        yield loaded


def sensors(obs):
    return {"images": obs, "joints": obs, "time_s": obs["time_s"]}


def observation(step):
    """Read-only, so a wrapper that changed it would raise."""
    return MappingProxyType(step.images | step.joints | {"time_s": step.time_s, "prompt": "cook"})


def chunked(monitor):
    return MonitoredPolicy(ActionChunkBroker(Echo(), HORIZON), monitor, sensors=sensors)


def test_the_examples_prompt_changes_at_each_true_transition(monkeypatch):
    left = replay.run_example("openpi_policy", monkeypatch)
    firsts = [next(its) for _, its in groupby(left["client"].prompts, lambda call: call[1])]
    assert [prompt for _, prompt in firsts] == [LIGHT, PICK, PLACE, PICK, PLACE]
    times_s = [time_s for time_s, _ in firsts[1:]] + [left["obs"]["time_s"]]
    example.assert_true_transitions(
        [(t, true.kind.value, true.stage) for t, true in zip(times_s, example.TRUTH, strict=True)]
    )


def test_a_chunk_ends_when_the_prompt_changes_and_goes_on_while_blind(monitor, tmp_path):
    monitor.reset(replay.task_file(tmp_path, pick=PICK, place=PLACE))
    policy, steps = chunked(monitor), replay.steps_between(*replay.DROPPING_S, covered_s=(11.8, 14))
    results = [policy.infer(observation(step)) for step in steps]
    assert all(each["actions"][0] == each["stageguard"]["instruction"] for each in results)
    chunks = [list(its) for _, its in groupby(results, lambda each: each["actions"][0])]
    assert [chunk[0]["actions"][0] for chunk in chunks] == [PICK, PLACE, PICK]
    for chunk in chunks:
        assert [int(each["actions"][1]) for each in chunk] == list(range(len(chunk)))
    assert "unknown" in {each["stageguard"]["state"] for each in chunks[1]}
    sent = msgpack_numpy.unpackb(msgpack_numpy.packb(chunks[2][0]))
    assert sent["stageguard"]["transitions"][-1]["kind"] == "regress"


def test_a_finished_plan_keeps_its_last_prompt_until_a_reset(monitor, tmp_path):
    monitor.reset(replay.task_file(tmp_path, light=LIGHT))
    policy, steps = chunked(monitor), replay.steps_between(*replay.LIGHTING_S)
    *_, last = (policy.infer(observation(step)) for step in steps)
    assert last["stageguard"]["finished"]
    assert list(last["actions"]) == [LIGHT, str(len(steps) - 1)]
    policy.reset()
    first = policy.infer(observation(steps[-1]))
    assert (first["stageguard"]["stage"], first["actions"][1]) == ("light", "0")


def test_on_a_robot_it_needs_no_function_and_no_time(monitor):
    monitor.reset("libero_stove")
    policy = MonitoredPolicy(echo := Echo(), monitor)
    result = policy.infer(observation(replay.steps_between(0, 1)[0]))
    assert (result["stageguard"]["state"], result["actions"][0, 0]) == ("tracking", LIGHT)
    assert echo.resets == 0


def test_without_openpi_the_error_names_the_extra(monkeypatch):
    with pytest.raises(ImportError, match="`openpi` extra"):
        replay.import_without("openpi_client.base_policy", "openpi", monkeypatch)
