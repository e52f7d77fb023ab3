"""What the probe costs a step of about 50 ms, beside the same job without it.

Usage: probe.py NANWATCH PYTHON [BATCH]

PYTHON has PyTorch. BATCH sets the length of a step. On a busy machine, wall times vary by more than
the probe costs, so the target is judged by the CPU time that is spent inside the probe.
"""

import json
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile

from watcher import report, require

JOB = pathlib.Path(__file__).resolve().with_name("probe_job.py")
ROUNDS, STEPS = 3, 60
MOST_SHARE = 0.02


def measure(nanwatch: str, python: str, batch: str, level: str) -> dict[str, float]:
    wrapper = [nanwatch, "run", "--listen", "127.0.0.1:0", "--probe", level, "--"] if level else []
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([*wrapper, python, str(JOB), str(STEPS), batch], cwd=folder,
                              capture_output=True, text=True, check=True,
                              env={**os.environ, "OMP_NUM_THREADS": "1"})
    require(f"probe, 1 rank, {STEPS + 5} records" in done.stderr, bool(level))
    return dict(json.loads(done.stdout))


def main() -> int:
    nanwatch, python, *rest = sys.argv[1:]
    runs: dict[str, list[dict[str, float]]] = {"": [], "steps": [], "modules": []}
    for _ in range(ROUNDS):
        for level, results in runs.items():
            results.append(measure(os.path.abspath(nanwatch), python, (rest or ["5"])[0], level))
    require(len({result["result"] for results in runs.values() for result in results}), 1)
    met = True
    for level, results in runs.items():
        wall, cpu, own = (statistics.median(result[name] for result in results) * 1000
                          for name in ("wall", "cpu", "own"))
        share = own / (cpu - own)
        figure = f"{wall:.1f} ms wall, {cpu:.1f} ms CPU"
        if level:
            figure += f", of which {own:.2f} ms in the probe: {share:.1%}"
        met &= report(level or "no probe", figure, "2%" if level == "steps" else "",
                      level != "steps" or share < MOST_SHARE)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
