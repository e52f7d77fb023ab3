#!/usr/bin/env python3
"""Time `why` against mtail, then queries and a restart on ten million stored records.

    bench/ingest.py build/nanwatch

Needs mtail, GNU time, 8 GB under TMPDIR, and about five minutes. Each time is the median wall
time of whole processes, run in turns on files in the page cache. Exits with 1 when an answer is
wrong or a target is missed.
"""

import argparse
import contextlib
import dataclasses
import functools
import json
import os
import pathlib
import re
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable

from icefall_logs import position, write_run
from other_logs import write_bars, write_loop
from watcher import Watcher, report, require, settle

RANKS = 64
RECORDS = 16250  # With the diagnostics, 1.3 million lines.
BAD_RECORDS = 100


@dataclasses.dataclass
class Cost:
    seconds: float
    mib: float
    cpu_seconds: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mib:.0f} MiB"


def run(*command: object) -> tuple[Cost, str]:
    # A child of Python would start out with Python's peak memory.
    began = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M %U %S", *map(str, command)], capture_output=True,
                          text=True)
    seconds = time.perf_counter() - began
    kib, user, system = map(float, done.stderr.split()[-3:])
    return Cost(seconds, kib / 1024, user + system), done.stdout


def in_turns(rounds: int, *cases: Callable[[], Cost]) -> list[Cost]:
    settle()
    costs = [[case() for case in cases] for _ in range(rounds)]
    return [Cost(statistics.median(cost.seconds for cost in own), max(cost.mib for cost in own),
                 statistics.median(cost.cpu_seconds for cost in own))
            for own in zip(*costs)]


def mtail(folder: pathlib.Path) -> Cost:
    cost, text = run("mtail", "-one_shot", "-one_shot_format", "prometheus", "-address",
                     "127.0.0.1", "-port", 0, "-logtostderr", "-logs", folder / "*", "-progs",
                     pathlib.Path(__file__).with_name("icefall.mtail"))
    require(re.findall(r"^nan_lines\S* (\d+)", text, re.M), [str(BAD_RECORDS)] * RANKS)
    return cost


