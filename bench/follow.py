#!/usr/bin/env python3
"""Measure `watch` on 16,384 growing files, on 100,000 ranks, and while idle.

    bench/follow.py build/nanwatch

Takes about twelve minutes. Exits with 1 when an answer is wrong or a target is missed.
"""

import argparse
import contextlib
import dataclasses
import os
import pathlib
import sqlite3
import tempfile
import threading
import time

from icefall_logs import lines_of, position, rank_file
from watcher import Watcher, report, require, settle, until

MANY = 16384


@dataclasses.dataclass
class Load:
    ranks: int
    pause: int  # Seconds between a rank's lines.
    most_mib: int
    most_cpu: float | None = None
    tagged: bool = False
    flags: tuple[str, ...] = ()

    def __str__(self) -> str:
        return (f"`{' '.join(('watch', *self.flags))}`, {self.ranks:,} "
                f"{'ranks in one file' if self.tagged else 'files'}, a line every {self.pause} s")

    def lines(self, record: int, bad: range = range(0)) -> list[str]:
        return list(lines_of(record, self.ranks, bad, "[1,{}]<stdout>:" * self.tagged))


LOADS = {"busy": Load(MANY, 1, 300, 0.4), "polled": Load(MANY, 1, 300, flags=("--no-inotify",)),
         "files": Load(100_000, 10, 600), "console": Load(100_000, 10, 600, tagged=True)}


def append(path: pathlib.Path, text: str) -> None:
    fd = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
    os.write(fd, text.encode())
    os.close(fd)


def start_run(folder: pathlib.Path, load: Load) -> list[pathlib.Path]:
    (folder / "exp").mkdir()
    paths = [rank_file(folder / "exp", rank) for rank in range(load.ranks)]
    if load.tagged:
        paths = [folder / "exp/console.log"] * load.ranks
    for path, text in zip(paths, load.lines(0)):
        append(path, text)
    settle()
    return paths


def busy(program: str, folder: pathlib.Path, seconds: int, load: Load) -> bool:
    """The ranks log in turn at an even pace, and one goes NaN twenty seconds before the end."""
    paths = start_run(folder, load)
    records = seconds // load.pause
    bad_rank, bad_record = 11111, records - 20 // load.pause + 1
    delays: list[float] = []
    with Watcher(program, folder, "exp", *load.flags) as watcher:
        def await_incident(written: float) -> None:
            until(lambda: "DIVERGED" in watcher.output.read_text())
            delays.append(time.monotonic() - written)

        until(lambda: watcher.records() == load.ranks)
        began, cpu = time.monotonic(), watcher.cpu_seconds()
        for record in range(1, records + 1):
            lines = load.lines(record, range(bad_rank, bad_rank + (record >= bad_record)))
            for rank, text in enumerate(lines):
                if rank % 256 == 0:
                    due = began + load.pause * (record - 1 + rank / load.ranks)
                    time.sleep(max(0, due - time.monotonic()))
                append(paths[rank], text)
                if (rank, record) == (bad_rank, bad_record):
                    threading.Thread(target=await_incident, args=[time.monotonic()]).start()
        took = time.monotonic() - began
        share = (watcher.cpu_seconds() - cpu) / took
        until(lambda: watcher.records() == load.ranks * (records + 1) and delays)
        answer = watcher.get("/api/v1/runs/exp")
        spread = answer["spread"]
        require((answer["onset"]["step"], spread["kind"], spread["origin_ranks"]),
                (position(bad_record)[1], "isolated", [bad_rank]))
        until(lambda: watcher.get("/healthz")["unstored_records"] == 0)
        peak = watcher.peak_mib()
    began = time.monotonic()
    with Watcher(program, folder, "exp", *load.flags) as watcher:
        until(lambda: watcher.records() == load.ranks * (records + 1))
        restart = time.monotonic() - began
        time.sleep(10)
        restarted_peak = watcher.peak_mib()
    with contextlib.closing(sqlite3.connect(folder / "nanwatch.db")) as database:
        require(database.execute("SELECT count(*) FROM records").fetchone(),
                (load.ranks * (records + 1),))
    return report(f"{load}, written in {took:.0f} s of {seconds}",
                  f"NaN reported in {delays[0]:.2f} s; {peak:.0f} MiB; {share:.0%} of a core; "
                  f"a restart takes {restart:.1f} s and {restarted_peak:.0f} MiB",
                  f"2 s, {load.most_mib} MiB" + (f", {load.most_cpu:.0%}" if load.most_cpu else ""),
                  delays[0] < 2 and max(peak, restarted_peak) < load.most_mib
                  and took < 1.02 * seconds and share < (load.most_cpu or 2))


def idle(program: str, folder: pathlib.Path, ranks: int, goal: float) -> bool:
    start_run(folder, Load(ranks, 1, 0))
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
    parser.add_argument("cases", nargs="*", default=[*LOADS, "idle"],
                        help=f"some of: {', '.join(LOADS)}, idle")
    parser.add_argument("--seconds", type=int, default=90, help="how long the files grow")
    arguments = parser.parse_args()
    program = str(arguments.program.resolve())
    met = []
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
            if case == "idle":
                met += [idle(program, pathlib.Path(one), 64, 0.005),
                        idle(program, pathlib.Path(other), MANY, 0.05)]
            else:
                met.append(busy(program, pathlib.Path(one), arguments.seconds, LOADS[case]))
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
