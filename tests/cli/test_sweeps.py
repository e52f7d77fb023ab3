"""Folders that hold many runs: `ls`, `why`'s doubt, and `--each`."""

import json
import os
import re
import shutil
import time

from acting import ActingTest
from checkpoint_files import NAN, training_state
from made_runs import Served, icefall

CRASH = ("Traceback (most recent call last):\n"
         '  File "train.py", line 9, in <module>\n'
         "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n")


def losses(first, last, dies_at, seed):
    for step in range(first, last + 1, 10):
        yield step, "nan" if dies_at and step >= dies_at else f"{3 - step / 1000 + seed / 97:.4f}"


def console(first=10, last=300, dies_at=None, seed=0, prefix=""):
    return "".join(f"{prefix}step {step} loss {loss}\n"
                   for step, loss in losses(first, last, dies_at, seed))


def table(first=10, last=300, dies_at=None, seed=0):
    return "step,train_loss\n" + "".join(
        f"{step},{loss}\n" for step, loss in losses(first, last, dies_at, seed))


GOOD, DEAD = console(), console(dies_at=100, seed=1)
RESUMED = console(first=90, seed=2)

# Each layout's files, and the runs in it, worst first.
LAYOUTS = {
    "a folder each": (
        {"lr10/train.log": GOOD, "lr9/train.log": GOOD, "lr2/logs/train.log": DEAD,
         "lr3/train.log": CRASH, "README.txt": "A sweep.\n"},
        "lr2 DIVERGED, lr3 CRASHED, lr9 HEALTHY, lr10 HEALTHY"),
    "a file each": (
        {"logs/vit.log": GOOD, "logs/resnet.log": DEAD, "logs/resnet.err": "a warning\n"},
        "logs/resnet DIVERGED, logs/vit HEALTHY"),
    "a job array": (
        {"slurm-77_0.out": GOOD, "slurm-77_1.out": DEAD, "slurm-77_2.out": GOOD,
         "slurm-77_2.err": CRASH},
        "slurm-77_1 DIVERGED, slurm-77_2 CRASHED, slurm-77_0 HEALTHY"),
    "one task of an array resumed": (
        {"slurm-77_0.out": DEAD, "slurm-77_1.out": DEAD, "slurm-81_0.out": RESUMED},
        "slurm-77_1 DIVERGED, slurm-77_0 HEALTHY"),
    "old jobs": (
        {"slurm-5.out": DEAD, "slurm-6.out": GOOD, "slurm-7.out": CRASH},
        "slurm-5 DIVERGED, slurm-7 CRASHED, slurm-6 HEALTHY"),
    "a resumed job": ({"slurm-5.out": DEAD, "slurm-6.out": RESUMED}, "slurm-5 HEALTHY"),
    "a job that may resume either of two": (
        {"slurm-5.out": GOOD, "slurm-6.out": DEAD, "slurm-7.out": RESUMED},
        "slurm-6 DIVERGED, slurm-5 HEALTHY, slurm-7 HEALTHY"),
    "Hydra": (
        {"multirun/2031-01-02/09-00-00/0/my_app.log": GOOD,
         "multirun/2031-01-02/09-00-00/1/my_app.log": DEAD,
         "outputs/2031-01-03/10-00-00/my_app.log": GOOD},
        "multirun/2031-01-02/09-00-00/1 DIVERGED, multirun/2031-01-02/09-00-00/0 HEALTHY, "
        "outputs/2031-01-03/10-00-00 HEALTHY"),
    "Lightning": (
        {f"lightning_logs/version_{n}/metrics.csv": table(dies_at=100 if n == 1 else None)
         for n in range(3)},
        "lightning_logs/version_1 DIVERGED, lightning_logs/version_0 HEALTHY, "
        "lightning_logs/version_2 HEALTHY"),
    "consoles apart from metric files": (
        {"logs/a.out": GOOD, "logs/b.out": "Training\n", "tb/a/metrics.csv": table(),
         "tb/b/metrics.csv": table(dies_at=100)},
        "tb/b DIVERGED, logs/a HEALTHY"),
    "a run with many files": (
        {"a/slurm-5.out": GOOD, "a/finetune.log": GOOD, "a/my_model/metrics.csv": table(),
         "a/src/notes.txt": "Notes.\n", "b/train.log": DEAD},
        "b DIVERGED, a HEALTHY"),
    "ranks, by their names": (
        {f"{run}/node{n}/rank{n}.log": GOOD for run in "ab" for n in range(2)},
        "a HEALTHY, b HEALTHY"),
    "ranks, by their lines": (
        {f"{run}/out_{n}": icefall([0.5] * 9, n, 2) for run in "ab" for n in range(2)},
        "a HEALTHY, b HEALTHY"),
    "an adapter's rank": (
        {"lora_rank8.log": GOOD, "lora_rank16.log": DEAD},
        "lora_rank16 DIVERGED, lora_rank8 HEALTHY"),
    "settings that look like parts": (
        {"split=train/log": GOOD, "split=test/log": DEAD, "shift=-1/log": GOOD,
         "shift=1/log": GOOD},
        "split=test DIVERGED, shift=-1 HEALTHY, shift=1 HEALTHY, split=train HEALTHY"),
    "the sweep's own console above its runs": (
        {"slurm-5.out": GOOD, "a/metrics.csv": table(dies_at=100), "b/metrics.csv": table()},
        "a DIVERGED, b HEALTHY, slurm-5 HEALTHY"),
    "a console above its trainer's own log": (
        {"a/slurm-5.out": DEAD, "a/exp/log": DEAD, "b/slurm-6.out": GOOD, "b/base/log": DEAD},
        "a DIVERGED, b/base DIVERGED, b/slurm-6 HEALTHY"),
    "one run": ({"train.log": DEAD, "out/metrics.csv": table(dies_at=100)}, "sweep DIVERGED"),
}


