"""Time one decision, from 640x480 frames to the event, for the student and its rivals.

Each has a process of its own, and the same threads. The last line of output is JSON.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import release
from benchmarks.speed import worker
from benchmarks.speed.matrix_rate import eight_bit_rate
from stageguard_ros.evaluation.markdown import markdown
from stageguard_ros.runtime.backends.onnx_runtime import default_threads
from stageguard_ros.runtime.bundle import Bundle

Results = dict[str, dict[str, Any]]

_RESNETS = "resnet_fp32", "resnet_int8"
_IN_PYTORCH = {"eager": 1.0, "sarm_shaped": 1.0, "generate": 0.01}  # Shares of the decisions.
_TURN = 20  # Decisions in a row.
_TO_AND_FRO = [*range(1, worker.MOMENTS), *range(worker.MOMENTS - 2, -1, -1)]


class Contender:
    def __init__(self, name: str, source: Path, threads: int, folder: Path) -> None:
        self._process = subprocess.Popen(
            [sys.executable, worker.__file__, name, str(threads), folder],
            env={**os.environ, "PYTHONPATH": f"{source}:{os.environ.get('PYTHONPATH', '')}"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._name, self._order = name, itertools.cycle(_TO_AND_FRO)
        self._facts = self._answer()
        self._turns: list[dict[str, Any]] = []

    def close(self) -> None:
        self._process.communicate()

    def take_turn(self, count: int, is_kept: bool = True) -> None:
        turn = self._decide([*itertools.islice(self._order, count)])
        self._turns += [turn] * is_kept

    def still_ms(self) -> float:
        """The median while nothing moves, and both pictures repeat exactly."""
        return round(1000 * float(np.median(self._decide([0] * 2 * _TURN)["times_s"])), 2)

    def results(self) -> dict[str, Any]:
        times_s = [each for turn in self._turns for each in turn["times_s"]]
        steps_s = sum((Counter(turn["steps_s"]) for turn in self._turns), Counter[str]())
        p50_ms, p99_ms = (1000 * np.percentile(times_s, [50, 99])).round(2).tolist()
        return self._facts | {
            "p50_ms": p50_ms,
            "p99_ms": p99_ms,
            "cpu_ms": round(1000 * sum(turn["cpu_s"] for turn in self._turns) / len(times_s), 2),
            "decisions": len(times_s),
            "shares": {step: round(its / sum(times_s), 3) for step, its in steps_s.items()},
            "peak_mb": self._turns[-1]["peak_mb"],
        }

    def _decide(self, moments: Sequence[int]) -> dict[str, Any]:
        print(json.dumps(moments), file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> dict[str, Any]:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            sys.exit(f"the path '{self._name}' failed")
        return dict(json.loads(line))


def race(sources: dict[str, Path], threads: int, folder: Path, count: int) -> Results:
    """They take turns, so that a change in the machine's speed falls on all alike."""
    with ExitStack() as stack:
        contenders = {}
        for name, source in sources.items():
            if name in ("student", "released"):  # Whatever is cached is built now.
                Contender(name, source, threads, folder).close()
            contenders[name] = stack.enter_context(
                closing(Contender(name, source, threads, folder))
            )
            contenders[name].take_turn(count // _TURN, is_kept=False)
        for done, each in itertools.product(range(0, count, _TURN), contenders.values()):
            each.take_turn(min(_TURN, count - done))
        results = {name: each.results() for name, each in contenders.items()}
        for name in contenders.keys() - _IN_PYTORCH.keys():
            results[name]["still_p50_ms"] = contenders[name].still_ms()
        return results


def _export_resnets(folder: Path) -> None:
    from benchmarks.speed.resnet_export import export

    whole, quantised = (folder / f"{name}.onnx" for name in _RESNETS)
    export(
        whole, quantised, worker.moving_footage(bundle := Bundle.open()), len(bundle.task().leaves)
    )


def measure(threads: int, count: int, with_pytorch: bool) -> Results:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # So that torch leaves again.
            pool.submit(_export_resnets, folder).result()
        sources = dict.fromkeys(("student", *_RESNETS), release.ROOT)
        if release.is_available():
            sources["released"] = stack.enter_context(release.checked_out())
        else:
            print(f"`released` is left out, as this clone lacks commit {release.RELEASE}")
        results = race(sources, threads, folder, count)
        resnets = [{**results.pop(name), "precision": name[-4:]} for name in _RESNETS]
        results["resnet"] = min(resnets, key=lambda its: its["p50_ms"])
        for name, share in _IN_PYTORCH.items() if with_pytorch else ():
            results |= race({name: release.ROOT}, threads, folder, max(3, round(share * count)))
    student = results["student"]
    student.update(threads=threads, eight_bit_gop_per_s=round(eight_bit_rate(threads) / 1e9))
    if eager := results.get("eager"):
        rate = 1000 * eager["gflop"] / student["p50_ms"]
        student["share_of_matrix_rate"] = round(rate / eager["matrix_gflop_per_s"], 2)
        student["share_of_eight_bit_matrix_rate"] = round(rate / student["eight_bit_gop_per_s"], 2)
    return results


def describe(results: Results) -> str:
    student = results["student"]
    columns = {"p50_ms": "Median, ms", "p99_ms": "p99, ms", "still_p50_ms": "Still scene, ms"}
    columns |= {"cpu_ms": "CPU time, ms", "peak_mb": "Peak MB", "start_up_s": "Start-up, s"}
    rows = [
        [name, *(its.get(key, "") for key in columns), f"{its['p50_ms'] / student['p50_ms']:.2f}"]
        for name, its in results.items()
    ]
    shares = {**student["shares"], "the rest": 1 - sum(student["shares"].values())}
    lines = [
        markdown(["Path", *columns.values(), "Times the student's"], rows),
        f"Back end: {student['backend']}, on {student['threads']} threads",
        f"The ResNet is quickest in {results['resnet']['precision']}",
        "The student's time: " + ", ".join(f"{k} {share:.0%}" for k, share in shares.items()),
        f"Over DDS: {student.get('over_dds', 'not measured')}",
    ]
    if "eager" in results:
        lines.append(
            f"Share of the machine's matrix rate: {student['share_of_matrix_rate']:.0%} of fp32's, "
            f"and {student['share_of_eight_bit_matrix_rate']:.0%} of the 8-bit one"
        )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--decisions", type=int, default=200)
    parser.add_argument("--dds-seconds", type=float, default=20.0, help="0 leaves DDS out.")
    parser.add_argument("--quick", action="store_true", help="Leave out the rivals in PyTorch.")
    args = parser.parse_args()
    results = measure(args.threads, args.decisions, not args.quick)
    if args.dds_seconds and find_spec("rclpy"):
        from benchmarks import live_node

        live = live_node.measure(Bundle.open(), args.dds_seconds, threads=args.threads)
        results["student"]["over_dds"] = live
    print(describe(results), json.dumps(results), sep="\n")


if __name__ == "__main__":
    main()
