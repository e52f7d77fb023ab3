"""The shipped sbatch scripts, as they are, on a real SLURM."""

import json
import math
import os
import re
import subprocess
import sys
import time

from page_case import PageTest, browser
from slurm_cluster import Cluster
from stage import acting, fake_trainer, harness, receiver

OVER = ("COMPLETED", "FAILED", "CANCELLED")


class SlurmTest(PageTest):
    next_port = 20000  # Nothing else listens in the cluster's own network.

    @classmethod
    def setUpClass(cls):
        cls.cluster = Cluster()
        cls.addClassCleanup(cls.cluster.close)

    def setUp(self):
        super().setUp()
        SlurmTest.next_port += 1
        self.env = dict(self.cluster.env, NANWATCH_WEBHOOK=f"http://127.0.0.1:{self.next_port}")
        self.inside(sys.executable, "-B", receiver.__file__, self.next_port, "alerts.jsonl")
        self.until((self.dir / "alerts.jsonl").exists)

    def inside(self, *argv):
        return self.start(*self.cluster.inside(self.dir), *argv)

    def sbatch(self, *words):
        job = self.cluster.run("sbatch", "--parsable", "--ntasks=2", *words, folder=self.dir,
                               env=self.env)
        self.addCleanup(self.cluster.run, "scancel", job, check=False)
        return job

    def submit(self, script, *training, options=()):
        return self.sbatch(*options, harness.ROOT / "deploy/slurm" / script, *acting.TRAINER,
                           *training)

    def finish(self, job):
        """Waits for the job's end, skipping the two minutes that a requeued job is held back."""
        def over():
            fields = self.cluster.job(job)
            if fields["JobState"] == "PENDING" and fields["Reason"] == "BeginTime":
                # SLURM takes a launch in the second of the requeue for the revoked one.
                time.sleep(1.1)
                self.cluster.run("scontrol", "update", f"JobId={job}", "StartTime=now", check=False)
            return fields if fields["JobState"] in OVER else None
        fields = self.until(over, f"the end of job {job}", seconds=120)
        return fields["JobState"], int(fields["Restarts"])

    def output(self, job):
        return (self.dir / f"slurm-{job}.out").read_text()

    def alerts(self, update):
        bodies = map(json.loads, (self.dir / "alerts.jsonl").read_text().splitlines())
        return [body for body in bodies if body["update"] == update]

    def test_the_wrapper_stops_a_diverged_job_and_leaves_a_recovered_one_beside_it_alone(self):
        dead = self.submit("wrapper.sbatch", "--fault", "nan", "--exp-dir", "dead")
        well = self.submit("wrapper.sbatch", "--fault", "blip", "--exp-dir", "well",
                           "--batches", "400")
        self.assertEqual(self.finish(dead), ("FAILED", 0))
        self.assertRegex(self.output(dead), r"resume from +\S*dead/checkpoint-40\.safetensors")
        self.assertEqual(self.finish(well), ("COMPLETED", 0))
        self.assertRegex(self.output(well), r"RECOVERED.* 800 records")
        self.assertEqual([body["run"] for body in self.alerts("action")], [f"job-{dead}"])

    def test_the_two_commands_that_open_the_readme(self):
        readme = (harness.ROOT / "README.md").read_text()
        why, run = readme.split("```sh\n")[1].splitlines()[:2]
        # Nothing on this node need be called python.
        self.script("python", f'{" ".join(acting.TRAINER)} --fault nan 2>/dev/null | '
                    'sed -u "/batch 200,/q"\n')
        self.script("job.sh", f'PATH="$PWD:$PATH"\n{run}\n')
        job = self.sbatch("job.sh")
        self.assertEqual(self.finish(job), ("FAILED", 0))
        answer = subprocess.run(["sh", "-c", why.replace("4711", job)], cwd=self.dir, env=self.env,
                                capture_output=True, text=True).stdout
        for text in (self.output(job), answer):
            self.assertRegex(text, r"first NaN +epoch 1, batch 50 ")
            self.assertRegex(text, r"resume from +\S*exp/checkpoint-40\.safetensors")

    def test_the_sidecar_alerts_and_then_cancels_a_diverged_job(self):
        job = self.submit("sidecar.sbatch", "--fault", "nan")
        self.assertEqual(self.finish(job), ("CANCELLED", 0))
        [action] = self.alerts("action")
        self.assertEqual((action["slurm_job"], action["onset"]["step"]), (job, 50))
        self.assertRegex(action["resume_from"], r"checkpoint-40\.safetensors$")

    def test_the_sidecar_reads_a_recovered_job_to_its_end(self):
        job = self.submit("sidecar.sbatch", "--fault", "blip", "--batches", "200")
        self.assertEqual(self.finish(job), ("COMPLETED", 0))
        self.assertRegex((self.dir / f"nanwatch-{job}.out").read_text(), r"RECOVERED.* 400 records")

    def test_a_diverged_job_is_requeued_to_a_healthy_finish_though_its_output_is_truncated(self):
        job = self.submit("requeue.sbatch", "--fault", "nan-unless-resumed",
                          options=["--open-mode=truncate"])
        self.assertEqual(self.finish(job), ("COMPLETED", 1), self.output(job))
        self.assertNotIn("batch 39,", self.output(job))
        self.assertIn("batch 40,", self.output(job))
        self.assertRegex(self.output(job), r"HEALTHY.*attempt 2 of 2")
        self.assertRegex(self.output(job), r"attempt 1 +diverged at epoch 1, batch 50")
        [opened], [action], [closed] = map(self.alerts, ["opened", "action", "superseded"])
        self.assertIn("exp/checkpoint-40.safetensors (requeue 1 of at most 3)", action["message"])
        self.assertEqual(closed["incident_id"], opened["incident_id"])

        self.open_report("exp", f".nanwatch/job-{job}/output")
        self.assertEqual(browser.all("#attempts .badge"), ["HEALTHY", "DIVERGED"])
        self.see("#verdict", "resumed, with a first record at epoch 1, batch 40; the save just "
                             "before that is exp/checkpoint-40.safetensors")
        browser.click("#attempts tr:last-child button")
        self.see("#ranks", "Simultaneous")
        self.see_all("#events .usable", ["epoch 1, batch 40: saved exp/checkpoint-40.safetensors"],
                     "title")
        self.assertIn("epoch 1, batch 60: saved exp/checkpoint-60.safetensors",
                      self.marks("#events .late"))

    def test_the_page_of_a_real_crash_names_the_rank_the_step_and_the_checkpoint(self):
        self.env["OMP_NUM_THREADS"] = "1"
        job = self.sbatch(harness.ROOT / "deploy/slurm/wrapper.sbatch",
                          os.environ["NANWATCH_TORCH_PYTHON"], "-B",
                          harness.ROOT / "tests/e2e/real_trainers.py", "loop",
                          "--fault", "raise", "--pace", "0")
        self.assertEqual(self.finish(job), ("FAILED", 0), self.output(job))
        self.open_report("exp", f".nanwatch/job-{job}/output")
        self.see("#verdict .badge", "CRASHED")
        self.assertIn("KeyError: 'label'", browser.text("#evidence"))
        [mark] = self.marks("#events .failure")
        self.assertRegex(mark, "^after step 90: rank 1 ")
        self.assertEqual(browser.all(".map th:has(.tag)"), ["failedrank 1"])
        self.assertEqual(self.marks("#events .chosen"), ["step 80: saved exp/step-80.pt"])

    def test_requeueing_ends_when_the_job_dies_at_the_same_step_again(self):
        job = self.submit("requeue.sbatch", "--fault", "nan")
        self.assertEqual(self.finish(job), ("FAILED", 1), self.output(job))
        self.assertIn("not requeued, because attempt 1 died at the same batch", self.output(job))
        self.assertRegex(self.output(job), r"again +attempt 1 died at the same batch")

    def test_a_job_submitted_again_by_hand_resumes_but_never_starts_over_ruined_saves(self):
        first = self.submit("requeue.sbatch", "--batches", "40")
        self.assertEqual(self.finish(first), ("COMPLETED", 0), self.output(first))
        second = self.submit("requeue.sbatch", "--batches", "60")
        self.assertEqual(self.finish(second), ("COMPLETED", 0), self.output(second))
        self.assertEqual(re.search(r"batch (\d+),", self.output(second))[1], "40")
        for path in self.dir.glob("exp/checkpoint-*"):
            fake_trainer.save(path, math.nan)
        third = self.submit("requeue.sbatch")
        self.assertEqual(self.finish(third), ("FAILED", 0))
        self.assertIn("Not starting afresh", self.output(third))

    def test_a_real_lightning_job_that_prints_no_loss_comes_back_from_its_deleted_save(self):
        self.env["OMP_NUM_THREADS"] = "1"
        job = self.sbatch("--ntasks=1", harness.ROOT / "deploy/slurm/requeue.sbatch",
                          os.environ["NANWATCH_TORCH_PYTHON"], "-B",
                          harness.ROOT / "tests/e2e/real_trainers.py", "lightning",
                          "--fault", "nan", "--steps", "280", "--pace", "0.03")
        self.assertEqual(self.finish(job), ("COMPLETED", 1), self.output(job))
        self.assertRegex(self.output(job), r"Restoring states .*nanwatch-held/\w+/epoch=1-step=80")

    def test_scancel_is_a_clean_shutdown_with_an_answer(self):
        job = self.submit("requeue.sbatch", "--batches", "1000000", "--save-every", "0")
        self.until(lambda: (self.dir / f"slurm-{job}.out").exists()
                   and "batch 50," in self.output(job))
        self.cluster.run("scancel", job)
        self.assertEqual(self.finish(job), ("CANCELLED", 0))
        self.assertIn("nanwatch: CANCELLED  ", self.output(job))

    def test_watching_one_task_of_an_array_cancels_only_that_task(self):
        # Task 2 is the one that shares its plain job id with the whole array.
        self.script("array.sh", 'if [ "$SLURM_ARRAY_TASK_ID" = 1 ]; then exec sleep 600; fi\n'
                                'nanwatch watch --job "$SLURM_JOB_ID" --on-diverge stop >told &\n'
                                'srun --label "$@"\n')
        array = self.sbatch("--array=1-2", "--output=out %x %3a.log", "array.sh", *acting.TRAINER,
                            "--fault", "nan")
        self.assertEqual(self.finish(f"{array}_2"), ("CANCELLED", 0))
        self.assertEqual(self.cluster.job(f"{array}_1")["JobState"], "RUNNING")

    def test_watch_from_outside_follows_a_pending_job_and_ends_with_it(self):
        job = self.sbatch("--hold", "--output=%x-%j-%N.out", "--wrap",
                          "srun --label " + " ".join(acting.TRAINER))
        daemon = self.inside("nanwatch", "watch", "--job", job)
        self.until((self.dir / f"nanwatch-{job}.db").exists)
        self.cluster.run("scontrol", "release", job)
        self.assertEqual(daemon.wait(120), 0, daemon.said())
        self.assertRegex(daemon.printed(), r"HEALTHY.* 200 records")