class SweepTest(ActingTest):
    def lay_out(self, files):
        shutil.rmtree(self.dir / "sweep", ignore_errors=True)
        for name, content in files.items():
            self.write(f"sweep/{name}", content)

    def listed(self, *paths):
        rows = self.nanwatch("ls", *paths, status=0).stdout.split("\n\n")[0].splitlines()
        return [re.split(r"  +", row) for row in rows[1:]]

    def sweep_with_checkpoints(self):
        self.lay_out({"lr1/train.log": GOOD, "lr2/train.log": DEAD, "lr3/train.log": GOOD + CRASH})
        for run, step, weight in (("lr1", 90, 0.5), ("lr2", 80, 0.5), ("lr2", 160, NAN)):
            self.write(f"sweep/{run}/ckpt/step-{step}.pt", training_state(step, weight))


class Ls(SweepTest):
    def test_each_layout_gives_its_runs(self):
        for layout, (files, expected) in LAYOUTS.items():
            with self.subTest(layout):
                self.lay_out(files)
                self.assertEqual(", ".join(" ".join(row[:2]) for row in self.listed("sweep")),
                                 expected)

    def test_a_line_has_the_facts_of_its_own_run(self):
        self.sweep_with_checkpoints()
        for log in self.dir.glob("sweep/*/train.log"):
            os.utime(log, (time.time() - 3.5 * 86400,) * 2)
        self.assertEqual(self.listed("sweep/"), [
            ["lr2", "DIVERGED", "300", "nan", "step 100: loss=nan", "sweep/lr2/ckpt/step-80.pt",
             "3 d"],
            ["lr3", "CRASHED", "300", "2.7", "the job ran out of GPU memory", "none", "3 d"],
            ["lr1", "HEALTHY", "300", "2.7", "-", "-", "3 d"]])
        self.assertEqual(self.listed("sweep/", "--no-scan")[0][5], "not scanned")
        self.nanwatch("ls", "sweep", "--strict", status=1)
        self.nanwatch("ls", "sweep/lr1", "--strict", status=0)

    def test_json_is_what_why_gives_however_the_runs_are_named(self):
        self.sweep_with_checkpoints()
        expected = {"schema": 1,
                    "runs": [self.answer("why", f"sweep/lr{n}") for n in (2, 3, 1)]}
        for paths in (["sweep"], ["./sweep/"], ["sweep/lr*"], ["sweep/*/train.log"],
                      ["sweep/lr1", "sweep/lr2", "sweep/lr3"]):
            with self.subTest(paths):
                self.assertEqual(self.answer("ls", *paths), expected)

    def test_a_run_is_never_offered_its_neighbours_checkpoint(self):
        self.lay_out({"a.log": DEAD, "b.log": GOOD,
                      "step-80.pt": training_state(80)})
        for path in ("sweep", "sweep/a.log"):
            self.assertIsNone(self.answer("ls", path)["runs"][0]["resume_from"])

    def test_a_database_lists_what_was_stored(self):
        self.sweep_with_checkpoints()
        first = self.listed("sweep", "--db", "all.db")
        self.assertEqual([row[:6] for row in self.listed("--db", "all.db")],
                         [row[:6] for row in first])
        self.assertEqual(len(self.listed("sweep", "--db", "all.db")), 3)
        self.assertEqual(len(self.listed("--db", "all.db")), 3)

    def test_what_is_left_out_or_missing_is_named(self):
        self.lay_out({"a/train.log": GOOD, "b/train.log": "Cost went down\n"})
        self.assertIn("in 1 file: sweep/b/train.log", self.nanwatch("ls", "sweep").stderr)
        self.assertIn("no run under sweep/b", self.nanwatch("ls", "sweep/b", status=2).stderr)
        self.assertIn("swep: no such file", self.nanwatch("ls", "swep", status=2).stderr)

    def test_a_name_cannot_drive_the_terminal(self):
        self.lay_out({"a\x1b[2J\nb/train.log": GOOD, "größe/train.log": GOOD})
        self.assertEqual([row[0] for row in self.listed("sweep")], [r"a\x1b[2J\x0ab", "größe"])


