"""Checkpoints joined with logs: `why`, `resume-from` and the daemon."""

import json
import os
import shutil
import subprocess

from checkpoint_files import NAN, Tensor, safetensors, training_state
from harness import NANWATCH, ProgramTest

WATCH = [NANWATCH, "watch", "run", "--listen", "off", "--device", "cpu"]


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
        self.assertRegex(text, r"narrowed +after 50, at or before 80: checkpoint-80.pt is already")
        self.assertRegex(text, r"resume from +run/exp/checkpoint-40.pt")

    def test_another_run_under_the_same_path_is_left_out(self):
        for step in (40, 45):
            self.write(f"run/other/checkpoint-{step}.pt", training_state(step, cur_epoch=1))
        self.assertEqual(self.nanwatch("resume-from", "run", status=0).stdout,
                         "run/exp/checkpoint-40.pt\n")

    def test_the_worst_tensors_include_each_damaged_part(self):
        model = {f"w{n}": Tensor([NAN] * n + [0.0]) for n in range(1, 8)}
        self.write("run/exp/checkpoint-80.pt", training_state(80, moment=NAN, model=model))
        damaged = self.answer("why", "run")["checkpoints"][1]
        self.assertEqual(damaged["damaged_tensors"], 8)
        self.assertEqual([tuple(tensor.values()) for tensor in damaged["worst_tensors"]],
                         [*((f"model/w{n}", n, 0, n + 1) for n in (7, 6, 5, 4)),
                          ("optimizer/state/0/exp_avg", 1, 0, 2)])

    def test_a_configuration_file_can_name_the_paths(self):
        self.write("a.toml", '[[runs]]\nname = "mine"\npaths = ["run"]\n')
        flags = ("--config", "a.toml", "--run", "mine")
        self.assertTrue(self.answer("why", *flags)["resume_from"].endswith("checkpoint-40.pt"))
        self.assertTrue(self.nanwatch("resume-from", *flags).stdout.endswith("checkpoint-40.pt\n"))

    def test_why_scans_neither_when_told_not_to_nor_a_healthy_run(self):
        self.write("run/sound.log", SOUND)
        for arguments in (["--no-scan", "run/train.log"], ["run/sound.log", "run/exp"]):
            answer = self.answer("why", *arguments)
            self.assertEqual(answer["scan"]["state"], "not_scanned")
            self.assertEqual((answer["checkpoints"], answer["resume_from"]), ([], None))

    def test_a_log_without_its_checkpoints_still_names_the_one_to_fetch(self):
        shutil.rmtree(self.dir / "run/exp")
        self.assertIsNone(self.answer("why", "run")["resume_from"])
        self.assertRegex(self.nanwatch("why", "run").stdout, r"by the log +exp/checkpoint-40.pt ")

    def test_an_exact_onset_is_not_narrowed(self):
        self.write("run/train.log", SOUND + record(99, 0.7) + saving(100) + DEAD)
        self.save(100, NAN)
        text = self.nanwatch("why", "run", status=1).stdout
        self.assertRegex(text, r"not from +checkpoint-100.pt")
        self.assertNotIn("narrowed", text)

    def test_why_stores_what_it_scanned(self):
        first = self.answer("why", "run", "--db", "a.db")
        shutil.rmtree(self.dir / "run")
        stored = self.answer("why", "--db", "a.db")
        self.assertEqual(stored["resume_from"], "run/exp/checkpoint-40.pt")
        for field in ("checkpoints", "scan"):
            self.assertEqual(stored[field], first[field])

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


