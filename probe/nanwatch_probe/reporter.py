"""The probe's thread, and the updates whose readings are still on their way."""

from __future__ import annotations

import collections
import multiprocessing.util
import signal
import threading
import time

from . import guard
from .echoes import Echoes
from .faults import Judge, Update
from .log import Log
from .stacks import StackWatch

_PERIOD_SECONDS = 0.25
_LAST_READINGS_SECONDS = 2
_EXIT_SECONDS = 10


class Reporter:
    def __init__(self, log: Log) -> None:
        self.echoes, self.stacks = Echoes(log), StackWatch(log)
        self._log = log
        self._judge = Judge(log, self.echoes)
        self._pending: collections.deque[Update] = collections.deque()
        self._judging = threading.Lock()
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="nanwatch-probe", daemon=True)
        # The thread inherits this mask, so the job's signals go to the job's own threads.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            self._thread.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        # Unlike atexit, this also runs in a rank that multiprocessing has forked.
        multiprocessing.util.Finalize(None, self._close, exitpriority=0)

    def submit(self, update: Update) -> None:
        self._pending.append(update)
        self.stacks.updated()
        self._judge_arrived()
        if self._log.has_news:  # The job may be about to die of it.
            self._wake.set()

    def _judge_arrived(self) -> None:
        if not self._judging.acquire(blocking=False):
            return
        try:
            while self._pending and self._pending[0].has_arrived():
                self._judge.take(self._pending.popleft())
            self.echoes.reached(self._judge.number)
        finally:
            self._judging.release()

    def _run(self) -> None:
        while guard.on and not self._closing:
            self._wake.wait(_PERIOD_SECONDS)
            self._wake.clear()
            for task in (self._judge_arrived, self.stacks.look, self._log.flush):
                guard.attempt(task)
        deadline = time.monotonic() + _LAST_READINGS_SECONDS
        while guard.on and self._pending and time.monotonic() < deadline:
            time.sleep(0.01)
            guard.attempt(self._judge_arrived)
        try:
            self._judge.write_last()
            self._log.flush()
        except Exception as problem:
            guard.switch_off(repr(problem))

    def _close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(_EXIT_SECONDS)
