"""Stopping and requeueing, with scripts in place of SLURM's commands. tests/e2e uses SLURM."""

import math
import os
import signal

import fake_trainer
from acting import ANY_PORT, TRAINER, ActingTest, watcher_of
from harness import NANWATCH

DYING = [*TRAINER, "--fault", "nan", "--save-every", "0"]


def frames(steps):
    """Lightning's bar, whose loss is NaN after step 80."""
    return "".join(f"\rEpoch 0:  5%|#    | {step}/9000 [00:10<03:00, 9.50it/s, v_num=0, "
                   f"train_loss={'nan' if step > 80 else 2 - step / 128}]" for step in steps)


class SignalTest(ActingTest):
    def setUp(self):
        super().setUp()
        self.job = self.start("sleep", "1000")

    def assert_left_alone(self, daemon):
        self.assertEqual(daemon.end(), 0)
        self.assertIsNone(self.job.poll())
        self.assertNotIn("stopping", daemon.said())

    def test_a_confirmed_divergence_is_told_and_then_stopped(self):
        alive = []
        receiver = self.receiver(on_post=lambda post: alive.append(self.job.poll() is None))
        daemon = self.watch("--pid", self.job.pid, "--on-diverge", "stop",
                            "--webhook", receiver.url)
        self.stay_diverged(self.job.poll)
        self.assertEqual(self.job.wait(60), -signal.SIGTERM)
        daemon.wait(60)
        self.assertEqual(receiver.updates("action")[0]["message"],
                         f"exp: stopping process {self.job.pid} with SIGTERM")
        self.assertTrue(all(alive))

    def test_blocked_streams_stop_neither_the_alert_nor_the_stop_nor_the_exit(self):
        receiver = self.receiver()
        job = self.start_blocked(NANWATCH, "run", "--on-diverge", "stop", "--no-scan", *ANY_PORT,
                                 "--webhook", receiver.url, "--", *DYING)
        self.assertEqual(job.wait(120), 128 + signal.SIGTERM)
        self.assertEqual(len(receiver.updates("opened")), 1)

    def test_nothing_is_stopped_unless_asked(self):
        daemon = self.watch("--pid", self.job.pid)
        self.diverge()
        self.assertTrue(self.read_up_to(daemon, 280)["confirmed"])
        self.assert_left_alone(daemon)

    def test_a_dry_run_only_says_what_it_would_do(self):
        daemon = self.watch("--pid", self.job.pid, "--on-diverge", "stop", "--dry-run")
        self.stay_diverged(lambda: f"dry run: would stop process {self.job.pid}" in daemon.said())
        self.assert_left_alone(daemon)

    def test_a_run_that_recovers_is_left_alone(self):
        daemon = self.watch("--pid", self.job.pid, "--on-diverge", "stop")
        self.diverge(count=1)
        self.assertEqual(self.read_up_to(daemon, 42)["status"], "diverged")
        self.append("train.log", fake_trainer.batches(21, 200))
        self.assertEqual(self.read_up_to(daemon, 400)["status"], "recovered")
        self.assert_left_alone(daemon)

    def test_a_relaunch_is_not_stopped_for_what_the_old_log_shows(self):
        self.write("train.log", fake_trainer.start() + fake_trainer.batches(0, 20))
        self.diverge()
        daemon = self.watch("--pid", self.job.pid, "--on-diverge", "stop", "--stop-wait", "0")
        self.append("train.log", fake_trainer.record(140, 0.5, rank=0))
        self.read_up_to(daemon, 281)
        self.assert_left_alone(daemon)

    def test_an_old_log_stays_old_whatever_its_last_line_lacks(self):
        dead = fake_trainer.batches(0, 20) + fake_trainer.batches(20, 140, bad=True)
        for name, text in [("newline", dead.rstrip("\n")), ("end", dead[:-90]),
                           ("bar", frames(range(200)))]:
            with self.subTest(name):
                self.write(f"{name}/train.log", text)
                done = self.nanwatch(
                    "run", f"{name}/train.log", "--on-diverge", "stop", "--no-scan", *ANY_PORT,
                    "--", "sh", "-c", f"sleep 1; echo loading >>{name}/train.log; sleep 0.5",
                    status=0)
                self.assertIn("this launch logged no training record", done.stderr)

    def test_a_bar_that_is_redrawn_on_one_line_is_live(self):
        self.write("train.log", frames(range(50)))
        daemon = self.watch("--pid", self.job.pid, "--on-diverge", "stop", "--no-scan")
        self.append("train.log", frames(range(50, 70)))
        self.read_up_to(daemon, 60)
        self.stay_diverged(self.job.poll,
                           lines=lambda first, end: frames(range(first + 50, end + 50)))
        self.assertEqual(self.job.wait(60), -signal.SIGTERM)

    def test_a_restarted_watcher_completes_the_stop(self):
        self.script("slow", "until [ -e go ]; do sleep 0.05; done\n")
        job = self.start(NANWATCH, "run", "--run", "exp", "--on-diverge", "stop", "--no-scan",
                         "--hook", "./slow", *ANY_PORT, "--", *DYING)
        self.until(lambda: "stopping process" in job.said())
        os.kill(watcher_of(job.pid), signal.SIGKILL)
        self.write("go", "")
        self.assertEqual(job.wait(60), 128 + signal.SIGTERM)

    def test_stopping_needs_a_job_that_it_can_act_on(self):
        for flags, cause in [(["--on-diverge", "stop"], "--job ID or --pid PID"),
                             (["--pid", self.job.pid, "--on-diverge", "requeue"], "a SLURM job"),
                             (["--pid", "0"], "no process 0"),
                             (["--pid", self.job.pid, "--dry-run"], "--on-diverge"),
                             (["--job=-uroot"], "not a SLURM job id")]:
            with self.subTest(flags):
                self.assertIn(cause, self.nanwatch("watch", "train.log", *flags, status=2).stderr)


