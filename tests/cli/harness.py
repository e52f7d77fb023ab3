"""What the tests that drive the built program share."""

import json
import os
import pathlib
import subprocess
import tempfile
import time
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
NANWATCH = os.environ.get("NANWATCH", str(ROOT / "build" / "nanwatch"))
SAMPLES = ROOT / "sample_logs"


class ProgramTest(unittest.TestCase):
    """Runs each test in a folder of its own."""

    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="nanwatch-test-")
        self.addCleanup(folder.cleanup)
        self.dir = pathlib.Path(folder.name)

    def write(self, name, content, mode="wb"):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        return path

    def append(self, name, content):
        return self.write(name, content, "ab")

    def nanwatch(self, *args, status=None, **options):
        done = subprocess.run([NANWATCH, *map(str, args)], cwd=self.dir, capture_output=True,
                              text=True, timeout=120, **options)
        if status is not None:
            self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def answer(self, *args, **options):
        done = self.nanwatch(*args, "--json", **options)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        return json.loads(done.stdout)

    def until(self, condition, what="the condition", seconds=60):
        """Returns the first true value of `condition`. The limit only ends a hung test."""
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            self.assertLess(time.monotonic(), deadline, f"gave up waiting for {what}")
            time.sleep(0.02)
        return value
