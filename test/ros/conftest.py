import os
import uuid

import pytest


@pytest.fixture(scope="session")
def ros(bundle):
    rclpy = pytest.importorskip("rclpy")
    pytest.importorskip("stageguard_ros.msg", reason="the messages are not built; use `make test`")
    if not os.environ.get("FASTRTPS_DEFAULT_PROFILES_FILE", "").endswith("fastdds_loopback.xml"):
        pytest.skip("DDS is not confined to this machine; use `make test`")
    # Parallel workers would otherwise hear each other's /clock and /diagnostics.
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    os.environ["ROS_DOMAIN_ID"] = str(int(os.environ.get("ROS_DOMAIN_ID", "0")) + worker)
    rclpy.init(args=[])
    yield
    rclpy.shutdown()


@pytest.fixture
def peer(ros, tmp_path):
    from benchmarks.live.peer import Peer

    peer = Peer(f"/test_{uuid.uuid4().hex[:8]}", tmp_path)
    yield peer
    peer.close()