class Bench:
    def __init__(self, program: str, folder: pathlib.Path, rounds: int) -> None:
        self.program, self.folder, self.rounds = program, folder, rounds
        self.database = folder / "a.db"

    def logs(self, name: str, records: int, tagged: bool = False) -> pathlib.Path:
        write_run(self.folder / name, RANKS, records, records - BAD_RECORDS, tagged)
        return self.folder / name

    def why(self, records: int, *arguments: object) -> Cost:
        cost, text = run(self.program, "why", "--json", *arguments)
        answer = json.loads(text)
        require((answer["records"], answer["onset"]["epoch"], answer["onset"]["step"],
                 answer["spread"]["kind"], len(answer["spread"]["affected_ranks"])),
                (RANKS * records, *position(records - BAD_RECORDS), "simultaneous", RANKS))
        return cost

    def store(self, records: int, logs: pathlib.Path) -> Cost:
        self.database.unlink(missing_ok=True)
        return self.why(records, logs, "--db", self.database)

    def series(self) -> Cost:
        cost, text = run(self.program, "series", "--db", self.database, "--rank", 37, "--points",
                         1000, "--json")
        rows = json.loads(text)["rows"]
        require((sum(row["count"] for row in rows), sum(row["nonfinite"] for row in rows)),
                (10 * RECORDS, BAD_RECORDS))
        return cost

    def restart(self, logs: pathlib.Path) -> Cost:
        began = time.perf_counter()
        with Watcher(self.program, self.folder, str(logs), "--db", str(self.database)) as watcher:
            require(watcher.records(), 10 * RANKS * RECORDS)
            return Cost(time.perf_counter() - began, watcher.peak_mib())

    def against_mtail(self, files: pathlib.Path) -> list[bool]:
        console = self.logs("console", RECORDS, tagged=True)
        peer, own, stored, tagged_peer, tagged = in_turns(
            self.rounds, lambda: mtail(files), lambda: self.why(RECORDS, files),
            lambda: self.store(RECORDS, files), lambda: mtail(console),
            lambda: self.why(RECORDS, console))
        with contextlib.closing(sqlite3.connect(self.database)) as database:
            require(database.execute("SELECT count(*) FROM series").fetchone(),
                    (13 * RANKS * RECORDS,))
        size = self.database.stat().st_size / (RANKS * RECORDS)
        return [report(case, f"{ours}: {theirs.seconds / ours.seconds:.1f}x mtail's "
                       f"{theirs.seconds:.1f} s", f"{goal}x", theirs.seconds >= goal * ours.seconds)
                for case, ours, theirs, goal in (
                    ("`why`, 64 files, 1.3 million lines", own, peer, 30),
                    ("`why`, the same in one tagged file", tagged, tagged_peer, 25),
                    ("`why --db`, every value stored", stored, peer, 10))
                ] + [report("Database, per training line", f"{size:.0f} bytes", "200", size <= 200)]

    def with_cores(self) -> list[bool]:
        """On one core, two and four, as far as the machine has them."""
        cores = sorted(os.sched_getaffinity(0))
        counts = [count for count in (1, 2, 4) if count <= len(cores)]

        def why(count: int) -> Cost:
            os.sched_setaffinity(0, cores[:count])
            cost = self.why(RECORDS, self.folder / "console")
            os.sched_setaffinity(0, cores)
            return cost

        costs = in_turns(self.rounds, *(functools.partial(why, count) for count in counts))
        return [report(f"`why`, the tagged file on {count} cores", f"{more.seconds:.2f} s: "
                       f"{costs[0].seconds / more.seconds:.1f}x as fast as on one",
                       "faster than on fewer", more.seconds < fewer.seconds)
                for count, fewer, more in zip(counts[1:], costs, costs[1:])]

    def other_kinds(self) -> list[bool]:
        # All three logs are about as large, so that the program's start weighs the same in each.
        loop_steps, bar_steps = 3_930_000, 4_400_000

        def why(path: pathlib.Path, parser: str, records: int, steps: int) -> Cost:
            cost, text = run(self.program, "why", "--json", path)
            answer = json.loads(text)
            require((answer["format"], answer["records"], answer["onset"]["step"]),
                    (parser, records, steps))
            return cost

        console, loop, bars = (self.folder / name for name in ("console/console.log", "a", "b"))
        write_loop(loop, loop_steps)
        write_bars(bars, bar_steps)
        costs = in_turns(3 * self.rounds, lambda: self.why(RECORDS, console),
                         lambda: why(loop, "generic", loop_steps, loop_steps),
                         lambda: why(bars, "hf-trainer", bar_steps // 80, bar_steps))
        tagged, *rates = (path.stat().st_size / cost.seconds / 1e6
                          for path, cost in zip((console, loop, bars), costs))
        return [report(case, f"{rate:.0f} MB/s, {rate / tagged:.0%} of the tagged file's "
                       f"{tagged:.0f}", "50%", 2 * rate >= tagged)
                for case, rate in zip(("A home-made loop", "99% bars and warnings"), rates)]

    def at_ten_times(self, files: pathlib.Path) -> list[bool]:
        many = self.logs("many", 10 * RECORDS)
        costs = in_turns(
            self.rounds, lambda: self.why(RECORDS, files), lambda: self.why(10 * RECORDS, many),
            lambda: self.store(RECORDS, files), lambda: self.store(10 * RECORDS, many))
        met = [report(f"{case}, ten times the lines",
                      f"{ten}: {ten.seconds / one.seconds:.1f}x the time of {one}, "
                      f"{ten.cpu_seconds / one.cpu_seconds:.1f}x its CPU time", "10.5x, 100 MiB",
                      ten.seconds <= 10.5 * one.seconds and ten.mib < 100)
               for case, one, ten in zip(("`why`", "`why --db`"), costs[::2], costs[1::2])]
        costs = in_turns(9, lambda: self.why(10 * RECORDS, "--db", self.database), self.series,
                         lambda: self.restart(many))
        return met + [
            report(case, f"{cost.seconds * 1000:.0f} ms", f"{goal} ms", cost.seconds * 1000 < goal)
            for case, cost, goal in zip(
                ("`why --db` with no path, 10.4 million records",
                 "A downsampled series of one rank", "Restart on that database, until it serves"),
                costs, (100, 100, 2000))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=pathlib.Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(str(arguments.program.resolve()), pathlib.Path(folder), arguments.rounds)
        files = bench.logs("files", RECORDS)
        met = (bench.against_mtail(files) + bench.with_cores() + bench.other_kinds()
               + bench.at_ten_times(files))
        return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