class Restarts(ProgramTest):
    """No line announces these checkpoints, and all of them are finite."""

    def attempt(self, *stretches):
        lines = [f"iter {step}: loss {float(loss) + step % 7 / 100:.4f}, time 9.00ms, mfu 1.00%\n"
                 for first, last, loss in stretches for step in range(first, last + 1, 10)]
        return "tokens per iteration will be: 1,024\n" + "".join(lines)

    def offered(self, log, steps):
        self.write("exp/train.log", log)
        for step in steps:
            self.write(f"exp/step-{step}.pt", training_state(step))
        return self.nanwatch("resume-from", "exp", status=0).stdout.strip()

    def test_late_saves_stay_excluded_until_they_are_saved_again(self):
        first = self.attempt((10, 50, 3), (60, 100, "nan"))
        for stretches, step in [([], 40), ([(50, 50, 3)], 40), ([(50, 90, 3)], 80),
                                ([(110, 130, 3)], 40)]:
            with self.subTest(stretches):
                self.assertEqual(self.offered(first + self.attempt(*stretches), (40, 80, 100)),
                                 f"exp/step-{step}.pt")

    def test_records_vouch_for_nothing_while_an_inherited_explosion_lasts(self):
        first = self.attempt((10, 200, 2), (210, 400, 70))
        for stretches, step in [([(410, 500, 70)], 150), ([(410, 500, 2)], 450),
                                ([(410, 500, 70), (510, 600, "nan")], 150)]:
            with self.subTest(stretches):
                self.assertEqual(self.offered(first + self.attempt(*stretches), (150, 300, 450)),
                                 f"exp/step-{step}.pt")


class DaemonTest(RunTest):
    def start(self, *flags):
        with (self.dir / "out").open("w") as out, (self.dir / "err").open("w") as err:
            self.daemon = subprocess.Popen([*WATCH, "--json", "--poll", "0.05", *flags],
                                           cwd=self.dir, stdout=out, stderr=err)
        self.addCleanup(self.daemon.wait)
        self.addCleanup(self.daemon.kill)

    def said(self, text):
        return text in (self.dir / "err").read_text()

    def scanned(self):
        """The first verdict whose scan is done. The daemon has ended by then."""
        def done():
            self.assertIsNone(self.daemon.poll(), (self.dir / "err").read_text())
            verdicts = map(json.loads, (self.dir / "out").read_text().split("\n")[:-1])
            return next((v for v in verdicts if v["scan"]["state"] == "done"), None)

        verdict = self.until(done, "the scan")
        self.daemon.terminate()
        self.daemon.wait()
        return verdict


