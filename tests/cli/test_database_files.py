"""A database survives a bad first start, and a colleague can read it afterwards."""

import contextlib
import itertools
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import unittest

import fake_trainer
from acting import ActingTest
from harness import NANWATCH
from test_database import rows

NOBODY = 65534
COUNT = "SELECT count(*) FROM series WHERE metric = 'loss'"


class FirstStartTest(ActingTest):
    def setUp(self):
        super().setUp()
        self.write("a.log", fake_trainer.batches(0, 3))

    def recovers(self, database):
        self.nanwatch("why", "a.log", "--db", database, status=0)
        self.assertEqual(rows(self.dir / database, COUNT), [(6,)])
        self.assertEqual(rows(self.dir / database, "PRAGMA auto_vacuum"), [(2,)])

    def test_room_may_run_out_at_any_page(self):
        for size, action in itertools.product(range(0, 60000, 4096 + 512),
                                              (signal.SIG_IGN, signal.SIG_DFL)):
            def limit():
                signal.signal(signal.SIGXFSZ, action)
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
            with self.subTest(size=size, action=action):
                database = f"{size}-{action.name}.db"
                first = self.nanwatch("why", "a.log", "--db", database, preexec_fn=limit)
                self.assertTrue(first.returncode != 0 or size > 40000)
                self.recovers(database)

    def test_an_empty_database_of_another_program_is_still_refused(self):
        for index, sql in enumerate(("PRAGMA user_version = 0", "PRAGMA journal_mode = WAL")):
            path = self.dir / f"{index}.db"
            rows(path, sql)
            before = path.read_bytes()
            self.assertIn("not a nanwatch",
                          self.nanwatch("why", "a.log", "--db", path, status=2).stderr)
            self.assertEqual(path.read_bytes(), before)


@unittest.skipUnless(os.geteuid() == 0, "only root can become another user")
class ColleagueTest(ActingTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.umask, os.umask(0o022))
        self.dir.chmod(0o755)
        self.program = shutil.copy(NANWATCH, self.dir)
        (self.dir / "theirs").mkdir()
        os.chown(self.dir / "theirs", NOBODY, NOBODY)
        self.database = self.dir / "nanwatch.db"

    def stored_daemon(self):
        daemon = self.watch()
        self.until(lambda: rows(self.database, COUNT) == [(40,)], "the rows")
        return daemon

    def colleague(self, *argv):
        done = subprocess.run(argv, cwd=self.dir, user=NOBODY, group=NOBODY, extra_groups=[],
                              capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def nanwatch_reads(self):
        self.assertIn("40 records", self.colleague(self.program, "why", "--db", self.database))
        self.assertIn("loss", self.colleague(self.program, "series", "--db", self.database))
        self.colleague(self.program, "report", "--db", self.database, "-o", "theirs/a.html")

    def all_read(self):
        self.nanwatch_reads()
        self.assertEqual(self.colleague("sqlite3", self.database, COUNT), "40\n")

    def test_while_the_daemon_runs_and_after_its_exit(self):
        daemon = self.stored_daemon()
        self.all_read()
        daemon.end()
        self.all_read()

    def test_after_why(self):
        self.write("train.log", fake_trainer.batches(0, 20))
        self.nanwatch("why", "train.log", "--db", self.database, status=0)
        self.all_read()

    def test_after_a_kill_even_once_the_owner_has_looked(self):
        self.stored_daemon().destroy()
        self.all_read()
        self.nanwatch("why", "--db", self.database, status=0)
        self.all_read()

    def test_when_another_program_was_attached_at_the_exit(self):
        daemon = self.stored_daemon()
        with contextlib.closing(sqlite3.connect(self.database)) as reader:
            reader.execute(COUNT).fetchall()
            daemon.end()
            self.all_read()
        self.nanwatch_reads()


class LongQueryTest(ActingTest):
    def test_a_long_query_does_not_keep_a_daemon_from_starting(self):
        self.watch().end()
        with contextlib.closing(sqlite3.connect(self.dir / "nanwatch.db")) as reader:
            reader.execute("BEGIN")
            reader.execute(COUNT).fetchall()
            self.append("train.log", fake_trainer.batches(20, 25))
            self.read_up_to(self.watch(), 50)
        self.until(lambda: rows(self.dir / "nanwatch.db", COUNT) == [(50,)], "the new rows")
