"""Reading and auditing recordings."""

import pytest

from stageguard_ros.api import StageGuardError, audit
from support import bags, example


@pytest.fixture
def night(tmp_path):
    """A run that stops after its first stage, and a file that is no recording."""
    (folder := tmp_path / "night").mkdir()
    bags.write_mcap(folder / "run_1.mcap", bags.example_messages(until_s=5.6))
    (folder / "run_2.mcap").write_bytes(b"not a bag")
    return folder


def test_the_command_the_audit_and_the_steps_agree(cli, load, night, tmp_path, caplog):
    found = audit(night)
    assert [path.name for path in tmp_path.iterdir()] == ["night"]
    assert "Left out episode run_2" in caplog.text
    printed = cli("audit", night, "--json", "--no-explain", "--workers", 1).json
    assert found.errors == {error["id"]: error["error"] for error in printed["errors"]}
    (run,), (episode,) = found.runs, printed["episodes"]
    assert (run.episode, run.outcome, run.stage) == ("run_1", "failed", "pick_pot")
    assert [(run.outcome, run.cause, run.start_s, run.end_s)] == [
        (r["outcome"], r["cause"], r["start"], r["end"]) for r in episode["runs"]
    ]
    assert [(t.time_s, t.kind, t.stage) for t in run.transitions] == example.events_of(episode)

    monitor = load()
    updates = [monitor.step(*step) for step in monitor.read(night, episode=1)]
    assert tuple(t for update in updates for t in update.transitions) == run.transitions != ()


def test_what_cannot_be_read_or_audited_is_refused_at_the_call(load, night):
    for call, message in [
        (lambda: load().read(night), "run_1, run_2; choose one with episode="),
        (lambda: load().read(night, "run_2"), "run_2"),
        (lambda: load().read(""), "no recording was named"),
        (lambda: audit(night, episodes=2), "episode run_2"),
        (lambda: audit(night / "absent"), "does not exist"),
        (lambda: audit(night, mode="commanded"), "leave out mode"),
    ]:
        with pytest.raises(StageGuardError, match=message):
            call()
