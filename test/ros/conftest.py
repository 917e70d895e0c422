import os
import uuid
from pathlib import Path

import pytest

from support.network import ros_problem


@pytest.fixture(scope="session")
def ros(bundle):
    if problem := ros_problem():
        pytest.skip(problem)
    import rclpy

    # Parallel workers would otherwise hear each other's /clock and /diagnostics.
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    os.environ["ROS_DOMAIN_ID"] = str(int(os.environ.get("ROS_DOMAIN_ID", "0")) + worker)
    for name in ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"):
        os.environ[name] = str(Path(__file__).with_name("udp_fastdds_loopback.xml"))
    rclpy.init(args=[])
    yield
    rclpy.shutdown()


@pytest.fixture
def peer(ros, tmp_path):
    from benchmarks.live.peer import Peer

    peer = Peer(f"/test_{uuid.uuid4().hex[:8]}", tmp_path)
    yield peer
    peer.close()
    # The node outlives its own bugs, so only its log shows them.
    assert not peer.processes or "a callback failed" not in peer.log, peer.log
