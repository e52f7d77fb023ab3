"""The daemon, following files that change under it."""

import contextlib
import gzip
import json
import math
import os
import random
import resource
import signal
import sqlite3
import time
import urllib.error
import urllib.request

import fake_trainer
from acting import ANY_PORT, ActingTest
from harness import NANWATCH
from test_database import rows

LOSSES = ("SELECT attempt, rank, step, value, kind FROM series WHERE metric = 'loss' "
          "ORDER BY 1, 2, 3")


class DaemonTest(ActingTest):
    def follow(self, *args, prefix=()):
        return self.start(*prefix, NANWATCH, "watch", "exp/", "--no-scan", *ANY_PORT, *args)

    def relaunch(self):
        self.addCleanup(setattr, fake_trainer, "minutes_ahead", 0)
        fake_trainer.minutes_ahead += 1

    def stored(self, name="nanwatch.db"):
        with contextlib.suppress(sqlite3.OperationalError):
            return rows(self.dir / name, LOSSES) if (self.dir / name).exists() else []
        return []


class WatchTest(DaemonTest):
    def test_an_incident_is_printed_at_the_first_bad_line_and_then_refined(self):
        daemon = self.follow()
        self.until(lambda: (daemon.get("/healthz") or {}).get("caught_up"))
        self.assertIsNone(daemon.get("/api/v1/runs/exp")["status"])
        for rank in (0, 1):
            self.write(f"exp/log/log-{rank}", fake_trainer.record(72, 0.5, rank))
        self.read_up_to(daemon, 2)
        bad = fake_trainer.record(73, math.nan, 1)
        self.append("exp/log/log-1", bad[:70])
        self.append("exp/log/log-1", bad[70:])
        self.until(lambda: "DIVERGED" in daemon.printed())
        self.assertIn("batch 73: loss=nan", daemon.printed())
        self.append("exp/log/log-0",
                    fake_trainer.record(73, 0.4) + fake_trainer.record(74, math.nan))
        self.until(lambda: "rank 1 first" in daemon.printed())
        live = daemon.get("/api/v1/runs/exp")
        self.assertEqual(daemon.end(), 0)
        self.assertEqual({**live, "ending": "unknown"}, self.answer("why", "exp/", "--no-scan"))

    def test_a_fifo_is_read_for_each_writer_that_comes(self):
        os.mkfifo(self.dir / "pipe")
        daemon = self.start(NANWATCH, "watch", "pipe", "--run", "exp", *ANY_PORT)
        self.until(lambda: (daemon.get("/healthz") or {}).get("caught_up"))
        for first in (0, 10):
            # Without a reader this fails, where a job's own open would block.
            with open(os.open(self.dir / "pipe", os.O_WRONLY | os.O_NONBLOCK), "w") as pipe:
                pipe.write(fake_trainer.batches(first, first + 10))
            self.assertEqual(self.read_up_to(daemon, 2 * first + 20)["status"], "healthy")
        self.assertEqual(daemon.end(), 0)

    def test_a_damaged_archive_of_an_earlier_attempt_hides_no_stall(self):
        old = fake_trainer.start() + fake_trainer.batches(0, 200)
        self.write("exp/old.log.gz", gzip.compress(old.encode())[:-12])
        rules = self.write("rules.toml", "[stall]\nquiet_seconds = 1\nbusy_seconds = 1\n")
        daemon = self.follow("--rules", rules, "--poll", "0.05")
        self.until(lambda: "cannot read exp/old.log.gz" in daemon.said())
        self.relaunch()
        self.write("exp/new.log", fake_trainer.start() + fake_trainer.batches(0, 10))
        self.until(lambda: daemon.get("/api/v1/runs/exp")["attempts"] == 2)
        self.append("exp/new.log", fake_trainer.batches(10, 20))
        self.until(lambda: daemon.get("/api/v1/runs/exp")["ending"] == "stalled")

    def test_retention_goes_by_records_and_spares_a_run_that_went_on_unwatched(self):
        for run in ("exp", "idle"):
            self.write(f"{run}/a.log", fake_trainer.batches(0, 20))
            self.nanwatch("why", run, "--db", "nanwatch.db", status=0)
        with contextlib.closing(sqlite3.connect(self.dir / "nanwatch.db")) as database, database:
            database.execute("UPDATE runs SET updated = updated - 3 * 86400000")
        self.append("exp/a.log", fake_trainer.batches(20, 30))
        self.append("idle/a.log", "a line that is no record\n")
        self.nanwatch("why", "idle", "--db", "nanwatch.db", status=0)
        daemon = self.follow("--retention-days", "1")
        self.until(lambda: rows(self.dir / "nanwatch.db", "SELECT 1 FROM runs WHERE pruned"))
        self.assertEqual(daemon.end(), 0)
        kept = "SELECT run, count(DISTINCT step) FROM series GROUP BY 1"
        self.assertEqual(rows(self.dir / "nanwatch.db", kept), [("exp", 30)])
        self.assertIn("retention has dropped the series of idle", self.nanwatch(
            "report", "--db", "nanwatch.db", "--run", "idle", "-o", "-", status=0).stderr)

    def test_polling_alone_follows_rotation_truncation_and_replacement(self):
        log = self.write("exp/train.log", fake_trainer.batches(0, 10))
        daemon = self.follow("--no-inotify", "--poll", "0.05")
        self.read_up_to(daemon, 20)
        self.append(log, fake_trainer.batches(10, 20))
        log.rename(self.dir / "exp" / "train.log.1")
        self.write(log, fake_trainer.batches(20, 30, bad=True))
        self.assertEqual(self.read_up_to(daemon, 60)["attempts"], 1)
        self.write(log, fake_trainer.batches(15, 60))
        answer = self.read_up_to(daemon, 150)
        self.assertEqual((answer["attempts"], answer["status"], answer["input"]["truncations"]),
                         (2, "healthy", 1))
        self.assertEqual(answer["earlier_attempts"][0]["onset"]["step"], 20)
        log.unlink()
        self.relaunch()
        self.write(log, fake_trainer.start() + fake_trainer.batches(0, 70))
        self.assertEqual(self.read_up_to(daemon, 290)["attempts"], 3)
        self.assertEqual(daemon.end(), 0)
        self.assertEqual(len(self.stored()), 290)

    def test_there_can_be_more_files_than_descriptors(self):
        for rank in range(300):
            self.write(f"exp/log-{rank}", fake_trainer.record(1, 0.5, rank, 300))
        daemon = self.follow(prefix=["sh", "-c", 'ulimit -n 64 && exec "$@"', "sh"])
        self.read_up_to(daemon, 300)
        self.append("exp/log-271", fake_trainer.record(2, math.nan, 271, 300))
        self.assertEqual(self.read_up_to(daemon, 301)["onset"]["rank"], 271)

    def test_stdin_is_followed_to_its_end(self):
        done = self.nanwatch("watch", "-", "--json", "--no-scan", "--listen", "off", status=1,
                             input=fake_trainer.batches(0, 3, bad=True).rstrip())
        self.assertEqual(json.loads(done.stdout.splitlines()[-1])["onset"]["step"], 0)
        self.assertEqual(len(self.stored()), 6)

    def test_a_second_daemon_is_refused_but_a_killed_one_leaves_no_lock(self):
        self.write("exp/train.log", fake_trainer.batches(0, 10))
        first = self.follow()
        self.read_up_to(first, 20)
        refusal = self.nanwatch("watch", "exp/", "--listen", "off", status=2).stderr
        self.assertIn("another nanwatch is writing to nanwatch.db", refusal)
        first.destroy()
        self.read_up_to(self.follow(), 20)


