"""Checkpoints joined with logs: `why`, `resume-from` and the daemon."""

import json
import re
import subprocess
import urllib.error
import urllib.request

from checkpoint_files import NAN, training_state
from harness import NANWATCH, ProgramTest


def line(batch, text):
    return f"2031-01-02 03:{batch // 60:02}:{batch % 60:02},000 INFO [train.py:1] {text}\n"


def record(batch, loss):
    losses = f"[loss={loss}, over 300.00 frames. ]"
    return line(batch, f"Epoch 1, batch {batch}, loss{losses}, tot_loss{losses}, batch size: 9")


def saving(step):
    return line(step, f"Saving checkpoint to exp/checkpoint-{step}.pt")


SOUND = line(0, "Training started") + record(0, 0.9) + saving(40) + record(50, 0.7) + saving(80)
DEAD = record(100, "nan") + saving(120) + "".join(record(b, "nan") for b in range(150, 500, 50))


class RunTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("run/train.log", SOUND + DEAD)
        for step, weight in [(40, 0.5), (80, NAN), (120, NAN)]:
            self.save(step, weight)

    def save(self, step, weight):
        self.write(f"run/exp/checkpoint-{step}.pt", training_state(step, weight, cur_epoch=1))


class OneShot(RunTest):
    def test_why_follows_save_lines_and_scans_only_what_it_needs(self):
        answer = self.answer("why", "run/train.log")
        self.assertEqual(answer["resume_from"], "run/exp/checkpoint-40.pt")
        self.assertEqual([(c["step"], c["usable"]) for c in answer["checkpoints"]],
                         [(40, True), (80, False)])
        self.assertEqual((answer["onset"]["step"], answer["onset"]["at_or_before"]["step"]),
                         (100, 80))
        text = self.nanwatch("why", "run", status=1).stdout
        self.assertRegex(text, r"narrowed +the saved state was already damaged by epoch 1, batch 80")
        self.assertRegex(text, r"resume from +run/exp/checkpoint-40.pt")

    def test_why_scans_neither_when_told_not_to_nor_a_healthy_run(self):
        self.write("run/sound.log", SOUND)
        for arguments in (["--no-scan", "run/train.log"], ["run/sound.log", "run/exp"]):
            answer = self.answer("why", *arguments)
            self.assertEqual((answer["scan"]["state"], answer["checkpoints"], answer["resume_from"]),
                             ("not_scanned", [], None))

    def test_logs_rule_out_a_finite_checkpoint(self):
        self.save(80, 0.6)
        for paths, step in [(["run/exp"], 80), (["run"], 40), (["run/train.log"], 40),
                            (["run/exp/checkpoint-80.pt", "run/exp/*-40.pt", "run/train.log"], 40)]:
            with self.subTest(paths):
                self.assertEqual(self.nanwatch("resume-from", *paths, status=0).stdout,
                                 f"run/exp/checkpoint-{step}.pt\n")

    def test_a_run_that_was_only_cut_short_resumes_from_its_newest(self):
        self.write("run/train.log", SOUND)
        self.save(80, 0.6)
        self.assertEqual(self.nanwatch("resume-from", "run", status=0).stdout,
                         "run/exp/checkpoint-80.pt\n")

    def test_with_only_doomed_checkpoints_nothing_is_offered(self):
        (self.dir / "run/exp/checkpoint-40.pt").unlink()
        self.save(80, 0.6)
        done = self.nanwatch("resume-from", "run", status=1)
        self.assertEqual(done.stdout, "")
        self.assertIn("by epoch 1, batch 50, the last sound record", done.stderr)
        self.assertIn("no checkpoint is known to be safe", self.nanwatch("why", "run").stdout)

    def test_a_named_log_that_cannot_be_understood_is_an_error(self):
        self.write("notes.log", "nothing about training\n")
        self.assertEqual(self.nanwatch("resume-from", "notes.log", "run/exp", status=2).stdout, "")


class Daemon(RunTest):
    def watch(self, *flags):
        """Lets the run die under a daemon, and returns the verdict once the scan is done."""
        self.write("run/train.log", SOUND)
        with (self.dir / "daemon.txt").open("w") as output:
            daemon = subprocess.Popen(
                [NANWATCH, "watch", "run", "--listen", "127.0.0.1:0", "--device", "cpu", *flags],
                cwd=self.dir, stdout=output, stderr=output)
        self.addCleanup(daemon.kill)
        address = self.until(lambda: re.search(r"http://127\.0\.0\.1:\d+",
                                               (self.dir / "daemon.txt").read_text()))[0]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def verdict_if(condition):
            try:
                with direct.open(f"{address}/api/v1/runs/run") as response:
                    verdict = json.load(response)
            except urllib.error.HTTPError:
                return None
            return verdict if condition(verdict) else None

        self.until(lambda: verdict_if(lambda v: v["status"] == "healthy"), "the first records")
        self.append("run/train.log", DEAD)
        verdict = self.until(lambda: verdict_if(lambda v: v["scan"]["state"] == "done"), "the scan")
        daemon.terminate()
        daemon.wait()
        return verdict

    def test_the_daemon_names_the_checkpoint_unasked_and_stores_it(self):
        self.assertEqual(self.watch()["resume_from"], "run/exp/checkpoint-40.pt")
        self.assertIn("run/exp/checkpoint-40.pt", (self.dir / "daemon.txt").read_text())
        (self.dir / "run").rename(self.dir / "gone")
        self.assertEqual(self.answer("why", "--db", "nanwatch.db")["resume_from"],
                         "run/exp/checkpoint-40.pt")

    def test_the_kept_copy_is_offered_and_the_launcher_is_used(self):
        self.write("launch", 'echo "queued for $1"; shift; "$@" | sed "s/^/0: /"')
        verdict = self.watch("--keep-dir", "kept here", "--scan-launcher", "sh launch 'a gpu'")
        self.assertIn("scan: queued for a gpu", (self.dir / "daemon.txt").read_text())
        self.assertEqual(verdict["scan"]["kept_from"], "run/exp/checkpoint-40.pt")
        self.assertRegex(verdict["resume_from"], r"^kept here/run-\w+/checkpoint-40.pt$")
        self.save(40, NAN)
        self.nanwatch("scan", verdict["resume_from"], status=0)

    def test_a_launcher_that_fails_is_reported(self):
        verdict = self.watch("--scan-launcher", "false")
        self.assertEqual(verdict["resume_from"], None)
        self.assertIn("exited with status 1", verdict["scan"]["problem"])

    def test_a_keep_dir_that_cannot_be_made_stops_the_start(self):
        done = self.nanwatch("watch", "run", "--listen", "127.0.0.1:0", "--keep-dir",
                             "run/train.log/kept", status=2)
        self.assertIn("--keep-dir", done.stderr)
