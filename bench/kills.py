#!/usr/bin/env python3
"""Kill `watch` at random moments, and check that no value is lost or doubled.

    bench/kills.py build/nanwatch

Four runs grow meanwhile, in writes that end anywhere in a line: rank logs that are rotated and
truncated, metric files, and a console beside the probe's logs. The values in the database must be
those written, and each verdict that of a daemon that was never killed. 1,000 kills take about five
minutes.
"""

import argparse
import contextlib
import json
import pathlib
import random
import sqlite3
import subprocess
import tempfile
import time
from typing import Any

from metric_files import event_of
from watcher import Watcher, report, require, until

BAD_STEP = 150
Value = tuple[str, int, int | None, int, float | None]  # Run, attempt, rank, step and loss.


class Job:
    def __init__(self, folder: pathlib.Path, chance: random.Random) -> None:
        self.folder, self.chance = folder, chance
        self.unwritten: dict[str, bytes] = {}
        self.values: list[Value] = []
        self.attempt, self.batch, self.step = 1, 0, 0
        self.rotations = [0, 0]
        self.add("csv/metrics.csv", b"step,loss\n")
        for rank in (0, 1):
            self.add_probe(rank, {"nanwatch_probe": 1, "rank": rank, "world": 2, "time": 1.8e9})

    def add(self, name: str, data: bytes) -> None:
        self.unwritten[name] = self.unwritten.get(name, b"") + data

    def add_probe(self, rank: int, line: dict[str, Any]) -> None:
        self.add(f"probed/output/launch001/rank{rank}-10{rank}.jsonl",
                 json.dumps(line, separators=(",", ":")).encode() + b"\n")

    def train(self) -> None:
        self.step += 1
        self.batch += 1
        loss = 2 + self.chance.randrange(1, 256) / 1024  # The same as a float32.
        for rank in (0, 1):
            bad = self.batch >= BAD_STEP + rank
            self.add(f"ranks/rank{rank}.log",
                     f"step {self.batch} | loss {'nan' if bad else loss}\n".encode())
            self.values.append(("ranks", self.attempt, rank, self.batch, None if bad else loss))
            self.add_probe(rank, {"update": self.step, "time": 1.8e9 + self.step, "loss": loss})
        self.add("csv/metrics.csv", f"{self.step},{loss}\n".encode())
        self.add("events/events.out.tfevents.1.a", event_of(self.step, "loss", loss))
        self.add("probed/output/launch001/part0001.log",
                 f"step {self.step} | loss {loss}\n".encode())
        self.values += [(run, 1, None, self.step, loss) for run in ("csv", "events", "probed")]

    def write(self, whole: bool = False) -> None:
        for name, data in self.unwritten.items():
            size = len(data) if whole else self.chance.randint(0, len(data))
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (self.folder / name).open("ab") as file:
                file.write(data[:size])
            self.unwritten[name] = data[size:]

    def rotate(self, rank: int) -> None:
        self.write(whole=True)
        log = self.folder / f"ranks/rank{rank}.log"
        for age in range(self.rotations[rank], -1, -1):
            pathlib.Path(f"{log}.{age}" if age else log).rename(f"{log}.{age + 1}")
        self.rotations[rank] += 1
        log.touch()

    def relaunch(self) -> None:
        self.attempt, self.batch = self.attempt + 1, 0
        for rank in (0, 1):
            (self.folder / f"ranks/rank{rank}.log").write_text("")


def stored(database: pathlib.Path) -> list[Value]:
    with contextlib.closing(sqlite3.connect(database, timeout=60)) as connection:
        return connection.execute("SELECT run, attempt, rank, step, value FROM series "
                                  "WHERE metric = 'loss' ORDER BY 1, 2, 3, 4").fetchall()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=pathlib.Path)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    program, chance = str(arguments.program.resolve()), random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        job = Job(folder, chance)
        job.train()
        job.write(whole=True)
        runs = ("csv", "events", "probed", "ranks")
        (folder / "runs.toml").write_text("".join(
            f'[[runs]]\nname = "{run}"\npaths = ["{folder / run}"]\n' for run in runs))
        flags = ("--config", str(folder / "runs.toml"), "--poll", "0.02", "--db")
        (folder / "calm").mkdir()

        # What a truncation destroys before it is stored, nobody can recover.
        def catch_up() -> None:
            job.train()
            job.write(whole=True)
            for database in ("killed.db", "calm.db"):
                until(lambda: len(stored(folder / database)) >= len(job.values), 60)

        with Watcher(program, folder / "calm", *flags, str(folder / "calm.db")):
            just_truncated = False
            for kill in range(arguments.kills):
                with Watcher(program, folder, *flags, "killed.db") as watcher:
                    if kill % 70 == 69:
                        catch_up()
                        job.relaunch()
                        just_truncated = True
                    for _ in range(chance.randrange(8)):
                        if chance.random() < 0.02:
                            # Truncated and renamed, both unseen, is what a reused inode shows.
                            if just_truncated:
                                catch_up()
                            just_truncated = False
                            job.rotate(chance.randrange(2))
                        job.train()
                        job.write()
                        time.sleep(chance.random() / 25)
                    watcher.process.kill()
            with Watcher(program, folder, *flags, "killed.db"):
                catch_up()

        expected = sorted(job.values, key=lambda value: (*value[:2], value[2] or 0, value[3]))
        for database in ("killed.db", "calm.db"):
            values = stored(folder / database)
            require((database, len(values), sorted(set(values) ^ set(expected), key=str)[:5]),
                    (database, len(expected), []))
        for run in runs:
            require(*(subprocess.run([program, "why", "--db", folder / database, "--run", run,
                                      "--json", "--no-scan"], capture_output=True, text=True)
                      .stdout.replace(f"{folder}/", "") for database in ("killed.db", "calm.db")))
    report(f"{arguments.kills:,} kills, {sum(job.rotations)} rotations, "
           f"{job.attempt - 1} truncations",
           f"none of {len(expected):,} values lost or doubled", "none", True)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
