"""One real node meets each fault in turn. The soak benchmark does the same for half an hour."""

from contextlib import closing

import pytest

pytest.importorskip("stageguard_ros.msg", reason="the messages are not built; use `make test`")

from benchmarks.live.faults import FAULTS
from benchmarks.live.peer import Peer
from benchmarks.live.stand import Stand


@pytest.fixture(scope="module")
def stand(ros, bundle, tmp_path_factory):
    with closing(Peer("/endurance", tmp_path_factory.mktemp("stand"))) as peer:
        yield Stand(peer, bundle, (320, 320), 15, watchdog_s=1.5, threads=1, explain=False)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_shows_in_diagnostics_and_causes_no_false_or_lost_event(stand, fault):
    stand.recover()
    FAULTS[fault](stand)
    stand.recover()
    assert stand.advances == stand.true_advances
    stand.complete()
    stand.check()


def test_a_node_that_cannot_start_says_why_in_diagnostics(peer, bundle, tmp_path):
    (tmp_path / "model").mkdir()
    manifest = (bundle.folder / "bundle.json").read_bytes()
    (tmp_path / "model" / "bundle.json").write_bytes(manifest[:100])
    node = peer.start_monitor(wait=False, autostart=False, model=tmp_path / "model")
    assert not peer.change_state("configure")
    peer.until(lambda: peer.diagnostics and "is damaged" in peer.diagnostics[-1].status[0].message)
    assert (peer.diagnostics[-1].status[0].level, node.poll()) == (b"\x02", None)
