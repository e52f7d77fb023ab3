"""Where the training thread stands when it makes no progress.

This needs the interpreter's lock. faulthandler would not, but it reads the frames of running
threads, which can crash the process.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from typing import Any

from .guard import torch
from .log import Log

_QUIET_SECONDS = 5.0
_QUIET_UPDATES = 3
_MOST_FRAMES = 32
_OWN = os.path.dirname(__file__)
_TORCH = os.path.dirname(torch.__file__)
_WAITING = tuple(os.path.join(_TORCH, part, "")
                 for part in ("distributed", "autograd", "cuda", os.path.join("nn", "parallel")))


class StackWatch:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._thread = threading.get_ident()
        self._moved = self._updated = time.monotonic()
        self._patience = _QUIET_SECONDS
        self._next_look = 0.0
        self._written: list[Any] = []

    def moved(self) -> None:
        self._moved, self._next_look = time.monotonic(), 0.0

    def updated(self) -> None:
        self.moved()
        self._thread = threading.get_ident()
        self._patience = max(_QUIET_SECONDS, _QUIET_UPDATES * (self._moved - self._updated))
        self._updated = self._moved

    def look(self) -> None:
        """Writes the stack when it is due. Call it now and then from another thread."""
        quiet = time.monotonic() - self._moved
        if self._written and not self._next_look:
            self._written = []
            self._log.write({"stack": []})
        if quiet < max(self._patience, self._next_look):
            return
        self._next_look = quiet + min(quiet, 60)
        frames: list[tuple[Any, int]] = []
        frame = sys._current_frames().get(self._thread)
        while frame is not None and len(frames) < _MOST_FRAMES:
            if not frame.f_code.co_filename.startswith(_OWN):
                frames.append((frame.f_code, frame.f_lineno))
            frame = frame.f_back
        codes = [code for code, _ in frames]
        if not codes or codes == self._written:
            return
        self._written = codes
        if self._log.rank is None:
            self._log.begin()
        self._log.write({"stack": [f"{code.co_filename}:{line} in {code.co_name}"
                                   for code, line in reversed(frames)],
                         "waiting": codes[0].co_filename.startswith(_WAITING)})
