"""Audits BAGS into OUT on a two-node Ray cluster, and kills one node midway.

It runs in a network namespace of its own. It prints the number of processes that did audits.
"""

import sys
from contextlib import suppress
from pathlib import Path

import psutil
from ray.cluster_utils import Cluster

from support import fleet

MEMORY = {"object_store_memory": 100 << 20}


def auditing():
    found = set()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "".join(process.cmdline()).startswith("ray::audit_in_worker"):
                found.add(process.pid)
    return found


def main(bags, out):
    cluster = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False, **MEMORY})
    try:
        nodes = [cluster.add_node(num_cpus=1, **MEMORY) for _ in range(2)]
        audit = fleet.start_audit(bags, out, "--ray", cluster.address)
        workers = set()

        def watch(condition):
            fleet.wait_for(lambda: workers.update(auditing()) or condition(), every_s=0.2)

        watch(lambda: fleet.results(out) and len(auditing()) == 2)
        cluster.remove_node(nodes[0], allow_graceful=False)
        done_at_kill = len(fleet.results(out))
        watch(lambda: audit.poll() is not None)
        print(len(workers), done_at_kill)
        return audit.returncode
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
