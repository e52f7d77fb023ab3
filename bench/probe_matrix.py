"""Runs real trainers with a known fault under `run --probe`, and checks each answer.

Usage: probe_matrix.py NANWATCH PYTHON [--cuda] [CASE...]

PYTHON has what .ci/torch.yml lists. The cases `srun` and `mpirun` need root and those programs.
"""

import json
import os
import pathlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import NamedTuple

E2E = pathlib.Path(__file__).resolve().parents[1] / "tests" / "e2e"
LOOPBACK_ONLY = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


class Case(NamedTuple):
    level: str
    flags: str
    launcher: str = ""
    module: str | None = None
    before: str = ""  # The flags of a launch without the probe, which leaves checkpoints.


ROOT = "blocks.1.root"
CASES = {
    "ddp": Case("steps", "--fault backward", "torchrun"),
    "ddp-optimizer": Case("steps", "--fault optimizer", "torchrun"),
    "fsdp": Case("steps", "--fault backward --parallel fsdp", "torchrun"),
    "fsdp-modules": Case("modules", "--fault backward --parallel fsdp", "torchrun", ROOT),
    "accumulation": Case("steps", "--fault input --accumulate 3 --bad-sample 347", "torchrun"),
    "workers": Case("modules", "--fault input --workers 2"),
    "recompute": Case("modules", "--fault backward --recompute plain", module=ROOT),
    "reentrant": Case("modules", "--fault backward --recompute reentrant", module=ROOT),
    "reentrant-forward": Case("modules", "--fault forward --recompute reentrant", module=ROOT),
    "scaler": Case("steps", "--fault optimizer --scaler plain"),
    "scaler-absorbs": Case("modules", "--fault input --scaler plain", "torchrun"),
    "fused-absorbs": Case("steps", "--fault backward --scaler fused"),
    "printed-before": Case("steps", "--fault forward --style before"),
    "epochs": Case("steps", "--fault forward --style epochs --accumulate 2 --samples 112"),
    "compile": Case("modules", "--fault forward --compile model", "torchrun"),
    "compile-step": Case("modules", "--fault forward --compile step"),
    "inductor": Case("steps", "--fault backward --compile model --backend inductor"),
    "trainer": Case("steps", "--framework trainer --fault input --accumulate 2 --bad-sample 211"),
    "trainer-ddp": Case("modules", "--framework trainer --fault forward", "torchrun", ROOT),
    "trainer-resumed": Case("steps", "--framework trainer --fault input --resume out/checkpoint-20",
                            before="--framework trainer --steps 20"),
    "lightning": Case("modules", "--framework lightning --fault forward --accumulate 2",
                      module="net." + ROOT),
    "lightning-silent": Case("steps", "--framework lightning --fault input --style silent"),
    "mpirun": Case("steps", "--fault input", "mpirun"),
    "srun": Case("steps", "--fault input", "srun"),
}


def problems(nanwatch: str, python: str, case: Case, folder: pathlib.Path) -> Iterator[str]:
    def run(*command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600,
                              env={**os.environ, "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1",
                                   "OMPI_MCA_oob_tcp_if_include": "lo"})

    launcher = {"": [python],
                "torchrun": [python, "-m", "torch.distributed.run", "--nproc-per-node=2",
                             "--master-addr=127.0.0.1"],
                "mpirun": ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "2", python],
                "srun": ["srun", "--label", "-n2", python]}[case.launcher]
    place = ([sys.executable, str(E2E / "slurm_cluster.py")] if case.launcher == "srun"
             else LOOPBACK_ONLY if case.launcher else [])
    trainer = [*launcher, str(E2E / "probe_trainer.py")]
    graphs = None
    if case.before:
        run(*place, *trainer, *case.before.split())
    if "--compile" in case.flags:
        run(*place, *trainer, *case.flags.split())
        graphs = (folder / "graphs.txt").read_text()
    job = run(*place, nanwatch, "run", "--run", "job", "--listen", "127.0.0.1:0", "--probe",
              case.level, "--", *trainer, *case.flags.split())
    logs = ["train.log"] if "epochs" in case.flags else []
    why = run(nanwatch, "why", ".nanwatch/job", *logs, "--json", "--no-scan")
    if "the probe is off" in job.stderr or not why.stdout or not (folder / "truth.json").exists():
        yield job.stderr[-2000:] + why.stderr
        return
    answer = json.loads(why.stdout)
    if graphs is not None and graphs != (folder / "graphs.txt").read_text():
        yield f"{(folder / 'graphs.txt').read_text()} graphs were compiled, not {graphs}"
    if "--scaler" in case.flags and "optimizer" not in case.flags:
        if answer["origin"] or answer["status"] == "diverged":
            yield f"a skipped update is {answer['status']}, from {answer['origin']}"
        return
    words = case.flags.split()
    want = {**json.loads((folder / "truth.json").read_text()),
            "phase": words[words.index("--fault") + 1], "module": case.module}
    for field, value in want.items():
        if (got := (answer["origin"] or {}).get(field, "nothing")) != value:
            yield f"{field}: want {value}, got {got}"


def main() -> int:
    nanwatch, python, *names = sys.argv[1:]
    device = " --device cuda" if "--cuda" in names else ""
    names = [name for name in names if name != "--cuda"]
    failed = 0
    for name in names or CASES:
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            case = CASES[name]._replace(flags=CASES[name].flags + device)
            found = list(problems(os.path.abspath(nanwatch), python, case, pathlib.Path(folder)))
        failed += bool(found)
        print(f"{'FAIL' if found else 'ok  '} {name} ({time.monotonic() - began:.0f} s)", *found,
              sep="\n  ", flush=True)
    print(f"{len(names or CASES) - failed} passed, {failed} failed")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
