import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress

import psutil
import pytest

from support import bags, example, fleet
from support.network import isolated

COUNT = 6


@pytest.fixture(scope="module")
def folder(tmp_path_factory, bundle):
    return fleet.write_bags(tmp_path_factory.mktemp("fleet") / "bags", COUNT)


@pytest.fixture(scope="module")
def undisturbed(folder):
    out = folder.parent / "undisturbed"
    assert fleet.start_audit(folder, out, "--workers", "1").wait() == 0
    audit = fleet.summary(out)
    assert [len(episode["transitions"]) for episode in audit["episodes"]] == [1] * COUNT
    return audit


def workers(audit):
    processes = psutil.process_iter(["ppid", "cmdline"])
    return [
        process
        for process in processes
        if process.info["ppid"] == audit.pid and "spawn_main" in str(process.info["cmdline"])
    ]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_audit_resumes_without_redoing_or_losing(folder, undisturbed, tmp_path, how):
    audit = fleet.start_audit(folder, tmp_path, "--workers", "2")
    fleet.wait_for(lambda: fleet.results(tmp_path))
    children = workers(audit)
    audit.send_signal(how)
    assert audit.wait() == (130 if how == signal.SIGINT else -9)
    fleet.wait_for(lambda: not any(p.is_running() and p.status() != "zombie" for p in children))
    before = fleet.results(tmp_path)
    assert len(before) < COUNT
    assert fleet.start_audit(folder, tmp_path).wait() == 0
    assert before.items() < fleet.results(tmp_path).items()
    assert fleet.summary(tmp_path) == undisturbed


def test_a_killed_worker_costs_nothing(folder, undisturbed, tmp_path):
    audit = fleet.start_audit(folder, tmp_path, "--workers", "2")
    fleet.wait_for(lambda: fleet.results(tmp_path) and workers(audit))[0].kill()
    assert audit.wait() == 0
    assert fleet.summary(tmp_path) == undisturbed


def test_a_recording_that_kills_every_worker_is_reported(folder, tmp_path):
    audit = fleet.start_audit(folder, tmp_path, "--episodes", "1-2", "--workers", "1")

    def kill_workers():
        for worker in workers(audit):
            with suppress(psutil.Error):
                worker.kill()
        return audit.poll() is not None

    fleet.wait_for(kill_workers)
    assert audit.returncode == 2
    assert ["worker died" in e["error"] for e in fleet.summary(tmp_path)["errors"]] == [True, True]


def test_a_result_is_redone_when_its_input_changes_or_it_is_damaged(cli, tmp_path):
    def duration_s(*options):
        result = cli("audit", "run.mcap", "--out", "out", "--json", *options)
        return result.json["episodes"][0]["duration_s"]

    bags.write_mcap(tmp_path / "run.mcap", bags.example_messages(1))
    assert duration_s() == 1.0
    next(tmp_path.glob("out/results/*")).write_text("{")
    assert duration_s() == 1.0
    bags.write_mcap(tmp_path / "run.mcap", bags.example_messages(1.7))
    assert (duration_s(), duration_s("--rate-hz", 10)) == (1.6, 1.7)
    assert len(fleet.results(tmp_path / "out")) == 3


def test_a_back_end_that_cannot_start_stops_the_fleet(cli, folder):
    result = cli("audit", folder, "--backend", "cuda", "--workers", 2)
    if result.status == 0:
        pytest.skip("CUDA works here")
    assert (result.status, result.err.count("back end cuda")) == (2, 1)


def test_ray_gives_the_local_results_even_when_a_node_is_killed(folder, undisturbed, tmp_path):
    pytest.importorskip("ray")
    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # Ray's socket paths must be short.
        environment = os.environ | {
            "PYTHONPATH": f"{example.ROOT}:{example.ROOT / 'test'}",
            "RAY_TMPDIR": short,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Makes Ray keep to 127.0.0.1.
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_worker_niceness": "0",  # At Ray's own priority, any other test starves them.
        }
        command = [*isolated(), sys.executable, "-m", "support.ray_scenario", folder, tmp_path]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, timeout=400)
    assert done.returncode == 0
    assert fleet.summary(tmp_path) == undisturbed
    processes, done_at_kill = map(int, done.stdout.split()[-2:])
    assert processes == 2, "each worker must load the student once and keep it"
    assert done_at_kill < COUNT
