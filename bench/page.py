#!/usr/bin/env python3
"""Time the live page and a report of a million-step run in headless Chromium.

    bench/page.py build/nanwatch

Needs chromium and chromedriver. Each time is the median from navigation to the drawn curve. Exits
with 1 when a spike is lost or the target is missed.
"""

import argparse
import contextlib
import json
import pathlib
import runpy
import statistics
import subprocess
import tempfile
import time
from typing import Any

from watcher import Watcher, report, require, settle, until

STEPS = 1_000_000
SPIKES = range(12_345, STEPS, 49_999)
DRIVER = pathlib.Path(__file__).resolve().parents[1] / "tests" / "e2e" / "browser.py"


def write_log(path: pathlib.Path) -> None:
    with path.open("w") as log:
        for step in range(STEPS):
            loss = 30 if step in SPIKES else 1 + 2000 / (step + 1000) + step * 7919 % 100 / 1000
            log.write(f"iter {step}: loss {loss:.4f}, time 41.00ms, mfu 38.00%\n")


def opening(browser: Any, case: str, url: str) -> bool:
    times = []
    for _ in range(5):
        browser.open("about:blank")
        began = time.perf_counter()
        browser.open(url)
        until(lambda: "Drag to zoom" in browser.text("#readout"))
        times.append(time.perf_counter() - began)
        require("30" in browser.all(".dygraph-axis-label-y"), True)
    seconds = statistics.median(times)
    return report(case, f"{seconds:.2f} s", "1 s", seconds < 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=pathlib.Path)
    program = str(parser.parse_args().program.resolve())
    with contextlib.ExitStack() as stack:
        folder = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write_log(folder / "job.log")
        subprocess.run([program, "report", "job.log", "-o", "job.html"], cwd=folder, check=True)
        embedded = (folder / "job.html").read_text().split('id="report">')[1].split("</script>")[0]
        loss = json.loads(embedded)["series"][0]
        require(sum(row[loss["columns"].index("max")] == 30 for row in loss["rows"]), len(SPIKES))
        watcher = stack.enter_context(Watcher(program, folder, "job.log"))
        until(lambda: watcher.records() == STEPS
              and watcher.get("/healthz")["unstored_records"] == 0)
        rows = watcher.get("/api/v1/runs/job/series?points=1000")["rows"]
        require(sum(row["max"] == 30 for row in rows), len(SPIKES))
        settle()
        browser = stack.enter_context(contextlib.closing(runpy.run_path(str(DRIVER))["Browser"]()))
        met = [opening(browser, "The live page, a million steps", watcher.address),
               opening(browser, "A report of the same", (folder / "job.html").as_uri())]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
