"""A log that is rotated under a daemon stays one attempt, and each of its rows is stored once."""

import contextlib
import gzip
import shutil
import sqlite3

from acting import ANY_PORT, ActingTest
from harness import NANWATCH

ROTATIONS = 3


def lines(first, end):
    return "".join(f"iter {step}: loss {'nan' if step >= 25 else 3 - step / 64}, time 9.50ms\n"
                   for step in range(first, end))


def rotate(log, copy, compress, meanwhile=lambda newest: None):
    """As logrotate does."""
    suffix = ".gz" if compress else ""
    for age in range(ROTATIONS, 0, -1):
        with contextlib.suppress(FileNotFoundError):
            log.with_name(f"{log.name}.{age}{suffix}").rename(f"{log}.{age + 1}{suffix}")
    newest = log.with_name(f"{log.name}.1")
    (shutil.copy if copy else shutil.move)(log, newest)
    meanwhile(newest)
    if compress:
        newest.with_name(newest.name + suffix).write_bytes(gzip.compress(newest.read_bytes()))
        newest.unlink()
    log.write_text("")


class RotationTest(ActingTest):
    def check(self, named, down):
        for copy, compress in [(False, False), (False, True), (True, False), (True, True)]:
            with self.subTest(copy=copy, compress=compress):
                self.follow_rotations(f"{copy}-{compress}", named, down, copy, compress)

    def follow_rotations(self, name, named, down, copy, compress):
        log = self.write(f"{name}/train.log", lines(0, 10))
        argv = [NANWATCH, "watch", log if named else log.parent, "--run", "exp", "--no-scan",
                "--db", f"{name}.db", "--poll", "0.05", *ANY_PORT]
        daemon = self.start(*argv)
        self.read_up_to(daemon, 10)
        for first in range(10, 10 + 20 * ROTATIONS, 20):
            if down:
                self.assertEqual(daemon.end(), 0)
            self.append(log, lines(first, first + 10))
            rotate(log, copy, compress)
            self.append(log, lines(first + 10, first + 20))
            if down:
                daemon = self.start(*argv)
            self.read_up_to(daemon, first + 20)
        self.assert_whole(daemon, name)

    def assert_whole(self, daemon, name):
        self.assertEqual(daemon.end(), 0)
        answer = self.answer("why", "--db", f"{name}.db", "--no-scan")
        self.assertEqual((answer["attempts"], answer["records"], answer["onset"]["step"]),
                         (1, 70, 25))
        with contextlib.closing(sqlite3.connect(self.dir / f"{name}.db")) as database:
            rows = database.execute("select step from series where metric = 'loss' order by 1")
            self.assertEqual([step for step, in rows], list(range(70)))

    def watch_named(self):
        log = self.write("exp/train.log", lines(0, 10))
        daemon = self.start(NANWATCH, "watch", log, "--no-scan", "--db", "exp.db", "--poll", "0.05",
                            "--run", "exp", *ANY_PORT)
        self.read_up_to(daemon, 10)
        return log, daemon

    def test_a_part_that_is_seen_before_it_is_compressed_keeps_its_place(self):
        log, daemon = self.watch_named()

        def write_last_lines(newest):
            self.append(newest, lines(10, 20))
            self.read_up_to(daemon, 20)

        rotate(log, copy=False, compress=True, meanwhile=write_last_lines)
        for first in (20, 40):
            self.append(log, lines(first, first + 20))
            self.read_up_to(daemon, first + 20)
            rotate(log, copy=True, compress=True)
        self.append(log, lines(60, 70))
        self.read_up_to(daemon, 70)
        self.assert_whole(daemon, "exp")

    def test_a_file_that_was_copied_and_emptied_may_later_be_renamed(self):
        log, daemon = self.watch_named()
        for first, copy in [(10, True), (40, False)]:
            rotate(log, copy, compress=False)
            self.append(log, lines(first, first + 30))
            self.read_up_to(daemon, first + 30)
        self.assert_whole(daemon, "exp")

    def test_a_log_in_a_folder(self):
        self.check(named=False, down=False)

    def test_a_log_in_a_folder_while_the_daemon_is_down(self):
        self.check(named=False, down=True)

    def test_a_named_log(self):
        self.check(named=True, down=False)

    def test_a_named_log_while_the_daemon_is_down(self):
        self.check(named=True, down=True)