class OneRunOrSeveral(SweepTest):
    def test_why_refuses_what_is_plainly_several(self):
        for layout in ("a folder each", "a job array", "Hydra", "Lightning", "an adapter's rank"):
            with self.subTest(layout):
                self.lay_out(LAYOUTS[layout][0])
                done = self.nanwatch("why", "sweep", status=2)
                self.assertEqual(done.stdout, "")
                self.assertIn("`nanwatch ls sweep`", done.stderr)
        self.assertIn("`nanwatch report --each sweep`",
                      self.nanwatch("report", "sweep", "-o", "a.html", status=2).stderr)
        self.assertEqual(self.answer("why", "sweep", "--run", "one")["run"], "one")

    def test_why_answers_with_a_word_where_they_may_be_attempts(self):
        self.lay_out({"slurm-5.out": DEAD, "slurm-6.out": GOOD})
        done = self.nanwatch("why", "sweep", "--json", status=0)
        self.assertEqual(json.loads(done.stdout)["attempts"], 2)
        self.assertIn("if slurm-5, slurm-6 are separate runs, use `nanwatch ls`", done.stderr)

    def test_why_says_nothing_of_it_for_one_run(self):
        for files in (LAYOUTS["a resumed job"][0], {"first/log": DEAD, "second/log": RESUMED},
                      {f"{host}/log": icefall([0.5] * 9, n, 2)
                       for n, host in enumerate(("alder", "birch"))}):
            with self.subTest(list(files)):
                self.lay_out(files)
                self.assertEqual(self.nanwatch("why", "sweep", status=0).stderr, "")


