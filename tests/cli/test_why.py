"""`why` as a user meets it."""

import gzip
import os
import pty
import re
import select
import shutil
import subprocess

import fake_trainer
from harness import NANWATCH, ROOT, SAMPLES, ProgramTest

DIVERGED = SAMPLES / "icefall" / "diverged"
LOG = fake_trainer.batches(0, 20) + fake_trainer.batches(20, 25, bad=True)


def gist(answer):
    return (answer["status"], answer["records"], answer["onset"]["step"],
            answer["last_finite"]["step"], answer["spread"])


class WhyTest(ProgramTest):
    def test_the_readme_shows_what_its_commands_print(self):
        readme = (ROOT / "README.md").read_text()
        sessions = re.findall(r"```console\n\$ (.*?)\n(.*?)```", readme, re.DOTALL)
        self.assertTrue(sessions)
        shutil.copytree(SAMPLES, self.dir / "sample_logs")
        (self.dir / "build").mkdir()
        (self.dir / "build" / "nanwatch").symlink_to(NANWATCH)
        for command, shown in sessions:
            with self.subTest(command=command):
                done = subprocess.run(["sh", "-c", command], cwd=self.dir, capture_output=True,
                                      text=True)
                self.assertEqual(done.stdout, shown, done.stderr)

    def test_the_exit_status_tells_a_script_the_verdict(self):
        self.nanwatch("why", SAMPLES / "icefall" / "healthy", status=0)
        self.nanwatch("why", DIVERGED, status=1)
        self.assertIn("no such file", self.nanwatch("why", "absent.log", status=2).stderr)
        self.assertIn("nothing to read", self.nanwatch("why", status=2).stderr)

    def test_a_folder_a_glob_a_gz_and_stdin_give_the_same_answer(self):
        expected = gist(self.answer("why", self.write("exp/train.log", LOG)))
        self.assertEqual(expected[:4], ("diverged", 50, 20, 19))
        self.write("exp/epoch-1.bin", os.urandom(5000))
        self.write("exp/core", bytes(range(256)))
        half = len(LOG) // 2
        packed = gzip.compress(LOG[:half].encode()) + gzip.compress(LOG[half:].encode())
        for path in ("exp", "exp/*.log", self.write("a.log.gz", packed)):
            with self.subTest(path=path):
                self.assertEqual(gist(self.answer("why", "--no-scan", path)), expected)
        self.assertEqual(gist(self.answer("why", "-", input=LOG)), expected)

    def test_the_way_a_log_was_saved_or_pasted_changes_nothing(self):
        clean = LOG.encode()
        expected = gist(self.answer("why", self.write("a.log", clean)))
        for name, content in {
            "CRLF": clean.replace(b"\n", b"\r\n"),
            "BOM": b"\xef\xbb\xbf" + clean,
            "colour": clean.replace(b"INFO", b"\x1b[1;32mINFO\x1b[0m"),
            "invalid UTF-8": clean.replace(b"\n", b"\n\xff\xc3(\n"),
            "glued": clean.replace(b"\n", b" "),
            "NULs": clean.replace(b"\n", b"\n" + bytes(5000), 3),
            "no last newline": clean.rstrip(),
            "prose": b"Hi, my loss is nan after batch 20:\n```\n" + clean + b"```\nAny idea?\n",
            "quoted": b"".join(b"> " + line for line in clean.splitlines(True)),
        }.items():
            with self.subTest(form=name):
                self.assertEqual(gist(self.answer("why", self.write("a.log", content))), expected)

    def test_an_unknown_log_is_never_healthy_and_the_refusal_says_what_to_do(self):
        done = self.nanwatch("why", self.write("a.log", "hello\nthe loss is fine\n"), status=2)
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, r"(?s)tried \S*a.log:2: the loss is fine.*--parsers DIR")
        self.assertIn("empty", self.nanwatch("why", self.write("b.log", ""), status=2).stderr)

    def test_format_forces_a_parser(self):
        self.nanwatch("why", DIVERGED, "--format", "megatron", status=2)
        self.assertIn("icefall", self.nanwatch("why", DIVERGED, "--format", "x", status=2).stderr)

    def test_a_cut_gzip_file_is_read_as_far_as_it_goes_and_says_so(self):
        answer = self.answer("why", self.write("a.log.gz", gzip.compress(LOG.encode())[:-12]))
        self.assertEqual((answer["onset"]["step"], answer["input"]["unreadable_files"]), (20, 1))

    def test_log_text_cannot_drive_the_terminal(self):
        log = self.write("a\x1b[2J.log", LOG + fake_trainer.line("Saving batch to x\x07\x9by.pt"))
        self.assertNotRegex(self.nanwatch("why", log, status=1).stdout, "[\x07\x1b\x9b]")

    def test_a_long_read_shows_progress_on_a_terminal(self):
        screen, terminal = pty.openpty()
        with open(screen, "rb", 0) as reader, open(terminal, "wb"), subprocess.Popen(
                [NANWATCH, "why", "-", self.write("a.log", LOG)], stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL, stderr=terminal, bufsize=0,
                env={**os.environ, "TERM": "xterm"}) as child:
            self.until(lambda: child.stdin.write(b"more\n")
                       and select.select([reader], [], [], 0)[0])
            self.assertRegex(reader.read(4096), rb"^\rreading \[[# ]+\] +\d+%")

    def test_colour_is_for_terminals_that_want_it(self):
        def on_a_terminal(**variables):
            screen, terminal = pty.openpty()
            subprocess.run([NANWATCH, "why", DIVERGED], stdout=terminal,
                           env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables})
            with open(screen, "rb", 0) as reader, open(terminal, "wb"):
                return reader.read(4096)
        self.assertIn(b"\x1b[1;31mDIVERGED", on_a_terminal())
        self.assertTrue(on_a_terminal(NO_COLOR="1").startswith(b"DIVERGED"))
        self.assertNotIn("\x1b", self.nanwatch("why", DIVERGED).stdout)
