"""The `series` command."""

import contextlib
import csv
import io
import os
import signal
import sqlite3
import subprocess

from harness import NANWATCH, SAMPLES, ProgramTest
from made_runs import icefall, write_ranks

FORMATS = ["icefall", "returnn", "openseq2seq", "tortoise"]


class SeriesTest(ProgramTest):
    def rows(self, *args):
        return list(csv.DictReader(io.StringIO(self.nanwatch("series", *args, status=0).stdout)))

    def refusal(self, *args, **options):
        done = self.nanwatch("series", *args, status=2, **options)
        self.assertEqual(done.stdout, "")
        return done.stderr


class EveryValue(SeriesTest):
    def test_the_loss_as_csv_and_json(self):
        self.write("job.log", icefall([0.5, "inf", "nan"], rank=1, ranks=2))
        self.assertEqual(self.nanwatch("series", "job.log", status=0).stdout,
                         "attempt,rank,epoch,step,time,phase,metric,value,kind\n"
                         "1,1,1,0,2031-01-01T00:00:00.000,train,loss,0.5,finite\n"
                         "1,1,1,1,2031-01-01T00:00:01.000,train,loss,inf,inf\n"
                         "1,1,1,2,2031-01-01T00:00:02.000,train,loss,nan,nan\n")
        self.assertEqual([(row["step"], row["value"]) for row in self.answer("series", "job.log")],
                         [(0, 0.5), (1, "inf"), (2, "nan")])

    def test_a_value_keeps_all_its_digits(self):
        values = [0.123456789012345, 1.5e-300, 123456789.25]
        self.write("job.log", icefall(values))
        self.assertEqual([float(row["value"]) for row in self.rows("job.log")], values)
        self.assertEqual([row["value"] for row in self.answer("series", "job.log")], values)

    def test_every_sample_gives_what_sql_gives_and_the_loss_that_why_cites(self):
        for name in FORMATS:
            with self.subTest(name):
                logs, database = SAMPLES / name / "diverged", self.dir / f"{name}.db"
                printed = self.answer("series", logs, "--all-metrics", "--db", database)
                with contextlib.closing(sqlite3.connect(database)) as sql:
                    stored = sql.execute("SELECT attempt, rank, epoch, step, time, phase, metric, "
                                         "value, kind FROM series").fetchall()
                as_sql = {"nan": None, "inf": float("inf"), "-inf": float("-inf")}
                self.assertCountEqual(
                    [tuple({**row, "value": as_sql.get(row["kind"], row["value"])}.values())
                     for row in printed], stored)
                self.assertEqual(self.answer("series", "--db", database, "--all-metrics"), printed)
                self.assertEqual({row["metric"] for row in self.rows(logs)},
                                 {self.answer("why", logs)["last_finite"]["metric"]})
                self.assertEqual({row["phase"] for row in self.rows(logs, "--phase", "validation")},
                                 {"validation"})

    def test_flags_choose_metrics_ranks_and_attempts(self):
        for rank in range(2):
            self.write(f"exp/log-{rank}", icefall([1, 2 + rank], rank, 2)
                       + icefall([4, 5 + rank], rank, 2, day=2))
        for flags, values in [([], "1 2 1 3 4 5 4 6"), (["--rank", 1], "1 3 4 6"),
                              (["--attempt", 1, "--rank", 0], "1 2"),
                              (["--attempt", 2, "--rank", 1, "--metric", "lr", "--metric", "loss"],
                               "4 0.001 6 0.001")]:
            self.assertEqual([row["value"] for row in self.rows("exp", *flags)], values.split())
        listed = {"metric": "lr", "phase": "train", "role": "learning_rate"}
        self.assertIn(listed, self.rows("exp", "--list"))
        self.assertIn(listed, self.answer("series", "exp", "--list"))

    def test_a_log_on_stdin_and_a_copy_of_it(self):
        log = icefall([0.5, 0.4, 0.3])
        self.write("copy.log", log)
        self.assertEqual(len(self.answer("series", "-", "copy.log", input=log)), 3)


