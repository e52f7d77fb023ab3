"""What the tests of alerts, stopping, `run` and the configuration file share."""

import contextlib
import fcntl
import json
import os
import pathlib
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import urllib.request

import fake_trainer
from harness import NANWATCH, ProgramTest
from receiver import Receiver

TRAINER = [sys.executable, "-B", fake_trainer.__file__]
ANY_PORT = ["--listen", "127.0.0.1:0"]
ENOUGH_TO_CONFIRM = 120  # Bad batches.


def clean_environment(**extra):
    """Ours, without a real job or real destinations that the tests must not touch."""
    kept = {name: value for name, value in os.environ.items()
            if not re.match(r"SLURM_|NANWATCH_|PYTHONUNBUFFERED$|(?i:.*_proxy$)", name)}
    return {**kept, **extra}


def children(pid):
    tasks = pathlib.Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for task in tasks for child in task.read_text().split()]


def watcher_of(pid):
    """The watcher that `nanwatch run` with this pid has started, if there is one."""
    for child in children(pid):
        with contextlib.suppress(OSError):
            if b"--watcher-of" in pathlib.Path(f"/proc/{child}/cmdline").read_bytes():
                return child
    return None


class Started(subprocess.Popen):
    """A process in a session of its own, with its streams in files."""

    def __init__(self, argv, folder, name, env, **streams):
        self._out, self._err = folder / f".{name}.stdout", folder / f".{name}.stderr"
        with self._out.open("wb") as out, self._err.open("wb") as err:
            super().__init__([str(word) for word in argv], cwd=folder, env=env,
                             stdin=subprocess.DEVNULL, start_new_session=True,
                             **{"stdout": out, "stderr": err, **streams})

    def printed(self):
        return self._out.read_text(errors="replace")

    def said(self):
        return self._err.read_text(errors="replace")

    def get(self, route):
        address = re.findall(r"http://127\.0\.0\.1:\d+", self.said())
        if not address:
            return None
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(OSError), opener.open(address[-1] + route, timeout=30) as reply:
            return json.load(reply)
        return None

    def end(self):
        self.terminate()
        return self.wait(60)

    def destroy(self):
        # A killed `run` cannot remove its spare folders.
        spare = []
        with contextlib.suppress(OSError):
            words = pathlib.Path(f"/proc/{watcher_of(self.pid)}/cmdline").read_text()
            spare = re.findall(r"--spool=(/[^\0]*/nanwatch-\w{6})\0", words)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()
        for folder in spare:
            shutil.rmtree(folder, ignore_errors=True)


class ActingTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.env = clean_environment()
        self._started = 0

    def nanwatch(self, *args, **options):
        return super().nanwatch(*args, env=self.env, **options)

    def receiver(self, **options):
        receiver = Receiver(**options)
        self.addCleanup(receiver.close)
        return receiver

    def start(self, *argv):
        self._started += 1
        process = Started(argv, self.dir, self._started, self.env)
        self.addCleanup(process.destroy)
        return process

    def start_blocked(self, *argv, streams=("stdout", "stderr")):
        """Starts it with those streams on a full pipe that nobody reads."""
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        self._started += 1
        process = Started(argv, self.dir, self._started, self.env, **dict.fromkeys(streams, writer))
        self.addCleanup(process.destroy)
        return process

    def script(self, name, text):
        path = self.write(name, "#!/bin/sh\n" + text)
        path.chmod(0o755)
        return path

    def read_up_to(self, daemon, records, run="exp"):
        """Waits for the daemon's answer to count that many records, and returns it."""
        def answer():
            self.assertIsNone(daemon.poll(), daemon.said())
            found = daemon.get(f"/api/v1/runs/{run}")
            return found if found and found["records"] >= records else None
        return self.until(answer, f"{records} records of {run}")

    def watch(self, *args):
        """Watches train.log as the run "exp". Returns once what is there already has been read."""
        if not (self.dir / "train.log").exists():
            self.write("train.log", fake_trainer.start() + fake_trainer.batches(0, 20))
        daemon = self.start(NANWATCH, "watch", "train.log", "--run", "exp", *ANY_PORT, *args)
        self.read_up_to(daemon, 40)
        return daemon

    def diverge(self, first=20, count=ENOUGH_TO_CONFIRM, log="train.log"):
        self.append(log, fake_trainer.batches(first, first + count, bad=True))

    def stay_diverged(self, done, log="train.log", lines=None):
        """Diverges, and then logs bad batches until `done()` holds."""
        lines = lines or (lambda first, end: fake_trainer.batches(first, end, bad=True))
        batch = 20 + ENOUGH_TO_CONFIRM
        self.append(log, lines(20, batch))

        def log_another():
            nonlocal batch
            if done():
                return True
            self.append(log, lines(batch, batch + 1))
            batch += 1
            time.sleep(0.1)
            return False
        self.until(log_another)

    def kept_alerts(self):
        with contextlib.closing(sqlite3.connect(self.dir / "nanwatch.db")) as database:
            query = "select count(*) from ledger where key like 'alerts/outbox/%'"
            return database.execute(query).fetchone()[0]
