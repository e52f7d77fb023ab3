"""A closer look, at the level `modules`, where the launch before this one died."""

from __future__ import annotations

import glob
import json
import os
from typing import NamedTuple

_MARGIN = 200  # Updates. Those that a loss scaler skips are not in the optimizer's count.


class Death(NamedTuple):
    update: int
    resumed_at: int | None

    def is_near(self, update: int, resumed_at: int | None) -> bool:
        """Whether this launch may be about to die there, or have only just passed the place."""
        if resumed_at is None or self.resumed_at is None:
            # It starts no earlier than that launch did, unless it went back to an older checkpoint.
            return update <= self.update + _MARGIN
        margin = max(_MARGIN, self.update // 100)
        return abs(resumed_at + update - self.resumed_at - self.update) <= margin


def death_before(folder: str, rank: int) -> Death | None:
    """What this rank's log says in the launch before the one that writes to `folder`."""
    launches = glob.glob(os.path.join(glob.escape(os.path.dirname(folder)), "*"))
    before = max((each for each in launches if each < folder), default=None)
    logs = before and glob.glob(os.path.join(glob.escape(before), f"rank{rank}-*.jsonl"))
    if not logs:
        return None
    update = resumed_at = None
    with open(max(logs, key=os.path.getmtime), "rb") as file:
        for line in file:
            if line.startswith(b'{"update"') or not line.endswith(b"}\n"):
                continue
            if line.startswith(b'{"fault"'):
                update = json.loads(line)["update"]
            elif line.startswith(b'{"recovered"'):
                update = None
            elif line.startswith(b'{"resumed_at"'):
                resumed_at = json.loads(line)["resumed_at"]
    return None if update is None else Death(update, resumed_at)
