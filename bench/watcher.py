"""A daemon under measurement."""

import json
import os
import pathlib
import re
import subprocess
import time
import urllib.request
from collections.abc import Callable
from typing import Any


def until(condition: Callable[[], object], seconds: float = 300) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit("the daemon did not get there in time")
        time.sleep(0.01)


class Watcher:
    """`nanwatch watch`, with 1,024 descriptors. It is serving once the constructor returns."""

    def __init__(self, program: str, folder: pathlib.Path, *arguments: str) -> None:
        self.output = folder / "watcher.txt"
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                ["sh", "-c", 'ulimit -n 1024 && exec "$@"', "sh", program, "watch", *arguments,
                 "--no-scan", "--listen", "127.0.0.1:0"], cwd=folder, stdout=output, stderr=output)
        until(lambda: "http://" in self.output.read_text() or self.process.poll() is not None)
        self.address = re.findall(r"http://[\d.:]+", self.output.read_text())[0]

    def __enter__(self) -> "Watcher":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def get(self, route: str) -> Any:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.address + route, timeout=60) as reply:
            return json.load(reply)

    def records(self) -> int:
        return int(self.get("/api/v1/runs")["runs"][0]["records"])

    def cpu_seconds(self) -> float:
        tasks = pathlib.Path(f"/proc/{self.process.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    def peak_mib(self) -> float:
        status = pathlib.Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def report(case: str, figure: str, target: str, met: bool) -> bool:
    print(f"| {case} | {figure} | {target}{'' if met else ': MISSED'} |", flush=True)
    return met


def require(got: object, expected: object) -> None:
    if got != expected:
        raise SystemExit(f"wrong answer: {got}, not {expected}")


def settle() -> None:
    """Keeps the writing back of one case's files out of the next one's time."""
    os.sync()