class BrokenStorageTest(DaemonTest):
    def outlasts(self, fault):
        """Detection and alerts go on during `fault`, it shows, and storage then catches up."""
        receiver = self.receiver()
        log = self.write("exp/train.log", fake_trainer.batches(0, 20))
        daemon = self.follow("--webhook", receiver.url)
        self.until(lambda: len(self.stored()) == 40)
        address = next(word for word in daemon.said().split() if word.startswith("http://127"))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def page(route):
            try:
                return opener.open(address + route, timeout=30).read().decode()
            except urllib.error.HTTPError as reply:
                return reply.read().decode()

        with fault(daemon):
            self.append(log, fake_trainer.batches(20, 400, bad=True))
            self.until(lambda: receiver.posts, "the alert")
            self.until(lambda: json.loads(page("/healthz"))["storage_problem"])
            self.assertIn("\nnanwatch_storage_failing 1\n", page("/metrics"))
            self.append(log, fake_trainer.batches(400, 500, bad=True))
            self.assertTrue(self.read_up_to(daemon, 1000)["confirmed"])
        self.until(lambda: (daemon.get("/healthz") or {}).get("unstored_records") == 0)
        self.assertEqual(daemon.end(), 0)
        self.assertEqual(self.answer("why", "--db", "nanwatch.db", "--no-scan"),
                         self.answer("why", "exp/", "--db", "undisturbed.db", "--no-scan"))
        self.assertEqual(self.stored(), self.stored("undisturbed.db"))

    def test_a_full_disk(self):
        @contextlib.contextmanager
        def full(daemon):
            size = (self.dir / "nanwatch.db-wal").stat().st_size
            before = resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (size + 1000, before[1]))
            yield
            resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, before)
        self.outlasts(full)

    def test_a_locked_database(self):
        @contextlib.contextmanager
        def locked(_):
            with contextlib.closing(sqlite3.connect(self.dir / "nanwatch.db", timeout=30)) as other:
                other.execute("BEGIN EXCLUSIVE")
                yield
        self.outlasts(locked)

    def test_a_database_that_turns_read_only(self):
        # File modes bind neither root nor open files, but SQLite obeys the header's write version.
        @contextlib.contextmanager
        def read_only(daemon):
            with contextlib.closing(sqlite3.connect(self.dir / "nanwatch.db", timeout=30)) as other:
                self.until(
                    lambda: other.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0)
            with open(self.dir / "nanwatch.db", "r+b", 0) as file:
                os.pwrite(file.fileno(), b"\x03", 18)
                yield
                self.assertIn("readonly database", daemon.said())
                os.pwrite(file.fileno(), b"\x02", 18)
        self.outlasts(read_only)


