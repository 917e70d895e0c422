"""What the default `train`, and an audit with its student, cost now and in the first release.

The last line of output is JSON.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import release
from stageguard_ros.runtime.base_model import BaseModel
from stageguard_ros.training.settings import TrainSettings

Costs = dict[str, float]


def measure(source: Path, *arguments: object) -> Costs:
    """The whole command, from start-up to its last file, with any workers."""
    started_s = time.monotonic()
    process = subprocess.Popen(release.stageguard_in(source, *arguments), stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed in {source}")
    return {
        "cpu_s": round(usage.ru_utime + usage.ru_stime, 1),
        "wall_s": round(time.monotonic() - started_s, 1),
        "peak_mb": round(usage.ru_maxrss / 1024),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `train`.")
    parser.add_argument("demonstrations", type=Path)
    parser.add_argument("rollouts", type=Path)
    text = "A folder to keep both students in. One that is there is not trained again."
    parser.add_argument("--students", type=Path, help=text)
    args, options = parser.parse_known_args()
    BaseModel(TrainSettings.base_model).fetch("model.safetensors")  # Neither pays for the download.
    costs: dict[str, dict[str, Costs]] = {"train": {}, "audit": {}}
    with release.checked_out() as released, tempfile.TemporaryDirectory() as scratch:
        for title, source in (("now", release.ROOT), ("released", released)):
            if not (model := (args.students or Path(scratch)) / title).exists():
                given = args.demonstrations, *options, "--out", model
                costs["train"][title] = measure(source, "train", *given)
            given = args.rollouts, "--model", model, "--out", f"{scratch}/{title}-audit"
            costs["audit"][title] = measure(source, "audit", *given)
    ratios = {
        f"{step}_cpu_ratio": round(its["released"]["cpu_s"] / its["now"]["cpu_s"], 2)
        for step, its in costs.items()
        if len(its) == 2
    }
    print(json.dumps(costs | ratios))


if __name__ == "__main__":
    main()
