"""The probe in real PyTorch on the CPU. bench/probe_matrix.py has more trainers and launchers."""

import json
import os
import stat
import subprocess

from stage import LOOPBACK_ONLY, harness

PYTHON = os.environ.get("NANWATCH_TORCH_PYTHON")
HERE = harness.ROOT / "tests/e2e"
TRAINER = HERE / "probe_trainer.py"
ENV = {**os.environ, "OMP_NUM_THREADS": "1"}
# What a launcher does, without the seconds that torchrun takes to start.
TWO_RANKS = [*LOOPBACK_ONLY, "bash", "-c", 'export WORLD_SIZE=2; RANK=1 "$@" & other=$!; '
             'RANK=0 "$@" || kill $other; wait', "bash"]


class ProbeTest(harness.ProgramTest):
    def setUp(self):
        super().setUp()
        self.assertTrue(PYTHON, "NANWATCH_TORCH_PYTHON must name a Python that has PyTorch")

    def train(self, level, flags, launcher=()):
        done = self.nanwatch("run", "out", "--run", "job", "--listen", "127.0.0.1:0", "--probe",
                             level, "--", *launcher, PYTHON, TRAINER, *flags.split(), env=ENV)
        self.assertNotIn("the probe is off", done.stderr)
        return self.answer("why", ".nanwatch/job", "out")

    def check_origin(self, origin, **want):
        want.update(json.loads((self.dir / "truth.json").read_text()))
        self.assertEqual({field: origin[field] for field in want}, want)

    def test_one_ranks_gradient_is_named_before_the_others_receive_it(self):
        answer = self.train("steps", "--fault backward --accumulate 2 --bad-sample 347", TWO_RANKS)
        self.check_origin(answer["origin"], phase="backward", module=None)
        self.assertEqual((answer["origin"]["step"], answer["onset"]["step"], answer["resume_from"]),
                         (22, 30, "out/step-20.pt"))
        self.assertEqual([each["path"] for each in answer["checkpoints"]
                          if not each["path"].startswith("out/")], [])
        for path in (answer["origin"]["batch_file"], answer["origin"]["file"]):
            self.assertEqual(stat.S_IMODE((self.dir / path).stat().st_mode), 0o600)

    def test_a_relaunch_looks_closer_and_says_whether_the_fault_came_back(self):
        self.check_origin(self.train("steps", "--fault forward")["origin"], module=None)
        answer = self.train("steps", "--fault forward --resume out/step-20.pt")
        self.check_origin(answer["origin"], update=7, phase="forward", module="blocks.1.root")
        self.assertTrue(answer["earlier_attempts"][0]["origin"]["came_back"])

    def test_a_trainer_that_prints_nothing_is_stopped(self):
        done = self.nanwatch("run", "--listen", "127.0.0.1:0", "--no-scan", "--on-diverge", "stop",
                             "--probe", "steps", "--", PYTHON, TRAINER, "--fault", "input",
                             "--style", "silent", "--steps", 100000, "--pace", 0.01, env=ENV)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("stopping process", done.stderr)
        self.assertRegex(done.stderr, r"origin +update 27, rank 0 on \S+, the input")

    def test_checkpoints_are_the_same_bytes_and_overflows_are_no_fault(self):
        flags = "--scaler plain --recompute plain --steps 30"
        subprocess.run([PYTHON, TRAINER, *flags.split()], cwd=self.dir, env=ENV, check=True,
                       capture_output=True)
        (self.dir / "out").rename(self.dir / "alone")
        answer = self.train("modules", flags)
        self.assertEqual((answer["status"], answer["origin"]), ("healthy", None))
        self.assertIn('"skipped"', next(self.dir.glob(".nanwatch/job/*/*/*.jsonl")).read_text())
        self.assertEqual((self.dir / "out/step-30.pt").read_bytes(),
                         (self.dir / "alone/step-30.pt").read_bytes())

    def test_a_hung_rank_is_found_in_its_data_set(self):
        answer = self.train("steps", "--fault hang --timeout 8", TWO_RANKS)
        self.assertEqual([(group["ranks"], group["waiting"]) for group in answer["stacks"]],
                         [([1], False), ([0], True)])
        self.assertRegex(answer["stacks"][0]["frames"][-1], r"probe_trainer.py:\d+ in __getitem__")
        self.assertEqual((answer["failure"]["kind"], answer["failure"]["ranks"]), ("hang", [1]))

    def test_the_cases_that_run_inside_pytorchs_python(self):
        done = subprocess.run([PYTHON, "-B", HERE / "probe_cases.py"], capture_output=True,
                              text=True, env={**ENV, "PYTHONPATH": str(harness.ROOT / "probe")})
        self.assertEqual(done.returncode, 0, done.stderr)
