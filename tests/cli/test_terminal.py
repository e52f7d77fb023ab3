"""`nanwatch run` on a terminal."""

import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import sys
import termios

import fake_trainer
from acting import ActingTest
from harness import NANWATCH

JOB = r"""
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
print("terminal", os.isatty(1), os.isatty(2), *os.get_terminal_size(1))
while os.get_terminal_size(2).columns == 93:
    signal.sigwait([signal.SIGWINCH])
print("resized", *os.get_terminal_size(2))
print(open("lines").read(), end="\r\x1b[32m 50%|##   |\x1b[0m")
print("typed", input())
"""


class TerminalTest(ActingTest):
    def test_the_job_has_a_terminal_of_the_same_size_and_our_lines_start_their_own(self):
        self.write("lines", fake_trainer.batches(0, 20) + fake_trainer.batches(20, 22, bad=True))
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        os.set_blocking(screen, False)
        shown = bytearray()

        def resize(columns):
            fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("4H", 31, columns, 0, 0))

        def shows(text):
            with contextlib.suppress(BlockingIOError):
                shown.extend(os.read(screen, 65536))
            return text in shown

        resize(93)
        job = subprocess.Popen(["setsid", "--ctty", NANWATCH, "run", "--listen", "off", "--",
                                sys.executable, "-c", JOB], cwd=self.dir, stdin=terminal,
                               stdout=terminal, stderr=terminal,
                               env={**self.env, "TERM": "xterm", "NO_COLOR": ""})
        self.addCleanup(job.kill)
        self.until(lambda: shows(b"terminal True True 93 31\r\n"))
        resize(120)
        self.until(lambda: shows(b"resized 120 31\r\n") and shows(b"\x1b[1;31mDIVERGED"))
        os.write(screen, b"yes\n")
        self.until(lambda: shows(b"typed yes\r\n") and shows(b"first NaN"))
        self.assertEqual(job.wait(60), 0)
        self.assertIn(b"\r\x1b[32m 50%|##   |\x1b[0m\r\nnanwatch: ", shown)
        self.assertNotIn(b"\r\r\n", shown)
