"""Only what this launch wrote, and goes on writing, stops it or changes its exit status."""

import os
import signal

from acting import ANY_PORT, ActingTest
from harness import NANWATCH

STOPPED = 128 + signal.SIGTERM
FATAL = "RuntimeError: Function 'LogBackward0' returned nan values in its 0th output."
# Lines without a time, so that nothing but the watching tells old from new.
SHELL = f"""
good() {{ for i in $(seq $1 10 $2); do echo "iter $i: loss 2.$((9000 - i)), time 9.50ms"; done; }}
bad() {{ for i in $(seq $1 10 $2); do echo "iter $i: loss nan, time 9.50ms"; done; }}
dying() {{ for n in $(seq $1 10 9000); do bad $n $n; sleep 0.1; done; }}
fatal() {{ echo "{FATAL}"; }}
await_go() {{ until [ -e ../go ]; do sleep 0.05; done; }}
"""


class OwnEvidenceTest(ActingTest):
    def launch(self, number, before, path, job):
        """In a folder of its own, runs `before`, and at once `job` under nanwatch."""
        (self.dir / f"{number}/exp").mkdir(parents=True)
        return self.start("sh", "-c", f'{SHELL} cd {number}; {before}; exec "$@"', "sh",
                          NANWATCH, "run", path, "--run", "exp", "--on-diverge", "stop",
                          "--no-scan", *ANY_PORT, "--", "sh", "-c", SHELL + job)

    def check(self, cases):
        jobs = [self.launch(number, *case[:3]) for number, case in enumerate(cases)]
        for job, (*case, status, answer) in zip(jobs, cases):
            with self.subTest(case):
                self.assertEqual(job.wait(120), status, job.said())
                self.assertRegex(job.said(), answer)

    def test_what_was_on_disk_does_not_hide_a_death(self):
        self.check([
            ("good 0 900 >exp/z.log", "exp", "good 0 100; dying 110", STOPPED, "NaN +step 110"),
            ("good 0 900 >exp/z.log", "exp/*.log", "dying 0 >exp/a.log", STOPPED, "NaN +step 0"),
            ("good 0 300 >exp/a.log", "exp/a.log", "bad 310 400 >>exp/a.log", 1, "NaN +step 310"),
            ("good 0 900 >exp/a.log", "exp", "(good 0 100; bad 110 200) >exp/a.log", 1,
             "NaN +step 110"),
            ("(good 0 100; bad 110 200) >exp/a.log", "exp", "good 0 100; dying 110", STOPPED,
             "NaN +step 110"),
        ])

    def test_what_was_on_disk_does_not_condemn_the_job(self):
        dead = "(good 0 300; bad 310 400) >exp/a.log"
        self.check([
            ("fatal >exp/old.err", "exp", "good 0 100", 0, "HEALTHY"),
            (dead, "exp/a.log", "good 410 500 >>exp/a.log", 0, "HEALTHY.*attempt 2"),
            (dead, "exp", "bad 410 410 >>exp/a.log", 0, "attempt 2"),
            (dead, "exp", "mv exp/a.log exp/b.log", 0, "logged no training record"),
            (dead, "exp", "tail -n 20 exp/a.log; good 200 260", 0, "HEALTHY"),
        ])

    def test_a_job_that_is_left_alone_is_told_why_once(self):
        cases = [
            (":", "exp", "good 0 300; bad 310 400; await_go", 0, "may be a reprint"),
            (":", "exp", "good 0 300; fatal; await_go; good 310 320", 0, "a message counts only"),
            (":", "exp", "good 0 300; fatal; await_go", 1, "a message counts only"),
            (":", "exp", "good 0 50; bad 5000 5100 >exp/other.log; await_go", 0,
             "does not show the trouble"),
        ]
        jobs = [self.launch(number, *case[:3]) for number, case in enumerate(cases)]
        for job, case in zip(jobs, cases):
            self.until(lambda: case[-1] in job.said(), case[2])
        self.write("go", "")
        for job, case in zip(jobs, cases):
            with self.subTest(case):
                self.assertEqual(job.wait(60), case[3], job.said())
                self.assertEqual(job.said().count("the job is left alone"), 1)

    def test_a_message_stops_a_job_that_then_hangs(self):
        self.write("rules.toml", "[stall]\nquiet_seconds = 0.2\nbusy_seconds = 0.2\n")
        self.nanwatch("run", "--rules", "rules.toml", "--on-diverge", "stop", "--no-scan",
                      *ANY_PORT, "--", "sh", "-c", SHELL + "good 0 300; fatal; sleep 1000",
                      status=STOPPED)

    def test_the_database_gives_way_on_a_full_disk_unless_it_was_named(self):
        self.env["TMPDIR"] = str(self.dir)
        for run, flags, kept in [("a", [], []), ("b", ["--db", ".nanwatch/b/my.db"], ["my.db"])]:
            with self.subTest(run):
                folder = self.dir / ".nanwatch" / run
                (folder / "output/launch001").mkdir(parents=True)
                os.symlink("/dev/full", folder / "output/launch001/part0001.log")
                done = self.nanwatch("run", "--run", run, *flags, *ANY_PORT, "--", "sh", "-c",
                                     SHELL + "good 0 300; sleep 0.5; bad 310 400")
                self.assertIn("first NaN", done.stderr)
                self.assertEqual([path.name for path in folder.glob("*.db*")], kept)