class Each(SweepTest):
    def runs_of(self, served, expected):
        def words(answer):
            return ", ".join(f"{run['run']} {run['headline']}" for run in answer["runs"])
        return served.json("/api/v1/runs", lambda answer: words(answer) == expected
                           and all(run["caught_up"] for run in answer["runs"]))

    def test_the_daemon_finds_what_ls_finds(self):
        for layout in ("a folder each", "a job array", "Hydra"):
            with self.subTest(layout):
                self.lay_out(LAYOUTS[layout][0])
                served = Served(self, "--each", "sweep", "--db", "off")
                self.assertTrue(self.runs_of(served, LAYOUTS[layout][1])["each"])
                served.process.end()

    def test_runs_and_their_files_are_picked_up_later_and_kept_over_a_restart(self):
        receiver = self.receiver()
        arguments = ("--each", "sweep", "--webhook", receiver.url)
        served = Served(self, *arguments)
        served.json("/api/v1/runs", lambda answer: answer["missing"] == ["sweep"])
        self.write("sweep/lr1/rank0.log", GOOD)
        self.runs_of(served, "lr1 HEALTHY")
        self.write("sweep/lr1/rank1.log", GOOD)
        self.write("sweep/lr1/step-90.pt", training_state(90))
        self.write("sweep/lr2/step-80.pt", training_state(80))
        self.write("sweep/lr2/rank0.log", DEAD)
        served.json("/api/v1/runs/lr1", lambda answer: answer["records"] == 60)
        scanned = served.json("/api/v1/runs", lambda answer: answer["runs"][0]["resume_from"])
        dead = scanned["runs"][0]
        self.assertEqual(
            {key: dead[key] for key in ("run", "dead", "last", "loss", "onset", "resume_from")},
            {"run": "lr2", "dead": True, "last": {"epoch": None, "step": 300}, "loss": "nan",
             "onset": {"epoch": None, "step": 100}, "resume_from": "sweep/lr2/step-80.pt"})
        self.assertEqual(self.until(receiver.accepted)[0]["run"], "lr2")
        served.process.end()

        again = self.runs_of(Served(self, *arguments), "lr2 DIVERGED, lr1 HEALTHY")
        self.assertEqual([run["records"] for run in again["runs"]], [30, 60])

    def test_the_dead_come_first_with_when_they_last_made_progress(self):
        self.lay_out({
            "a/log": GOOD, "memory/log": GOOD + CRASH,
            "relaunch/slurm-5.out": GOOD, "relaunch/slurm-6.out": CRASH,
            "time/log": GOOD + "slurmstepd: error: *** JOB 5 ON n1 CANCELLED AT "
                               "2031-01-02T03:04:05 DUE TO TIME LIMIT ***\n"})
        for log in ("memory/log", "relaunch/slurm-5.out", "time/log"):
            os.utime(self.dir / "sweep" / log, (86400 * 365,) * 2)
        runs = self.runs_of(Served(self, "--each", "sweep"),
                            "memory CRASHED, relaunch CRASHED, time CANCELLED, a HEALTHY")["runs"]
        self.assertEqual([(run["dead"], run["last_progress"].startswith("1971-01-01T00:00:00"))
                          for run in runs], [(True, True)] * 3 + [(False, False)])

    def test_a_sweeps_own_console_is_not_taken_for_its_first_run(self):
        self.lay_out({"slurm-5.out": GOOD, "a/log": GOOD})
        served = Served(self, "--each", "sweep")
        self.runs_of(served, "a HEALTHY, slurm-5 HEALTHY")
        self.append("sweep/slurm-5.out", DEAD)
        self.write("sweep/b/log", DEAD)
        self.runs_of(served, "b DIVERGED, slurm-5 DIVERGED, a HEALTHY")

    def test_a_mistyped_path_is_named(self):
        served = Served(self, "exq/")
        served.json("/api/v1/runs", lambda answer: answer["runs"][0]["missing"] == ["exq/"])
        self.until(lambda: "waiting for exq/" in served.process.said())

    def test_each_goes_with_no_flag_about_one_run(self):
        for flag in (["--run", "a"], ["--pid", os.getpid()]):
            self.assertIn("one run", self.nanwatch("watch", "--each", ".", *flag, status=2).stderr)

    def test_a_report_holds_every_run_with_its_curve(self):
        self.sweep_with_checkpoints()
        page = self.nanwatch("report", "--each", "sweep", "-o", "-", status=0).stdout
        runs = json.loads(re.search(r'id="report">(.*?)</script>', page)[1])["runs"]
        self.assertEqual([(run["run"], run["view"]["resume_from"], len(run["series"][0]["rows"]))
                          for run in runs],
                         [("lr2", "sweep/lr2/ckpt/step-80.pt", 30), ("lr3", None, 30),
                          ("lr1", None, 30)])
