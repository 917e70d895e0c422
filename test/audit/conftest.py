import json
import os

import numpy as np
import pytest
from filelock import FileLock

from stageguard_ros.cli.main import main
from support import bags, example, rewrites
from support.encodings import still
from support.fleet import FORMULA, MARKUP

TASK = {
    "name": MARKUP,
    "stages": [
        {"name": "turn_on_stove", "instruction": "turn on the stove", "holds_until": FORMULA},
        {"name": MARKUP, "instruction": "pick up the moka pot"},
        {"name": FORMULA, "instruction": "put the moka pot on the stove"},
    ],
}


@pytest.fixture(scope="session")
def night(tmp_path_factory, bundle):
    """A folder of four bags, audited into `out` under awkward stage names."""
    base = tmp_path_factory.getbasetemp()
    root = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "night"
    with FileLock(f"{root}.lock"):  # Parallel workers share it.
        if not root.exists():
            _audit_night(root)
    return root / "out"


def _audit_night(root):
    (root / "bags").mkdir(parents=True)
    whole = bags.example_messages()
    black = still(np.zeros((160, 160, 3), np.uint8), "JPEG")
    cover = rewrites.on([example.WRIST], lambda _, ns: bags.compressed("jpeg", black, ns))
    bags.write_mcap(root / "bags" / "good.mcap", whole)
    bags.write_mcap(root / "bags" / "=gave <b>up.mcap", bags.example_messages(until_s=14.6))
    bags.write_mcap(root / "bags" / "covered.mcap", whole[:240] + cover(whole[240:340]))
    (root / "bags" / "junk.mcap").write_text("not a bag")
    (root / "task.yaml").write_text(json.dumps(TASK))
    labels = example.LABELS.read_text().replace("stove_drop", "good")
    (root / "labels.csv").write_text(
        labels.replace("pick_pot", MARKUP).replace("place_pot", FORMULA)
    )
    options = {"--task": "task.yaml", "--labels": "labels.csv", "--out": "out"}
    arguments = [part for flag, name in options.items() for part in (flag, str(root / name))]
    assert main(["audit", str(root / "bags"), "--mcap", *arguments]) == 2
