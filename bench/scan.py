#!/usr/bin/env python3
"""Time `nanwatch scan` on a checkpoint in the page cache against `cat` and `torch.load`.

Run it with a Python that has PyTorch, which writes the checkpoint and checks the answer:

    python bench/scan.py build/nanwatch                 2 GB, on the CPU
    python bench/scan.py build/nanwatch --cuda          also on the GPU
    python bench/scan.py build/nanwatch --gigabytes 9   zip64, with a tensor over 4 GB

Each figure is the median of whole processes, run in turns. Exits with 1 when an answer is wrong
or the CPU scan misses a target.
"""

import argparse
import json
import math
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

# Layers with their Adam moments, and an embedding that takes whatever is asked for beyond 4 GB.
WRITE = """
import sys, torch
torch.manual_seed(0)
values = int(float(sys.argv[2]) * 1e9) // 4
layers = max(1, min(values, 10**9) * 19 // 20 // (3 * 1024 * 1024))
model = {f"layer{i}.weight": torch.randn(1024, 1024) for i in range(layers)}
model["embedding.weight"] = torch.randn(max(1, values // 1024 - 3 * 1024 * layers), 1024)
state = {i: {"exp_avg": torch.randn(1024, 1024), "exp_avg_sq": torch.rand(1024, 1024)}
         for i in range(layers)}
model["embedding.weight"][-1, -3:] = torch.tensor([float("nan"), -float("inf"), 99.0])
state[layers - 1]["exp_avg_sq"][-1] = float("nan")
torch.save({"model": model, "optimizer": {"state": state}}, sys.argv[1])
"""

WALK = """
import json, sys, torch
def tensors(node, name=""):
    if torch.is_tensor(node):
        yield name[1:], node
    else:
        for key, value in node.items():
            yield from tensors(value, f"{name}/{key}")
saved = torch.load(sys.argv[1], map_location="cpu")
"""

# What an engineer would write without nanwatch.
BASELINE = WALK + "print([name for name, t in tensors(saved) if not torch.isfinite(t).all()])"

TRUTH = WALK + """
print(json.dumps({name: [int(t.isnan().sum()), int(t.isinf().sum()),
                         float(t.nan_to_num_(0, 0, 0).abs_().max())]
                  for name, t in tensors(saved)}))
"""


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds and peak MiB. The memory is never below this script's own, about 15 MiB."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def agrees(command: list[str], truth: dict[str, list[float]]) -> bool:
    answer = json.loads(subprocess.run([*command, "--json"], stdout=subprocess.PIPE).stdout)
    found = answer["checkpoints"][0]["tensors"]
    return {name: [t["nan"], t["inf"], t["max_abs"]] for name, t in found.items()} == truth


def compare(binary: str, path: str, devices: list[str], rounds: int) -> bool:
    scans = {f"nanwatch, {d}": [binary, "scan", "--device", d, path] for d in devices}
    truth = json.loads(subprocess.check_output([sys.executable, "-c", TRUTH, path]))
    checks = {f"{name}: the counts of {len(truth)} tensors equal PyTorch's": agrees(scan, truth)
              for name, scan in scans.items()}

    commands = {"cat": ["cat", path], **scans,
                "torch.load, isfinite": [sys.executable, "-c", BASELINE, path]}
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            samples[name].append(measure(command))
    seconds = {name: statistics.median(s for s, _ in runs) for name, runs in samples.items()}
    memory = {name: max(m for _, m in runs) for name, runs in samples.items()}

    print(f"{os.path.getsize(path) / 1e9:.2f} GB, {len(os.sched_getaffinity(0))} cores")
    for name in commands:
        print(f"  {name:22}{seconds[name]:7.3f} s {math.ceil(memory[name]):7} MiB")
    ours = "nanwatch, cpu"
    of_cat = seconds[ours] / seconds["cat"]
    speedup = seconds["torch.load, isfinite"] / seconds[ours]
    checks[f"{of_cat:.2f} times the time of cat; target at most 1.2"] = of_cat <= 1.2
    checks[f"{speedup:.1f} times as fast as torch.load; target at least 15"] = speedup >= 15
    checks[f"{memory[ours]:.0f} MiB; target under 100"] = memory[ours] < 100
    for claim, holds in checks.items():
        print("ok    " if holds else "MISSED", claim)
    return all(checks.values())


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__,
                                  formatter_class=argparse.RawTextHelpFormatter)
    cli.add_argument("binary", type=pathlib.Path)
    cli.add_argument("--gigabytes", type=float, default=2)
    cli.add_argument("--rounds", type=int, default=5)
    cli.add_argument("--cuda", action="store_true")
    args = cli.parse_args()
    with tempfile.TemporaryDirectory(prefix="nanwatch-bench-") as folder:
        path = f"{folder}/checkpoint.pt"
        subprocess.run([sys.executable, "-c", WRITE, path, str(args.gigabytes)], check=True)
        os.sync()  # Writing back would compete with the first rounds.
        devices = ["cpu", "cuda"] if args.cuda else ["cpu"]
        met = compare(str(args.binary.resolve()), path, devices, args.rounds)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
