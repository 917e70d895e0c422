"""The Python files that the docs include."""

import runpy

from support.example import ROOT

EXAMPLES = ROOT / "examples" / "python"


def run_example(name):
    """Its global names."""
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))
