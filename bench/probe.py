"""What the probe costs a step of about 50 ms, beside the same job without it.

Usage: probe.py NANWATCH PYTHON [BATCH [cuda]]

PYTHON has PyTorch. BATCH sets the length of a step. A machine's speed drifts by more than the probe
costs, so the jobs take their steps in turn on one core, and each is compared with its neighbour.
"""

import contextlib
import json
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
from typing import NamedTuple

from watcher import report, require

JOB = pathlib.Path(__file__).resolve().with_name("probe_job.py")
ROUNDS, STEPS, WARM_UP = 9, 105, 5
MOST_SHARE = 0.02
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "CUBLAS_WORKSPACE_CONFIG": ":4096:8"}  # For equal losses.


class Step(NamedTuple):
    seconds: float
    cpu_seconds: float
    loss: float


def step_of(job: "subprocess.Popen[str]") -> Step:
    assert job.stdin and job.stdout
    print(file=job.stdin, flush=True)
    return Step(*json.loads(job.stdout.readline()))


def in_turns(nanwatch: str, python: str, level: str, batch: str = "6",
             device: str = "cpu") -> list[tuple[Step, Step]]:
    """Each step without the probe, and with it."""
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))] if device == "cpu" else []
    command = [*one_core, python, str(JOB), device, str(STEPS), batch]
    wrapper = [nanwatch, "run", "--listen", "127.0.0.1:0", "--probe", level, "--"]
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        plain, probed = (stack.enter_context(subprocess.Popen(
            argv, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            text=True, env={**os.environ, **ENVIRONMENT}))
            for argv in (command, wrapper + command))
        pairs = [(step_of(plain), step_of(probed)) for _ in range(STEPS)]
        require(f"probe, 1 rank, {STEPS} records" in probed.communicate()[1], True)
    require([step.loss for step, _ in pairs], [step.loss for _, step in pairs])
    return pairs[WARM_UP:]


def main() -> int:
    nanwatch, python, *rest = sys.argv[1:]
    met = True
    for level, count in (("steps", ROUNDS), ("modules", 1)):
        rounds = [in_turns(os.path.abspath(nanwatch), python, level, *rest) for _ in range(count)]
        walls = [statistics.median(probed.seconds / plain.seconds - 1 for plain, probed in own)
                 for own in rounds]
        cpus = [statistics.median(probed.cpu_seconds / plain.cpu_seconds - 1
                                  for plain, probed in own) for own in rounds]
        step = statistics.median(plain.seconds for own in rounds for plain, _ in own)
        wall = statistics.median(walls)
        met &= report(f"`{level}`, on a step of {step * 1000:.0f} ms",
                      f"{wall:.1%} longer (rounds from {min(walls):.1%} to {max(walls):.1%}), "
                      f"{statistics.median(cpus):.1%} more CPU time",
                      "2%" if level == "steps" else "", level != "steps" or wall < MOST_SHARE)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
