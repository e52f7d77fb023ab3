"""What is stored, as stock SQLite sees it."""

import contextlib
import gzip
import json
import sqlite3

import episodes
import fake_trainer
from harness import ROOT, ProgramTest

RELEASED = ROOT / "tests" / "cli" / "databases"


def rows(path, sql):
    with contextlib.closing(sqlite3.connect(path, timeout=30)) as database:
        return database.execute(sql).fetchall()


class DatabaseTest(ProgramTest):
    def test_the_view_keeps_nan_apart_from_missing(self):
        self.write("a.log", "3: iter 1: loss 2.5, time 40.00ms\n3: iter 2: loss nan\n"
                            "3: step 2: train loss inf, val loss -inf\n3: iter 1: loss 2.25\n")
        self.nanwatch("why", "a.log", "--db", "a.db", status=0)
        self.assertEqual(rows(self.dir / "a.db", "SELECT * FROM series"), [
            ("a", 1, 3, None, 1, None, "train", "loss", 2.5, "finite"),
            ("a", 1, 3, None, 1, None, "train", "time", 40, "finite"),
            ("a", 1, 3, None, 2, None, "train", "loss", None, "nan"),
            ("a", 1, 3, None, 2, None, "train", "train loss", float("inf"), "inf"),
            ("a", 1, 3, None, 2, None, "validation", "val loss", float("-inf"), "-inf"),
            ("a", 2, 3, None, 1, None, "train", "loss", 2.25, "finite")])

    def test_a_line_of_many_metrics_keeps_them_all(self):
        pairs = ", ".join(f"m{index}={index}" for index in range(100))
        self.write("a.log", f"Epoch 1, batch 5, loss[loss=1.5, {pairs}], batch size: 4\n")
        self.nanwatch("why", "a.log", "--db", "a.db", status=0)
        self.assertEqual(
            rows(self.dir / "a.db", "SELECT count(*), sum(value) FROM series WHERE metric > 'm'"),
            [(100, 4950)])

    def test_a_log_that_grows_between_calls_is_stored_once(self):
        log = fake_trainer.batches(0, 20) + fake_trainer.batches(20, 25, bad=True)
        for end in (log.index("loss=", 900) + 8, 5000, len(log), len(log)):
            self.write("a.log", log[:end])
            answer = self.answer("why", "a.log", "--db", "a.db")
        self.assertEqual(answer, self.answer("why", "a.log", "--db", "b.db"))
        self.assertEqual(rows(self.dir / "a.db", "SELECT * FROM series"),
                         rows(self.dir / "b.db", "SELECT * FROM series"))
        (self.dir / "a.log").unlink()
        self.assertEqual(self.answer("why", "--db", "a.db", "--no-scan")["onset"], answer["onset"])

    def test_a_truncation_is_remembered_while_the_log_is_empty(self):
        for text in (fake_trainer.batches(0, 5), "", fake_trainer.batches(5, 9)):
            self.write("a.log", text)
            answer = self.answer("why", "a.log", "--db", "a.db")
        self.assertEqual((answer["attempts"], answer["input"]["truncations"]), (2, 1))

    def test_a_truncation_follows_its_file_through_a_rotation(self):
        for text in (fake_trainer.batches(0, 5), ""):
            log = self.write("exp/a.log", text)
            self.answer("why", "exp", "--db", "a.db")
        log.write_text(fake_trainer.batches(5, 9))
        log.rename(self.dir / "exp/a.log.1")
        self.write(log, fake_trainer.batches(9, 12))
        answer = self.answer("why", "exp", "--db", "a.db")
        self.assertEqual([attempt["records"] for attempt in answer["earlier_attempts"]], [10])

    def test_a_late_copy_adds_no_rows(self):
        log = fake_trainer.batches(0, 20)
        self.write("exp/console.log", log)
        self.nanwatch("why", "exp", "--db", "a.db", status=0)
        self.write("exp/log-1", "".join(log.splitlines(True)[1::2]))
        self.nanwatch("why", "exp", "--db", "a.db", status=0)
        self.assertEqual(
            rows(self.dir / "a.db",
                 "SELECT rank, count(*) FROM series WHERE metric = 'loss' GROUP BY 1"),
            [(0, 20), (1, 20)])

    def test_runs_share_a_database_by_name(self):
        for folder, bad in (("one/exp", False), ("two/exp", True)):
            self.write(folder + "/a.log", fake_trainer.batches(0, 3, bad))
            self.answer("why", folder, "--db", "a.db")
        self.assertIn("exp, exp-2", self.nanwatch("why", "--db", "a.db", status=2).stderr)
        self.nanwatch("why", "--db", "a.db", "--run", "exp", status=0)
        self.nanwatch("why", "--db", "a.db", "--run", "exp-2", status=1)

    def test_a_foreign_or_newer_database_is_refused_and_left_untouched(self):
        log = self.write("a.log", fake_trainer.batches(0, 3))
        self.nanwatch("why", log, "--db", "newer.db", status=0)
        rows(self.dir / "newer.db", "PRAGMA user_version = 99")
        rows(self.dir / "other.db", "CREATE TABLE notes (text)")
        self.write("text.db", "my notes\n")
        self.write("byte.db", "1")
        before = {path: path.read_bytes() for path in self.dir.iterdir()}
        for name, cause in (("newer.db", "newer nanwatch"), ("other.db", "not a nanwatch"),
                            ("text.db", "not a nanwatch"), ("byte.db", "not a nanwatch")):
            for command in (["why"], ["why", log], ["watch", log, "--listen", "off"]):
                with self.subTest(name=name, command=command):
                    self.assertIn(cause, self.nanwatch(*command, "--db", name, status=2).stderr)
        self.assertEqual({path: path.read_bytes() for path in self.dir.iterdir()}, before)

    def test_a_database_of_each_released_version_opens_whole_and_goes_on(self):
        versions = sorted(RELEASED.glob("*.db.gz"))
        self.assertTrue(versions)
        log = (RELEASED / "train.log").read_bytes()
        self.write("train.log", log)
        expected = self.answer("why", "train.log", "--run", "exp", "--db", "new.db")
        for version in versions:
            with self.subTest(version=version.name):
                old = self.write(version.stem, gzip.decompress(version.read_bytes()))
                stored = self.answer("why", "--db", old)
                self.assertEqual((stored["attempts"], stored["onset"]["step"]), (2, 14))
                self.assertEqual(self.answer("why", "train.log", "--run", "exp", "--db", old),
                                 expected)
                self.assertEqual(rows(old, "SELECT * FROM series"),
                                 rows(self.dir / "new.db", "SELECT * FROM series"))

    def test_a_database_stopped_inside_each_kind_of_divergence_goes_on(self):
        versions = sorted(RELEASED.glob("episodes/*.db.gz"))
        self.assertTrue(versions)
        for run, start, rest in episodes.runs():
            self.write(f"{run}.log", start + rest)
            expected = self.answer("why", f"{run}.log", "--db", "new.db", "--no-scan")
            self.assertNotEqual(expected["status"], "healthy", run)
            for version in versions:
                with self.subTest(version=version.name, run=run):
                    old = self.dir / version.stem
                    if not old.exists():
                        self.write(old, gzip.decompress(version.read_bytes()))
                    [(answers,)] = rows(old, "SELECT value FROM ledger WHERE key = 'test/answers'")
                    stored = ("--run", run, "--db", old, "--no-scan")
                    self.assertEqual(episodes.gist(self.answer("why", *stored)),
                                     json.loads(answers)[run])
                    self.assertEqual(self.answer("why", f"{run}.log", *stored), expected)
        query = "SELECT * FROM series ORDER BY run, step, metric"
        for version in versions:
            self.assertEqual(rows(self.dir / version.stem, query), rows(self.dir / "new.db", query))

    def test_a_new_line_rewrites_little_of_the_state_of_many_ranks(self):
        def line(rank, step):
            return f"{rank}: iter {step}: loss 2.{rank * 7 + step}, time 9.00ms\n"
        log = "".join(line(rank, step) for step in range(3) for rank in range(300))
        parts = []
        for text in (log, log + line(150, 3)):
            self.write("a.log", text)
            answer = self.answer("why", "a.log", "--db", "a.db")
            parts.append(dict(rows(self.dir / "a.db",
                                   "SELECT hash, length(bytes) FROM snapshot_parts")))
        written = sum(size for part, size in parts[1].items() if part not in parts[0])
        self.assertLess(written * 5, sum(parts[1].values()))
        self.assertLess(abs(len(parts[1]) - len(parts[0])), 5)
        self.assertEqual(self.answer("why", "--db", "a.db"), answer)
