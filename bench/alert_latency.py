#!/usr/bin/env python3
"""Measures the time from writing a bad line to its alert arriving at a webhook on loopback.

    bench/alert_latency.py build/nanwatch [--trials 30] [--folder DIR]

Each trial starts an attempt, logs healthy steps, and appends one NaN step at a random moment.
Exits 1 when a median misses its target.
"""

import argparse
import datetime
import http.server
import json
import os
import pathlib
import queue
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time

RANKS = 8
POLL_SECONDS = 1.0
TARGET_SECONDS = 0.1

arrivals: queue.Queue[tuple[str, float]] = queue.Queue()


class Webhook(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        arrived = time.monotonic()
        arrivals.put((json.loads(body)["update"], arrived))
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def arrival_of(update: str) -> float:
    while True:
        name, arrived = arrivals.get(timeout=60)
        if name == update:
            return arrived


def step(number: int, loss: str) -> bytes:
    now = f"{datetime.datetime.now():%Y-%m-%d %H:%M:%S},000"
    return "".join(f"{now} INFO [train.py:9] ({rank}/{RANKS}) Epoch 1, batch {number}, "
                   f"loss[loss={loss}, over 900.00 frames. ], tot_loss[loss=0.5, over 9000.00 "
                   "frames. ], batch size: 8, lr: 1.00e-03, \n" for rank in range(RANKS)).encode()


def measure(command: list[str], folder: pathlib.Path, piped: bool, trials: int) -> list[float]:
    """`piped` feeds the lines to the command's stdin instead of to train.log."""
    delays = []
    env = {"PATH": os.environ["PATH"]}  # No real destination or job of the caller's.
    with (folder / "train.log").open("wb") as log, subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL) as daemon:
        assert daemon.stdin
        sink = (daemon.stdin if piped else log).fileno()
        try:
            for trial in range(trials):
                for number in range(20):
                    os.write(sink, step(number, f"{random.uniform(0.4, 0.6):.4f}"))
                if trial > 0:
                    arrival_of("superseded")
                time.sleep(random.uniform(0, POLL_SECONDS) + (1 if trial == 0 else 0))
                bad = step(20, "nan")
                written = time.monotonic()
                os.write(sink, bad)
                delays.append(arrival_of("opened") - written)
        finally:
            daemon.terminate()
    return delays


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("nanwatch")
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--folder", help="where the log and database go; the default is $TMPDIR")
    args = parser.parse_args()
    server = http.server.HTTPServer(("127.0.0.1", 0), Webhook)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    nanwatch = os.path.abspath(args.nanwatch)
    flags = ["--listen", "127.0.0.1:0", "--webhook", f"http://127.0.0.1:{server.server_port}"]
    watch = [nanwatch, "watch", "train.log", *flags]
    ways = [("watch", watch, TARGET_SECONDS),
            ("run", [nanwatch, "run", *flags, "--", "cat"], TARGET_SECONDS),
            (f"watch, polling alone every {POLL_SECONDS:g} s",
             [*watch, "--no-inotify", "--poll", str(POLL_SECONDS)], POLL_SECONDS + TARGET_SECONDS)]
    missed = False
    print(f"{'bad line to webhook, ms':<34}{'median':>8}{'worst':>8}{'target':>8}")
    for name, command, target in ways:
        with tempfile.TemporaryDirectory(dir=args.folder) as folder:
            delays = measure(command, pathlib.Path(folder), name == "run", args.trials)
        median = statistics.median(delays)
        missed = missed or median > target
        print(f"{name:<34}{median * 1000:>8.1f}{max(delays) * 1000:>8.1f}{target * 1000:>8.0f}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
