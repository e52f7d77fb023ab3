"""What the trainer printed around a fault.

The probe counts updates from the launch, and a log counts in its own way: from a checkpoint, from
0, in batches or within an epoch. A line of the log with the probe's counters ties the two together.
"""

from __future__ import annotations

import collections
from typing import Any

from .log import Line, Log

_LINES = 8
_MOST_TEXT = 400


def is_about_loss(text: Any) -> bool:
    return isinstance(text, str) and ("oss" in text or "LOSS" in text)


class Echoes:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._recent: collections.deque[Line] = collections.deque(maxlen=_LINES)
        self._held: collections.deque[Line] = collections.deque(maxlen=1024)
        self._last = ""
        self._wanted = 0

    def heard(self, text: str, moment: Line) -> None:
        # A logger formats a line for each handler, and then writes it.
        text = text.strip()[:_MOST_TEXT]
        if text != self._last:
            self._last = text
            self._held.append({"printed": text, **moment})

    def reached(self, update: int) -> None:
        """Takes the lines up to an update that has been judged, which may be long after it ran."""
        while self._held and self._held[0]["update"] <= update:
            line = self._held.popleft()
            if self._wanted:
                self._wanted -= 1
                self._log.write(line)
            else:
                self._recent.append(line)

    def trouble_began(self) -> None:
        """Writes the last few lines, and the next few."""
        while self._recent:
            self._log.write(self._recent.popleft())
        self._wanted = _LINES
