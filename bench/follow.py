#!/usr/bin/env python3
"""Measure `watch` on 16,384 growing files, and while idle.

    bench/follow.py build/nanwatch

Takes about six minutes. Exits with 1 when an answer is wrong or a target is missed.
"""

import argparse
import contextlib
import os
import pathlib
import sqlite3
import tempfile
import threading
import time

from icefall_logs import lines_of, position, rank_file
from watcher import Watcher, report, require, settle, until

MANY = 16384


def append(path: pathlib.Path, text: str) -> None:
    fd = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
    os.write(fd, text.encode())
    os.close(fd)


def start_run(folder: pathlib.Path, ranks: int) -> list[pathlib.Path]:
    (folder / "exp").mkdir()
    paths = [rank_file(folder / "exp", rank) for rank in range(ranks)]
    for path, text in zip(paths, lines_of(0, ranks)):
        append(path, text)
    settle()
    return paths


def busy(program: str, folder: pathlib.Path, seconds: int, *flags: str) -> bool:
    """Each rank logs once a second, and one goes NaN ten seconds before the end."""
    paths = start_run(folder, MANY)
    bad_rank, bad_record = 11111, seconds - 10
    delays: list[float] = []
    lag = 0.0
    with Watcher(program, folder, "exp", *flags) as watcher:
        def await_incident(written: float) -> None:
            until(lambda: "DIVERGED" in watcher.output.read_text())
            delays.append(time.monotonic() - written)

        until(lambda: watcher.records() == MANY)
        began, cpu = time.monotonic(), watcher.cpu_seconds()
        for record in range(1, seconds + 1):
            bad = range(bad_rank, bad_rank + (record >= bad_record))
            for rank, text in enumerate(lines_of(record, MANY, bad)):
                append(paths[rank], text)
                if (rank, record) == (bad_rank, bad_record):
                    threading.Thread(target=await_incident, args=[time.monotonic()]).start()
            lag = max(lag, record + 1 - watcher.records() / MANY)
            time.sleep(max(0, began + record - time.monotonic()))
        rate = seconds / (time.monotonic() - began)
        load = (watcher.cpu_seconds() - cpu) / seconds
        until(lambda: watcher.records() == MANY * (seconds + 1) and delays)
        answer = watcher.get("/api/v1/runs/exp")
        spread = answer["spread"]
        require((answer["onset"]["step"], spread["kind"], spread["origin_ranks"]),
                (position(bad_record)[1], "isolated", [bad_rank]))
        until(lambda: watcher.get("/healthz")["unstored_records"] == 0)
        peak = watcher.peak_mib()
    with contextlib.closing(sqlite3.connect(folder / "nanwatch.db")) as database:
        require(database.execute("SELECT count(*) FROM records").fetchone(),
                (MANY * (seconds + 1),))
    return report(f"`{' '.join(('watch', *flags))}`, 16,384 files, {rate:.2f} lines a second each",
                  f"NaN reported in {delays[0]:.2f} s; counts at most {lag:.1f} s behind; "
                  f"{peak:.0f} MiB; {load:.0%} of a core", "2 s, 300 MiB",
                  delays[0] < 2 and peak < 300 and rate > 0.99 and lag < 5)


def idle(program: str, folder: pathlib.Path, ranks: int, goal: float) -> bool:
    start_run(folder, ranks)
    with Watcher(program, folder, "exp") as watcher:
        until(lambda: watcher.records() == ranks)
        time.sleep(30 if ranks == MANY else 2)  # Many quiet files back off.
        cpu = watcher.cpu_seconds()
        time.sleep(30)
        load = (watcher.cpu_seconds() - cpu) / 30
    return report(f"`watch`, idle, {ranks:,} files", f"{load:.2%} of a core", f"{goal:.1%}",
                  load < goal)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=pathlib.Path)
    parser.add_argument("--seconds", type=int, default=90, help="how long the files grow")
    arguments = parser.parse_args()
    program = str(arguments.program.resolve())
    with contextlib.ExitStack() as stack:
        def folder() -> pathlib.Path:
            return pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))

        met = [busy(program, folder(), arguments.seconds),
               busy(program, folder(), arguments.seconds, "--no-inotify"),
               idle(program, folder(), 64, 0.005), idle(program, folder(), MANY, 0.05)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
