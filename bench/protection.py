#!/usr/bin/env python3
"""Runs real trainers with faults under SLURM, and checks what nanwatch does to each.

    python3 tests/e2e/slurm_cluster.py bench/protection.py build/nanwatch TORCH_PYTHON [WORD...]

It submits one two-rank job at a time, so use a throw-away cluster, as above. With WORDs, it runs
only the cases whose names hold one. Exits 1 when any case fails.
"""

import argparse
import dataclasses
import os
import pathlib
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

ROOT = pathlib.Path(__file__).resolve().parents[1]
FAULT_STEP = 95
STALL_SECONDS = 6
OVER = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT")
GOOD_CHECKPOINT = r"\S*(?:step[-=]|checkpoint-)80\b\S*"
TORCHRUN = "-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1"


@dataclasses.dataclass
class Outcome:
    state: str
    restarts: int
    output: str
    steps: list[tuple[int, float]]  # Each that rank 0 began, with its time.
    confirmed: float | None


@dataclasses.dataclass
class Case:
    name: str
    trainer: str  # The arguments of real_trainers.py.
    check: Callable[[Outcome], tuple[bool, str]]
    launcher: str | None = None  # Without one, the shipped requeue.sbatch starts it.


def stopped_in_time(most_steps: int) -> Callable[[Outcome], tuple[bool, str]]:
    def check(outcome: Outcome) -> tuple[bool, str]:
        if outcome.confirmed is None:
            return False, "never confirmed"
        step = max(step for step, at in outcome.steps if at <= outcome.confirmed)
        seconds = outcome.steps[-1][1] - outcome.confirmed
        offers = re.findall(r"  resume from +(\S+)", outcome.output)
        offer = offers[-1] if offers else "nothing"
        good = (step <= FAULT_STEP + most_steps and seconds <= 15 and outcome.state == "FAILED"
                and "stopping process" in outcome.output and os.path.exists(offer)
                and re.fullmatch(GOOD_CHECKPOINT, offer) is not None)
        return good, f"confirmed at step {step}, last step {seconds:.1f} s later, offers {offer}"
    return check


def came_back(outcome: Outcome) -> tuple[bool, str]:
    steps = [step for step, _ in outcome.steps]
    again = [after for before, after in zip(steps, steps[1:]) if after < before]
    good = (outcome.state, outcome.restarts, again) == ("COMPLETED", 1, [81])
    return good, f"{outcome.state} after {outcome.restarts} restarts, went back to steps {again}"


def not_requeued(outcome: Outcome) -> tuple[bool, str]:
    said = re.findall(r"not requeued, because a restart would not cure.*", outcome.output)
    return (outcome.state, outcome.restarts, len(said)) == ("FAILED", 0, 1), " ".join(said)


def left_alone(outcome: Outcome) -> tuple[bool, str]:
    alarms = re.findall(r"nanwatch: (DIVERGED|STALLED|CRASHED|WARNING)", outcome.output)
    good = (outcome.state, outcome.restarts, alarms) == ("COMPLETED", 0, [])
    return good, f"{outcome.state} after {outcome.restarts} restarts, alarms {alarms}"


def cases() -> Iterator[Case]:
    launchers = {"srun": "srun {python}", "label": "srun --label {python}",
                 "torchrun": "{python} " + TORCHRUN}
    for name, launcher in launchers.items():
        for trainer in ("loop", "hf", "lightning", "lightning-tqdm"):
            yield Case(f"stop {trainer} {name}", f"{trainer} --fault nan", stopped_in_time(100),
                       launcher)
    yield Case("stop lightning-no-logger label", "lightning-no-logger --fault nan",
               stopped_in_time(100), launchers["label"])
    yield Case("stop hf label, logging every 500", "hf --fault nan --log-every 500",
               stopped_in_time(1405), launchers["label"])
    for trainer, fault in [("hf", "nan"), ("lightning", "nan"), ("loop", "nan"), ("loop", "hang"),
                           ("loop", "kill")]:
        yield Case(f"requeue {trainer} {fault}", f"{trainer} --fault {fault} --steps 320",
                   came_back)
    yield Case("exception loop", "loop --fault raise", not_requeued)
    for trainer in ("loop", "hf", "lightning"):
        yield Case(f"healthy {trainer}",
                   f"{trainer} --fp16 --slow {2 * STALL_SECONDS} --steps 200", left_alone)


def slurm(*words: str) -> str:
    return subprocess.run(words, capture_output=True, text=True).stdout


def submit(case: Case, python: str) -> str:
    # The trainers take long to import, which is silence before the first record.
    pathlib.Path("rules.toml").write_text(f"[stall]\nquiet_seconds = {STALL_SECONDS}\n"
                                          "busy_seconds = 150\n")
    pathlib.Path("nanwatch.toml").write_text('rules = "rules.toml"\n')
    trainer = [str(ROOT / "tests/e2e/real_trainers.py"), *case.trainer.split()]
    words = [str(ROOT / "deploy/slurm/requeue.sbatch"), python, *trainer]
    if case.launcher:
        launcher = case.launcher.format(python=shlex.quote(python))
        words = ["--wrap",
                 f"nanwatch run exp --on-diverge stop -- {launcher} {shlex.join(trainer)}"]
    return slurm("sbatch", "--parsable", "--ntasks-per-node=2", "--output=job.out", *words).strip()


def follow(job: str) -> Outcome:
    log, steps = pathlib.Path("job.out"), pathlib.Path("steps.txt")
    confirmed, fields = None, {"JobState": "", "Restarts": "0"}
    deadline, next_question = time.monotonic() + 600, 0.0
    while fields["JobState"] not in OVER and time.monotonic() < deadline:
        time.sleep(0.1)
        if confirmed is None and log.exists() and b"; confirmed" in log.read_bytes():
            confirmed = time.time()
        if time.monotonic() < next_question:
            continue
        fields.update(re.findall(r"(\w+)=(\S*)", slurm("scontrol", "show", "job", job)))
        next_question = time.monotonic() + 1
        if fields["JobState"] == "PENDING" and fields["Reason"] == "BeginTime":
            # SLURM takes a launch in the second of the requeue for the revoked one.
            time.sleep(1.1)
            slurm("scontrol", "update", f"JobId={job}", "StartTime=now")
    slurm("scancel", job)
    rows = [line.split() for line in steps.read_text().splitlines()] if steps.exists() else []
    return Outcome(fields["JobState"], int(fields["Restarts"]), log.read_text(errors="replace"),
                   [(int(step), float(at)) for step, at in rows], confirmed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("nanwatch", type=pathlib.Path)
    parser.add_argument("python", help="one that has torch, transformers and lightning")
    parser.add_argument("words", nargs="*")
    args = parser.parse_args()
    os.environ.update(PATH=f"{args.nanwatch.resolve().parent}:{os.environ['PATH']}",
                      OMP_NUM_THREADS="1", NANWATCH_CONFIG="nanwatch.toml")
    results = pathlib.Path(tempfile.mkdtemp(prefix="nanwatch-protection-"))
    print(f"Each job's folder is kept under {results}", flush=True)
    failed = False
    for case in cases():
        if args.words and not any(word in case.name for word in args.words):
            continue
        folder = results / re.sub(r"\W+", "-", case.name)
        folder.mkdir()
        os.chdir(folder)
        good, text = case.check(follow(submit(case, args.python)))
        print(f"{'ok' if good else 'FAILED':<7}{case.name}: {text}", flush=True)
        failed = failed or not good
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