class SlurmTest(ActingTest):
    def setUp(self):
        super().setUp()
        self.env["PATH"] = f"{self.dir}/bin:{self.env['PATH']}"
        self.script("bin/scancel", 'echo scancel "$@" >>calls\n')
        self.script("bin/scontrol", 'if [ "$1" = show ]; then cat listing; '
                                    'else echo scontrol "$@" >>calls; test ! -e refuse; fi\n')
        self.job_is("RUNNING")
        self.write("slurm-7.out", fake_trainer.start() + fake_trainer.batches(0, 20))
        fake_trainer.save(self.dir / "exp/checkpoint-10.safetensors", 0.5)

    def job_is(self, state, restarts=0, output="slurm-%j.out"):
        self.write("draft", f"JobId=7 JobName=x\n   JobState={state} Reason=None\n"
                            f"   Requeue=1 Restarts={restarts} BatchFlag=1\n"
                            f"   StdOut={self.dir}/{output}\n").rename(self.dir / "listing")

    def calls(self):
        path = self.dir / "calls"
        return path.read_text().splitlines() if path.exists() else []

    def watch_job(self, *flags):
        daemon = self.start(NANWATCH, "watch", "--job", "7", "exp", *ANY_PORT, *flags)
        self.read_up_to(daemon, 40, "job-7")
        return daemon

    def outcome_of_divergence(self):
        daemon = self.watch_job("--on-diverge", "requeue")
        self.stay_diverged(self.calls, "slurm-7.out")
        return daemon

    def test_watch_finds_the_output_and_ends_with_the_job(self):
        daemon = self.watch_job()
        self.append("slurm-7.out", fake_trainer.record(20, math.nan).rstrip())
        self.job_is("COMPLETED")
        self.assertEqual(daemon.wait(60), 1)
        self.assertIn("DIVERGED", daemon.printed())
        self.assertEqual(self.calls(), [])

    def test_the_output_is_followed_when_slurm_names_another_file(self):
        self.job_is("PENDING", output="out-.log")
        daemon = self.start(NANWATCH, "watch", "--job", "7", *ANY_PORT)
        self.read_up_to(daemon, 0, "job-7")
        self.job_is("RUNNING", output="slurm-7.out")
        self.read_up_to(daemon, 40, "job-7")
        self.write("out-node2.log", fake_trainer.start() + fake_trainer.batches(10, 20))
        self.diverge(log="out-node2.log")
        self.job_is("COMPLETED", restarts=1, output="out-node2.log")
        self.assertEqual(daemon.wait(60), 1)
        self.assertIn("attempt 2 of 2", daemon.printed())
        self.assertNotIn("never found", daemon.said())

    def test_a_job_whose_output_was_never_found_is_not_taken_for_healthy(self):
        self.job_is("COMPLETED", output="elsewhere.out")
        done = self.nanwatch("watch", "--job", "7", "slurm-7.out", *ANY_PORT, status=2)
        self.assertIn(f"never found at {self.dir}/elsewhere.out", done.stderr)

    def test_a_job_is_requeued_until_it_dies_at_the_same_step_again(self):
        daemon = self.outcome_of_divergence()
        self.job_is("RUNNING", restarts=1)
        self.append("slurm-7.out", fake_trainer.start() + fake_trainer.batches(10, 20))
        self.stay_diverged(lambda: len(self.calls()) > 1, "slurm-7.out")
        self.assertEqual(self.calls(), ["scontrol requeue Incomplete 7", "scancel 7"])
        self.assertIn("not requeued, because attempt 1 died at the same batch", daemon.said())

    def test_a_job_with_no_usable_checkpoint_is_cancelled_instead(self):
        fake_trainer.save(self.dir / "exp/checkpoint-10.safetensors", math.nan)
        self.assertIn("no usable checkpoint", self.outcome_of_divergence().said())
        self.assertEqual(self.calls(), ["scancel 7"])

    def test_requeues_are_capped(self):
        self.job_is("RUNNING", restarts=3)
        self.assertIn("--max-requeues is 3", self.outcome_of_divergence().said())
        self.assertEqual(self.calls(), ["scancel 7"])

    def test_a_job_that_slurm_will_not_requeue_is_cancelled(self):
        self.write("refuse", "")
        self.outcome_of_divergence()
        self.until(lambda: self.calls() == ["scontrol requeue Incomplete 7", "scancel 7"])

    def crash_under_run(self):
        self.env["SLURM_JOB_ID"] = "7"
        self.diverge(log="slurm-7.out")
        self.write("later", fake_trainer.batches(140, 141, bad=True))
        job = self.start(NANWATCH, "run", "exp", "--on-diverge", "requeue", *ANY_PORT, "--",
                         "sh", "-c", "cat slurm-7.out; until [ -e go ]; do sleep 0.02; done; "
                         "sleep 0.6; cat later; exit 5")
        self.read_up_to(job, 280, "job-7")
        self.write("go", "")
        self.assertEqual(job.wait(60), 5)

    def test_a_job_that_diverges_and_then_crashes_is_still_requeued(self):
        self.crash_under_run()
        self.assertEqual(self.calls(), ["scontrol requeue Incomplete 7"])

    def test_a_job_that_its_user_has_cancelled_is_not_brought_back(self):
        self.job_is("COMPLETING")
        self.crash_under_run()
        self.assertEqual(self.calls(), [])

    def test_run_stops_its_own_command_and_not_the_allocation(self):
        self.env["SLURM_JOB_ID"] = "7"
        self.nanwatch("run", "--on-diverge", "stop", *ANY_PORT, "--", "sh", "-c", '"$@"; true',
                      "sh", *TRAINER, "--fault", "nan", "--pace", "0.002",
                      status=128 + signal.SIGTERM)
        self.assertEqual(self.calls(), [])