class Downsampled(SeriesTest):
    def test_no_spike_dip_or_nan_of_any_rank_is_lost(self):
        odd = {(1, 1234): 90, (2, 2345): 0.001, (0, 3456): "nan"}
        write_ranks(self, "exp", 3, 5000, lambda rank, step: odd.get((rank, step), 1))
        answer = self.answer("series", "exp", "--points", 50)
        rows = answer["rows"]
        self.assertEqual((answer["metric"], answer["axis"], answer["exact"]),
                         ("loss", "step", False))
        self.assertLessEqual(len(rows), 50)
        self.assertEqual(sum(row["count"] for row in rows), 15000)
        self.assertEqual([(r["rank"], r["step"]) for r in rows if r["max"] == 90], [(1, 1234)])
        self.assertEqual([(r["rank"], r["step"]) for r in rows if r["nonfinite"]], [(0, 3456)])
        self.assertEqual(min(row["min"] for row in rows), 0.001)
        self.assertEqual([int(row["x"]) for row in self.rows("exp", "--points", 50)],
                         [row["x"] for row in rows])

    def test_the_latest_attempt_is_the_default(self):
        self.write("job.log", icefall([1, 2]) + icefall([3, 4], day=2))
        self.assertEqual([row["max"] for row in self.rows("job.log", "--points", 9)], ["3", "4"])


class Mistakes(SeriesTest):
    def test_each_is_named_and_nothing_is_printed(self):
        self.write("job.log", icefall([0.5, 0.4]))
        self.write("notes.txt", "nothing about training\n")
        for args, message in [
                ([], "there is nothing to read"),
                (["gone.log"], "no such file"),
                (["notes.txt"], "no training line recognised"),
                (["--db", "notes.txt"], "not a nanwatch database"),
                (["job.log", "--metric", "los"], 'no metric "los"; they have loss'),
                (["job.log", "--metric", "los", "--points", 5], 'no metric "los"'),
                (["job.log", "--phase", "validation"], 'no validation metric "loss"'),
                (["job.log", "--rank", 7], "job has no records of rank 7"),
                (["job.log", "--attempt", 2], "no attempt 2; the latest is 1"),
                (["job.log", "--points", 1], "from 2 to 20000"),
                (["job.log", "--points", 5, "--all-metrics"], "one metric at a time")]:
            with self.subTest(args):
                self.assertIn(message, self.refusal(*args))

    def test_a_database_of_several_runs_needs_a_name(self):
        for name, loss in [("a", 1), ("b", 2)]:
            self.nanwatch("why", self.write(f"{name}.log", icefall([loss])), "--db", "all.db")
        self.assertIn("--run one of a, b", self.refusal("--db", "all.db"))
        self.assertIn("no run named 'c'", self.refusal("--db", "all.db", "--run", "c"))
        self.assertEqual([row["value"] for row in self.rows("--db", "all.db", "--run", "b")], ["2"])


class TemporaryDatabase(SeriesTest):
    def setUp(self):
        super().setUp()
        self.scratch = self.dir / "scratch"
        self.env = {**os.environ, "TMPDIR": str(self.scratch)}
        self.write("job.log", icefall([0.5] * 5000))

    def test_it_is_gone_however_the_command_ends(self):
        self.scratch.mkdir()
        for end, status in [(lambda series: series.stdout.read(), 0),
                            (lambda series: series.stdout.close(), -signal.SIGPIPE),
                            (lambda series: series.terminate(), -signal.SIGTERM)]:
            with subprocess.Popen([NANWATCH, "series", "job.log", "--all-metrics"], cwd=self.dir,
                                  env=self.env, stdout=subprocess.PIPE) as series:
                series.stdout.readline()
                self.assertEqual(len(list(self.scratch.iterdir())), 1)
                end(series)
                self.assertEqual(series.wait(), status)
            self.assertEqual(list(self.scratch.iterdir()), [])

    def test_a_log_of_many_ranks_has_a_curve_though_its_state_is_stored_in_parts(self):
        self.write("many.log", "".join(icefall([1, 2], rank, 300) for rank in range(300)))
        text = self.nanwatch("series", "many.log", "--points", "10", status=0).stdout
        self.assertEqual([row["count"] for row in csv.DictReader(io.StringIO(text))], ["300"] * 2)

    def test_a_missing_tmpdir_is_named(self):
        self.assertIn("set TMPDIR", self.refusal("job.log", env=self.env))
