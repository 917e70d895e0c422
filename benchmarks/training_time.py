"""The CPU time and memory of the default `train`, beside those of the first release.

The arguments are those of `stageguard train`, without --out. It needs this repository's history.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from stageguard_ros.runtime.base_model import BaseModel
from stageguard_ros.training.settings import TrainSettings

RELEASE = "1256516"

_MAIN = "from stageguard_ros.cli.main import main; sys.exit(main())"
_ROOT = Path(__file__).parents[1]


def measure(source: Path, arguments: list[str], out: Path) -> dict[str, float]:
    """The whole command, from start-up to export."""
    start = f"import sys; sys.path[0] = {str(source)!r}; {_MAIN}"
    command = [sys.executable, "-c", start, "train", *arguments, "--out", str(out)]
    started_s = time.monotonic()
    process = subprocess.Popen(command, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"training failed in {source}")
    return {
        "cpu_s": round(usage.ru_utime + usage.ru_stime, 1),
        "wall_s": round(time.monotonic() - started_s, 1),
        "peak_mb": round(usage.ru_maxrss / 1024),
    }


def main() -> None:
    if not (arguments := sys.argv[1:]) or {"-h", "--help"} & {*arguments}:
        sys.exit(__doc__)
    BaseModel(TrainSettings.base_model).fetch("model.safetensors")  # Neither pays for the download.
    with tempfile.TemporaryDirectory(prefix="stageguard-") as name:
        folder = Path(name)
        archive = subprocess.check_output(["git", "archive", RELEASE, "stageguard_ros"], cwd=_ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        now, released = (
            measure(source, arguments, folder / title)
            for title, source in (("now", _ROOT), ("released", folder))
        )
    ratio = round(released["cpu_s"] / now["cpu_s"], 2)
    print(json.dumps({"now": now, "released": released, "cpu_ratio": ratio}))


if __name__ == "__main__":
    main()
