"""Four tasks of a real mpirun share a scan, and give the answer of one."""

import json
import pathlib
import shlex
import subprocess
import sys

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / "cli"))

import harness  # noqa: E402
import test_resume  # noqa: E402
from checkpoint_files import INF, NAN, Tensor, distributed, torch_zip  # noqa: E402

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "4"]


class SharedScan(test_resume.DaemonTest):
    def setUp(self):
        super().setUp()
        self.write("run/exp/checkpoint-120.pt", torch_zip(
            [Tensor([NAN] * n + [INF] * (n % 3) + [float(n)] * 5000) for n in range(40)]))
        for name, content in distributed({("w",): [Tensor([NAN, 1.0])] * 5}).items():
            self.write(f"run/exp/step-160/{name}", content)
        self.write("run/exp/checkpoint-200.pt", b"PK\3\4")

    def shared(self, *arguments, status):
        done = subprocess.run([*MPIRUN, harness.NANWATCH, *arguments], cwd=self.dir, text=True,
                              capture_output=True, timeout=120)
        self.assertEqual(done.returncode, status, done.stderr)
        # Task 0 gives the same answer when it has to do the others' work, but says so.
        self.assertNotRegex(done.stderr, r"nanwatch: .*task")
        self.assertEqual(list(self.dir.rglob(".nanwatch*")), [])
        return done.stdout

    def test_scan_prints_the_one_answer_of_a_lone_scan(self):
        arguments = ("scan", "--device", "cpu", "run/exp")
        alone = self.answer(*arguments)
        self.assertEqual([checkpoint["status"] for checkpoint in alone["checkpoints"]],
                         ["clean", "nonfinite", "nonfinite", "nonfinite", "unreadable"])
        self.assertEqual(json.loads(self.shared(*arguments, "--json", status=1)), alone)

    def test_resume_from_prints_one_line(self):
        self.assertEqual(self.shared("resume-from", "run", status=0), "run/exp/checkpoint-40.pt\n")

    def test_the_daemon_scans_through_mpirun(self):
        self.start("--scan-launcher", shlex.join([*MPIRUN, "--tag-output"]))
        verdict = self.scanned()
        self.assertEqual((verdict["resume_from"], verdict["scan"]["problem"]),
                         ("run/exp/checkpoint-40.pt", None))
        self.assertFalse(self.said("task"))
