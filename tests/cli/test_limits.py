"""Input past a limit is cut or refused, says so, and costs little memory."""

import json
import os
import re
import resource
import subprocess
import urllib.error
import urllib.request
import zlib

import fake_trainer
from acting import ANY_PORT, ActingTest
from harness import NANWATCH, ProgramTest

BEFORE = fake_trainer.batches(0, 20).encode()
AFTER = fake_trainer.batches(20, 25, bad=True).encode()
MIB = 1 << 20
MOST_GROWTH = 64 * MIB
MOST_CPU_SECONDS = 120  # It ends a runaway, even under a sanitizer; it measures nothing.


class LimitsTest(ProgramTest):
    def measured(self, path, pieces=()):
        """The answer of `why`, its messages, and the most memory that it used."""
        # ASan would otherwise keep freed memory.
        env = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=1"}
        with open(self.dir / ".out", "w+") as out, open(self.dir / ".err", "w+") as err:
            child = subprocess.Popen([NANWATCH, "why", "--json", path], cwd=self.dir, env=env,
                                     stdin=subprocess.PIPE, stdout=out, stderr=err)
            resource.prlimit(child.pid, resource.RLIMIT_CPU, (MOST_CPU_SECONDS,) * 2)
            with child.stdin:
                child.stdin.writelines(pieces)
            _, child.returncode, usage = os.wait4(child.pid, 0)
        self.assertTrue(os.WIFEXITED(child.returncode), "it was killed")
        text = (self.dir / ".out").read_text()
        return json.loads(text or "null"), (self.dir / ".err").read_text(), usage.ru_maxrss * 1024

    def bounded(self, path, pieces=()):
        usual = self.measured("-", [BEFORE, AFTER])[2]
        answer, said, memory = self.measured(path, pieces)
        self.assertLess(memory - usual, MOST_GROWTH)
        return answer, said

    def test_a_line_of_a_gigabyte_is_cut_and_counted(self):
        answer, _ = self.bounded("-", [BEFORE, *[b"x" * MIB] * 1024, b"\n", AFTER])
        self.assertEqual((answer["onset"]["step"], answer["input"]["cut_lines"]), (20, 1))
        self.assertIn("1 line cut at the limit of 256 KiB", str(answer["findings"]))

    def test_a_binary_file_is_refused(self):
        answer, said = self.bounded(self.write("a.log", bytes(range(256)) * 4096))
        self.assertIsNone(answer)
        self.assertIn("it is not text", said)

    def test_a_gzip_bomb_is_refused(self):
        packer = zlib.compressobj(9, wbits=31)
        member = packer.compress(b"x" * 16 * MIB) + packer.flush()
        answer, said = self.bounded(self.write("a.log.gz", member * 640))
        self.assertIsNone(answer)
        self.assertIn("400 times", said)

    def test_a_million_metric_names_do_not_stop_detection(self):
        def line(step):
            names = ", ".join(f"m{step}x{index}=1" for index in range(400))
            loss = "nan" if step >= 2490 else 1 / step
            return f"Epoch 1, batch {step}, loss[loss={loss}, {names}], batch size: 4\n".encode()
        answer, _ = self.bounded("-", map(line, range(1, 2501)))
        self.assertEqual((answer["records"], answer["onset"]["step"]), (2500, 2490))
        self.assertGreater(answer["input"]["over_limit_lines"], 2000)

    def test_a_rank_of_two_billion_is_no_rank(self):
        absurd = fake_trainer.record(20, float("nan"), 2_000_000_000, 2_000_000_001).encode()
        answer, _ = self.bounded("-", [BEFORE, absurd])
        self.assertEqual((answer["world_size"], answer["onset"]["rank"]), (2, None))
        self.assertEqual(answer["input"]["over_limit_lines"], 1)

    def test_a_folder_is_searched_eight_deep(self):
        self.write("exp/" + "d/" * 8 + "a.log", BEFORE)
        self.write("exp/" + "d/" * 9 + "a.log", AFTER)
        answer, said, _ = self.measured("exp")
        self.assertEqual(answer["records"], 40)
        self.assertIn("more than 8 folders deep", said)

    def test_too_many_files_are_refused(self):
        for index in range(256):
            self.write(f"exp/{index}.log", "")
        said = self.nanwatch("why", *["exp"] * 513, status=2).stderr
        self.assertIn("more than 131072 possible logs", said)

    def test_only_the_latest_attempts_are_described(self):
        launches = (f"iter 1: loss 3.{n}\niter 2: loss 2.{n}\n".encode() for n in range(1000, 1210))
        answer, _, _ = self.measured("-", launches)
        self.assertEqual((answer["attempts"], len(answer["earlier_attempts"])), (210, 200))

    def test_a_configuration_file_of_over_a_mebibyte_is_refused(self):
        path = self.write("c.toml", "#" * MIB + "\n")
        self.assertIn("limit", self.nanwatch("check", "--config", path, status=2).stderr)

    def test_link_loops_and_a_fifo_in_a_folder_are_passed_over(self):
        self.write("exp/train.log", BEFORE + AFTER)
        (self.dir / "exp" / "again").symlink_to(".")
        (self.dir / "exp" / "self.log").symlink_to("self.log")
        (self.dir / "exp" / "link.log").symlink_to("train.log")
        os.mkfifo(self.dir / "exp" / "pipe.log")
        answer, _ = self.bounded("exp")
        self.assertEqual((answer["records"], answer["input"]["files"]), (50, 1))
        self.assertIn("no text to read", self.nanwatch("why", "exp/pipe.log", status=2).stderr)
        self.assertIn("exp/self.log", self.nanwatch("why", "exp/self.log", status=2).stderr)


class ManyRunsTest(ActingTest):
    def watch_folders(self, *args):
        self.write("c.toml", '[[runs]]\nfolders = "sweep/*/exp"\n')
        return self.start(NANWATCH, "watch", "--config", "c.toml", *ANY_PORT, *args)

    def test_over_the_limit_on_runs_the_daemon_is_not_healthy(self):
        for index in range(4098):
            (self.dir / f"sweep/{index}/exp").mkdir(parents=True)
        daemon = self.watch_folders("--db", "off")
        address = self.until(lambda: re.findall(r"http://127\.0\.0\.1:\d+", daemon.said()))[-1]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def problems():
            try:
                return opener.open(address + "/healthz").close()
            except urllib.error.HTTPError as reply:
                return json.load(reply)["problems"]
        self.assertEqual(self.until(problems),
                         ["the limit of 4096 runs is reached, and 2 are not watched"])
        self.assertEqual(daemon.said().count("is not watched"), 2)

    def test_folders_of_one_name_keep_their_runs_over_a_restart(self):
        for folder, batches in (("b", 2), ("c", 3)):
            self.write(f"sweep/{folder}/exp/a.log", fake_trainer.batches(0, batches))
        daemon = self.watch_folders()
        self.read_up_to(daemon, 6, "exp-2")
        daemon.end()
        self.write("sweep/a/exp/a.log", fake_trainer.batches(0, 1))
        daemon = self.watch_folders()
        for run, records in (("exp", 4), ("exp-2", 6), ("exp-3", 2)):
            self.assertEqual(self.read_up_to(daemon, records, run)["records"], records)
