#!/usr/bin/env python3
"""Time `ls` on 1,000 runs of 1,000 lines, a tenth of which diverge.

    bench/sweep.py build/nanwatch

Each time is the median of five whole processes, on files in the page cache. Exits with 1 when an
answer is wrong or the target is missed.
"""

import argparse
import json
import pathlib
import statistics
import subprocess
import tempfile
import time

from watcher import report, require, settle

RUNS = LINES = 1000
# Where a run's log lies, and its lines.
SWEEPS = {
    "Hugging Face Trainer, a folder each": (
        "lr{run}/train.log",
        "{{'loss': {loss}, 'grad_norm': 1.25, 'learning_rate': 4.9e-05, 'epoch': {epoch}}}\n"),
    "A home-made loop, a job array": (
        "slurm-4711_{run}.out", "epoch 1 step {step} loss {loss} lr 0.001 time 0.41\n"),
}


def write_sweep(folder: pathlib.Path, name: str, line: str) -> None:
    for run in range(RUNS):
        path = folder / name.format(run=run)
        path.parent.mkdir(exist_ok=True)
        dies_at = LINES // 2 if run % 10 == 0 else LINES + 1
        path.write_text("".join(
            line.format(step=step, epoch=step / 1000,
                        loss=f"{1 + 900 / (step + run + 300):.4f}" if step < dies_at else "nan")
            for step in range(1, LINES + 1)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    program = parser.parse_args().program
    met = True
    for case, (name, line) in SWEEPS.items():
        with tempfile.TemporaryDirectory() as folder:
            write_sweep(pathlib.Path(folder), name, line)
            settle()
            runs = json.loads(subprocess.check_output([program, "ls", folder, "--json"]))["runs"]
            require([(run["status"], run["records"]) for run in runs],
                    [("diverged", LINES)] * (RUNS // 10) + [("healthy", LINES)] * (RUNS // 10 * 9))
            times = []
            for _ in range(5):
                began = time.perf_counter()
                subprocess.check_output([program, "ls", folder])
                times.append(time.perf_counter() - began)
        seconds = statistics.median(times)
        met &= report(case, f"{seconds:.2f} s", "2 s", seconds < 2)
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