class Daemon(DaemonTest):
    def die_under_a_daemon(self, *flags):
        self.write("run/train.log", SOUND)
        self.start(*flags)
        self.until(lambda: self.said("reading icefall lines"), "the first records")
        self.append("run/train.log", DEAD)

    def watch(self, *flags):
        self.die_under_a_daemon(*flags)
        return self.scanned()

    def test_the_daemon_names_the_checkpoint_unasked_and_stores_it(self):
        verdict = self.watch()
        self.assertEqual(verdict["resume_from"], "run/exp/checkpoint-40.pt")
        self.assertEqual(verdict["onset"]["at_or_before"]["step"], 80)
        (self.dir / "run").rename(self.dir / "gone")
        self.assertEqual(self.answer("why", "--db", "nanwatch.db")["resume_from"],
                         "run/exp/checkpoint-40.pt")

    def test_no_scan_starts_none(self):
        self.die_under_a_daemon("--no-scan")
        self.until(lambda: (self.dir / "out").read_text().endswith("\n"), "the incident")
        verdict = json.loads((self.dir / "out").read_text().split("\n")[0])
        self.assertEqual((verdict["status"], verdict["scan"]["state"]), ("diverged", "not_scanned"))

    def test_the_scan_is_a_process_of_the_lowest_priority_that_ends_with_the_daemon(self):
        self.write("run/exp/checkpoint-40.pt", training_state(40, large=Tensor([0.0] * 10**6)))
        self.write("launch", 'echo $$ > pid.new; mv pid.new pid; exec "$@"')
        self.die_under_a_daemon("--scan-launcher", "sh launch", "--scan-rate", "0.01")
        self.until((self.dir / "pid").exists, "the scan to start")
        child = int((self.dir / "pid").read_text())
        self.until(lambda: os.getpriority(os.PRIO_PROCESS, child) == 19, "the scan to yield")
        self.daemon.terminate()
        self.assertEqual(self.daemon.wait(), 0)
        self.assertRaises(ProcessLookupError, os.kill, child, 0)

    def test_a_checkpoint_that_is_being_written_is_waited_for(self):
        whole = training_state(45)
        self.write("run/exp/checkpoint-45.pt", whole[:100])
        self.die_under_a_daemon("--keep-dir", "kept")
        # The one before it is copied only after the half-written one has been read.
        self.until(lambda: list(self.dir.glob("kept/run-*/checkpoint-40.pt")), "the first copy")
        self.append("run/exp/checkpoint-45.pt", whole[100:])
        self.assertEqual(self.scanned()["scan"]["kept_from"], "run/exp/checkpoint-45.pt")

    def test_the_kept_copy_outlives_an_overwrite_in_place_and_later_scans(self):
        original = (self.dir / "run/exp/checkpoint-40.pt").read_bytes()
        verdict = self.watch("--keep-dir", "kept here")
        copy = verdict["resume_from"]
        self.assertEqual(verdict["scan"]["kept_from"], "run/exp/checkpoint-40.pt")
        self.assertRegex(copy, r"^kept here/run-\w+/checkpoint-40.pt$")
        self.save(40, NAN)
        self.assertEqual((self.dir / copy).read_bytes(), original)
        self.assertEqual(self.answer("why", "run", "--db", "nanwatch.db")["resume_from"], copy)
        self.append("run/train.log", line(600, "Training started") + record(40, "nan"))
        self.start("--keep-dir", "kept here")
        verdict = self.scanned()
        self.assertEqual((verdict["attempts"], verdict["resume_from"]), (2, copy))

    def test_a_restart_with_a_keep_dir_makes_the_copy(self):
        self.watch()
        self.start("--keep-dir", "kept")
        self.assertEqual(self.scanned()["scan"]["kept_from"], "run/exp/checkpoint-40.pt")

    def test_without_room_the_original_is_offered(self):
        folder = self.dir / "run/exp/checkpoint-45"
        self.write(folder / "model.safetensors", safetensors({"w": Tensor([0.5])}))
        os.truncate(self.write(folder / "sparse.pkl", ""), shutil.disk_usage(self.dir).free)
        verdict = self.watch("--keep-dir", "kept")
        self.assertEqual(verdict["resume_from"], "run/exp/checkpoint-45")
        self.assertRegex(verdict["scan"]["problem"], r"^no copy was kept: kept has \d+ MB free")
        self.assertEqual(list((self.dir / "kept").iterdir()), [])

    def test_no_command_changes_a_checkpoint(self):
        def state():
            files = list((self.dir / "run/exp").iterdir())
            return {file: (file.read_bytes(), file.stat().st_ctime_ns) for file in files}

        before = state()
        self.watch("--keep-dir", "kept")
        for command, status in [("why", 1), ("scan", 1), ("resume-from", 0)]:
            self.nanwatch(command, "run", status=status)
        self.assertEqual(state(), before)

    def test_the_answer_is_found_among_what_a_launcher_prints(self):
        self.write("launch", 'echo "queued for $1"; shift; "$@" | sed "s/^/0: /"')
        verdict = self.watch("--scan-launcher", "sh launch 'a gpu'")
        self.assertEqual(verdict["resume_from"], "run/exp/checkpoint-40.pt")
        self.assertTrue(self.said("scan: queued for a gpu"))

    def test_a_launcher_that_fails_is_reported(self):
        verdict = self.watch("--scan-launcher", "false")
        self.assertEqual(verdict["resume_from"], None)
        self.assertIn("exited with status 1", verdict["scan"]["problem"])

    def test_a_keep_dir_that_cannot_work_stops_the_start(self):
        for flags in (["run/train.log/kept"], ["kept", "--no-scan"]):
            self.assertIn("--keep-dir",
                          self.nanwatch(*WATCH[1:], "--keep-dir", *flags, status=2).stderr)
