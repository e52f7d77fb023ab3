"""The process's log. A thread writes it, so a slow disk never delays the job."""

from __future__ import annotations

import collections
import contextlib
import functools
import json
import os
import socket
import time
from typing import Any, BinaryIO, Callable, Dict

from .guard import switch_off, torch

Line = Dict[str, Any]

MOST_BYTES = 64 << 20
_MOST_QUEUED = 1 << 16
_MOST_BATCH_FILES = 4
# What each launcher calls the rank and the number of ranks. The innermost comes first.
_RANK_VARIABLES = [("RANK", "WORLD_SIZE"), ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
                   ("PMI_RANK", "PMI_SIZE"), ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")]


def rank_and_world() -> tuple[int, int]:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    for names in _RANK_VARIABLES:
        rank, world = (os.environ.get(name, "") for name in names)
        if rank.isdigit() and world.isdigit():
            return int(rank), int(world)
    return 0, 1


def _create_private(path: str) -> int:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)


class Log:
    """Only `flush` touches the disk. Lines that come before `begin` are dropped."""

    def __init__(self, folder: str, batch_folder: str, level: str) -> None:
        self._folder, self._batch_folder, self._level = folder, batch_folder, level
        self._queue: collections.deque[Line | Callable[[], None]] = collections.deque()
        self._file: int | None = None
        self._batch_files: collections.deque[str] = collections.deque()
        self.rank: int | None = None
        self.size = 0
        self.has_news = False  # A fault waits to be written.

    def begin(self) -> None:
        """Starts a file, unless there is one for the rank that the process has now."""
        rank, world = rank_and_world()
        if rank == self.rank:
            return
        self.rank = rank
        self._queue.append(functools.partial(self._open, f"rank{rank}-{os.getpid()}.jsonl"))
        self.write({"nanwatch_probe": 1, "rank": rank, "world": world, "host": socket.gethostname(),
                    "level": self._level, "torch": str(torch.__version__),
                    "time": round(time.time(), 3)})

    def write(self, line: Line) -> None:
        if self.rank is None:
            return
        self._queue.append(line)
        self.has_news = self.has_news or "fault" in line
        if "off" in line:
            return
        if len(self._queue) > _MOST_QUEUED:
            switch_off(f"the disk of {self._folder} does not keep up")
        elif self.size > MOST_BYTES:
            switch_off(f"its log has reached the limit of {MOST_BYTES >> 20} MiB")

    def save_batch(self, update: int, save: Callable[[BinaryIO], None]) -> None:
        """Has `save` fill a file, and then says so in a line."""
        launch = os.path.basename(self._folder)
        name = f"{launch}-rank{self.rank}-{os.getpid()}-update{update}.pt"
        self._queue.append(functools.partial(self._save, name, save))

    def flush(self) -> None:
        self.has_news = False
        lines: list[Line] = []
        for _ in range(len(self._queue)):
            item = self._queue.popleft()
            if isinstance(item, dict):
                lines.append(item)
            else:
                self._append(lines)
                lines.clear()
                item()
        self._append(lines)

    def _open(self, name: str) -> None:
        self._file = _create_private(os.path.join(self._folder, name))

    def _append(self, lines: list[Line]) -> None:
        data = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines).encode()
        self.size += len(data)
        while data and self._file is not None:
            data = data[os.write(self._file, data):]

    def _save(self, name: str, save: Callable[[BinaryIO], None]) -> None:
        path = os.path.join(self._batch_folder, name)
        self._batch_files.append(path)
        if len(self._batch_files) > _MOST_BATCH_FILES:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._batch_files.popleft())
        with open(_create_private(path), "wb") as file:
            save(file)
        self._append([{"batch_file": os.path.relpath(path, self._folder)}])
