"""Failures as they happen: alerts, metrics, and what `run` knows of its job's end."""

import json
import re
import urllib.request

import fake_trainer
from acting import ANY_PORT, TRAINER, ActingTest
from deaths import OOM, slurm, steps, timeouts, torchrun_report, traceback
from harness import NANWATCH


class LiveFailureTest(ActingTest):
    def test_a_crash_is_one_alert_though_timeouts_follow_and_is_exported(self):
        receiver = self.receiver()
        daemon = self.watch("--webhook", receiver.url)
        self.append("train.log", traceback(OOM, 1) + torchrun_report(1, 1, "n7"))
        alert = self.until(receiver.accepted)[0]
        self.assertEqual(alert["message"], "exp: crashed after epoch 1, batch 19: "
                                           f"rank 1 on n7 ran out of GPU memory: {OOM}")
        self.assertEqual((alert["incident"]["kind"], alert["incident"]["severity"]),
                         ("failure", "critical"))
        self.append("train.log", timeouts(0))
        self.until(lambda: daemon.get("/api/v1/runs/exp")["ending"] == "stalled")
        address = re.search(r"http://127\.0\.0\.1:\d+", daemon.said())[0]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(address + "/metrics") as reply:
            metrics = reply.read().decode().splitlines()
        self.assertIn('nanwatch_crashed{run="exp"} 1', metrics)
        self.assertIn('nanwatch_failure_info{run="exp",kind="gpu_memory",cure="none",host="n7"} 1',
                      metrics)
        daemon.end()
        self.assertEqual([body["update"] for body in receiver.accepted()], ["opened"])

    def test_a_caught_error_and_a_cancellation_alert_nobody(self):
        receiver = self.receiver()
        daemon = self.watch("--webhook", receiver.url)
        self.append("train.log", traceback(OOM, top=False))
        failure = self.until(lambda: daemon.get("/api/v1/runs/exp")["failure"])
        self.assertFalse(failure["confirmed"])
        self.append("train.log", fake_trainer.batches(20, 30))
        self.assertIsNone(self.read_up_to(daemon, 60)["failure"])
        self.append("train.log", slurm())
        self.until(lambda: daemon.get("/api/v1/runs/exp")["ending"] == "cancelled")
        daemon.end()
        self.assertEqual(receiver.accepted(), [])

    def test_a_bare_traceback_alerts_once_the_next_record_is_overdue(self):
        receiver = self.receiver()
        self.write("rules.toml", "[failure]\nquiet_seconds = 0.2\n")
        self.watch("--webhook", receiver.url, "--rules", "rules.toml")
        self.append("train.log", traceback("KeyError: 7"))
        self.assertEqual(self.until(receiver.accepted)[0]["failure"]["error"], "KeyError: 7")

    def test_a_suspect_that_becomes_known_later_gets_its_own_alert(self):
        receiver = self.receiver()
        self.write("train.log", fake_trainer.start(4) + fake_trainer.batches(0, 10, ranks=4))
        self.watch("--webhook", receiver.url)
        self.append("train.log", timeouts(0))
        self.assertEqual(self.until(receiver.accepted)[0]["failure"]["ranks"], [])
        self.append("train.log", timeouts(1, 3))
        update = self.until(lambda: receiver.updates("suspect"))[0]
        self.assertEqual(update["failure"]["ranks"], [2])
        self.assertIn("waiting for rank 2", update["message"])


class ExitStatusTest(ActingTest):
    def run_job(self, script, *flags):
        return self.nanwatch("run", "--run", "job", *ANY_PORT, *flags, "--", "sh", "-c", script)

    def later(self):
        return json.loads(self.nanwatch("why", ".nanwatch/job", "--json").stdout)

    def test_how_a_silent_job_ended_is_known_then_and_later(self):
        for attempt, (end, status, word, kind) in enumerate([
                ("exit 3", 3, "CRASHED", "exception"), ("kill -9 $$", 137, "CRASHED", "signal"),
                ("kill $$", 143, "CANCELLED", "cancelled"), ("exit 0", 0, "HEALTHY", None)], 1):
            with self.subTest(end):
                output = steps(loss=2 + attempt / 8)
                self.write("steps", output)
                done = self.run_job(f"cat steps; {end}")
                self.assertEqual((done.returncode, done.stdout), (status, output))
                self.assertIn(f"nanwatch: {word}  ", done.stderr)
                answer = self.later()
                failure = answer["failure"] or {"kind": None, "exit_status": 0}
                self.assertEqual((answer["attempts"], failure["kind"], failure["exit_status"]),
                                 (attempt, kind, status))
        self.assertEqual(answer["ending"], "finished")

    def test_a_launch_that_dies_before_its_first_record_alerts(self):
        receiver = self.receiver()
        self.write("first", steps() + traceback(OOM))
        self.write("second", traceback("EOFError: Ran out of input"))
        self.run_job("cat second; exit 1", "--webhook", receiver.url)
        told = [(body["status"], body["failure"]["error"]) for body in receiver.accepted()]
        self.assertEqual(told, [("unknown", "EOFError: Ran out of input")])
        self.run_job("cat first; exit 1")
        self.assertEqual(self.later()["failure"]["kind"], "gpu_memory")
        self.run_job("cat second; exit 1")
        failure = self.later()["failure"]
        self.assertEqual((failure["kind"], failure["in_later_launch"]), ("exception", True))

    def test_the_launch_before_does_not_condemn_one_that_is_running(self):
        self.write("steps", steps())
        self.write("error", traceback(OOM, 1))
        self.run_job("cat error; exit 1")
        job = self.start(NANWATCH, "run", "--run", "job", *ANY_PORT, "--",
                         "sh", "-c", "cat steps; sleep 1000")
        answer = self.read_up_to(job, 5, run="job")
        self.assertEqual((answer["ending"], answer["failure"]), ("running", None))

    def test_its_own_stop_is_no_failure(self):
        job = self.start(NANWATCH, "run", "--run", "job", "--on-diverge", "stop", "--no-scan",
                         *ANY_PORT, "--", *TRAINER, "--fault", "nan", "--save-every", "0")
        job.wait(120)
        self.assertIn("ending        nanwatch stopped the job", job.said())
        answer = self.later()
        self.assertEqual((answer["status"], answer["ending"], answer["failure"]),
                         ("diverged", "cancelled", None))
