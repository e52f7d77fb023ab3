"""A real Hugging Face Trainer on the CPU, judged from its console output alone."""

import os
import pathlib
import subprocess
import sys

HERE = pathlib.Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "cli"))

import harness  # noqa: E402

PYTHON = os.environ.get("NANWATCH_TORCH_PYTHON")
BAD_STEP = 151  # Of 240, logged every second one.


class TrainerTest(harness.ProgramTest):
    def train(self, bad_step, output, *python_options):
        self.assertTrue(PYTHON, "NANWATCH_TORCH_PYTHON must name a Python that has transformers")
        env = {**os.environ, "HF_HUB_OFFLINE": "1"}
        env.pop("PYTHONUNBUFFERED", None)
        return subprocess.Popen([PYTHON, *python_options, HERE / "tiny_trainer.py", str(bad_step)],
                                stdout=output, stderr=subprocess.STDOUT, cwd=self.dir, env=env)

    def redirected(self, bad_step):
        with (self.dir / "job.log").open("wb") as log:
            self.assertEqual(self.train(bad_step, log).wait(), 0)
        return self.answer("why", "job.log")

    def test_through_a_pipe_the_step_comes_from_the_progress_bar(self):
        with self.train(BAD_STEP, subprocess.PIPE, "-u") as job:
            answer = self.answer("why", "-", stdin=job.stdout)
        self.assertEqual((answer["format"], answer["status"], answer["records"]),
                         ("hf-trainer", "diverged", 120))
        self.assertEqual((answer["last_finite"]["step"], answer["onset"]["step"]), (150, 152))

    def test_buffered_into_a_file_the_epoch_places_it_and_no_step_is_made_up(self):
        answer = self.redirected(BAD_STEP)
        self.assertEqual((answer["status"], answer["records"], answer["attempts"]),
                         ("diverged", 120, 1))
        self.assertAlmostEqual(answer["onset"]["epoch"], 152 / 240, places=2)
        self.assertIn(answer["onset"]["step"], (None, 152))

    def test_a_healthy_run_is_healthy(self):
        answer = self.redirected(0)
        self.assertEqual((answer["status"], answer["ending"]), ("healthy", "finished"))