class KillTest(DaemonTest):
    def test_200_kills_lose_and_double_nothing(self):
        chance = random.Random(1)
        logs = [self.write(f"exp/rank{rank}.log", "") for rank in (0, 1)]
        undisturbed = self.follow("--db", "undisturbed.db", "--poll", "0.02")
        expected, unwritten = [], ["", ""]
        attempt, batch, rotations, just_truncated = 1, 0, [0, 0], False

        def write(whole=False):
            nonlocal batch
            for rank, log in enumerate(logs):
                loss = math.nan if batch >= 150 + rank else round(fake_trainer.good_loss(batch), 3)
                unwritten[rank] += fake_trainer.record(batch, loss, rank)
                expected.append((attempt, rank, batch) +
                                ((None, "nan") if math.isnan(loss) else (loss, "finite")))
                size = len(unwritten[rank]) if whole else chance.randrange(len(unwritten[rank]))
                self.append(log, unwritten[rank][:size])
                unwritten[rank] = unwritten[rank][size:]
            batch += 1

        def rotate(rank):
            for age in range(rotations[rank], -1, -1):
                os.rename(f"{logs[rank]}.{age}" if age else logs[rank], f"{logs[rank]}.{age + 1}")
            rotations[rank] += 1
            logs[rank].touch()

        def catch_up():
            write(whole=True)
            for name in ("nanwatch.db", "undisturbed.db"):
                self.until(lambda: len(self.stored(name)) >= len(expected), name)

        for kill in range(200):
            daemon = self.follow("--poll", "0.02")
            self.until(lambda: "listening" in daemon.said())
            if kill % 70 == 69:
                # What a truncation destroys before it is stored, nobody can recover.
                catch_up()
                self.relaunch()
                attempt, batch, just_truncated = attempt + 1, 0, True
                for log in logs:
                    log.write_text("")
            for _ in range(chance.randrange(8)):
                if chance.random() < 0.03:
                    # Truncated and then renamed, both unseen, is just what a reused inode shows.
                    if just_truncated:
                        catch_up()
                        just_truncated = False
                    write(whole=True)
                    rotate(chance.randrange(2))
                write()
                time.sleep(chance.random() / 200)
            daemon.send_signal(signal.SIGKILL)
            daemon.wait()
        daemon = self.follow()
        catch_up()
        self.assertEqual((daemon.end(), undisturbed.end()), (0, 0))
        self.assertEqual(self.stored(), sorted(expected))
        self.assertEqual(self.stored("undisturbed.db"), sorted(expected))
        answer = self.answer("why", "--db", "nanwatch.db", "--no-scan")
        self.assertEqual((answer["attempts"], answer["onset"]["step"]), (3, 150))
        self.assertEqual(answer, self.answer("why", "--db", "undisturbed.db", "--no-scan"))
