"""`nanwatch run`: the job must not be able to tell that it is wrapped."""

import os
import pty
import random
import shlex
import shutil
import signal
import subprocess
import sys

import fake_trainer
from acting import ANY_PORT, TRAINER, ActingTest, watcher_of
from harness import NANWATCH

HEALTHY = fake_trainer.start() + fake_trainer.batches(0, 20)
DIVERGED = HEALTHY + fake_trainer.batches(20, 140, bad=True)
AWAIT_GO = "until [ -e go ]; do sleep 0.02; done"


class RunTest(ActingTest):
    def setUp(self):
        super().setUp()
        self.write("healthy", HEALTHY)
        self.write("diverged", DIVERGED)

    def argv(self, script, *flags):
        return [NANWATCH, "run", *ANY_PORT, *flags, "--", "sh", "-c", script]

    def wrap(self, script, *flags, **options):
        return self.nanwatch(*self.argv(script, *flags)[1:], **options)

    def test_both_streams_pass_byte_for_byte_and_stdin_reaches_the_job(self):
        noise = random.Random(1).randbytes(3 << 20)
        done = subprocess.run(self.argv("tee copy; head -c 99999 copy >&2"), cwd=self.dir,
                              env=self.env, input=noise, capture_output=True, timeout=120)
        self.assertEqual(done.returncode, 0)
        self.assertTrue(done.stdout == noise)
        self.assertTrue(noise[:1000] in done.stderr and noise[99000:99999] in done.stderr)

    def test_streams_that_share_a_file_keep_their_order(self):
        script = "for i in $(seq 500); do echo out $i; echo err $i >&2; done"
        done = subprocess.run(self.argv(script), cwd=self.dir, env=self.env, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120)
        lines = [line for line in done.stdout.splitlines() if line[:4] in ("out ", "err ")]
        self.assertEqual(lines, [f"{stream} {i + 1}" for i in range(500)
                                 for stream in ("out", "err")])

    def test_the_status_is_the_jobs_unless_it_hides_a_divergence(self):
        job = self.start(*self.argv(f"cat diverged; {AWAIT_GO}; sleep 0.6; cat later",
                                    "--run", "exp"))
        self.read_up_to(job, 280)
        self.write("later", fake_trainer.batches(140, 141, bad=True))
        self.write("go", "")
        self.assertEqual(job.wait(60), 1)
        for script, status in [("cat healthy", 0), ("echo nothing to see", 0), ("cat diverged", 0),
                               ("cat diverged; exit 7", 7), ("kill -KILL $$", 137)]:
            with self.subTest(script):
                self.wrap(script, status=status)
        self.assertIn("cannot run ./absent",
                      self.nanwatch("run", "--", "./absent", status=127).stderr)

    def test_a_job_that_is_over_at_once_still_alerts_and_gets_its_answer(self):
        receiver = self.receiver()
        done = self.wrap("cat diverged", "--run", "exp", "--webhook", receiver.url, status=0)
        self.assertEqual(done.stdout, DIVERGED)
        self.assertIn("DIVERGED", done.stderr)
        onset = receiver.updates("opened")[0]["onset"]
        self.assertEqual((self.dir / onset["file"]).read_text().splitlines()[onset["line"] - 1],
                         DIVERGED.splitlines()[42])

    def test_its_own_words_do_not_change_what_the_jobs_log_says(self):
        with (self.dir / "slurm.out").open("w") as out:
            subprocess.run(self.argv("cat diverged"), cwd=self.dir, env=self.env, stdout=out,
                           stderr=out, timeout=120)
            self.write("healthy", fake_trainer.start() + fake_trainer.batches(0, 20))
            subprocess.run(self.argv("cat healthy"), cwd=self.dir, env=self.env, stdout=out,
                           stderr=out, timeout=120)
        answer = self.answer("why", "slurm.out")
        self.assertEqual((answer["status"], answer["attempts"]), ("healthy", 2))
        self.assertEqual(answer["earlier_attempts"][0]["records"], 280)

    def test_a_line_on_stderr_is_spooled_after_what_stdout_had_before_it(self):
        self.wrap("for i in $(seq 2000); do echo out $i; echo err $i >&2; done", "--run", "exp")
        spooled = (self.dir / ".nanwatch/exp/output/launch001/part0001.log").read_text()
        place = {line: number for number, line in enumerate(spooled.splitlines())}
        self.assertEqual([i for i in range(1, 2001) if place[f"err {i}"] < place[f"out {i}"]], [])

    def test_a_line_on_stderr_does_not_tear_one_on_stdout(self):
        self.wrap("printf loss=1.5; sleep 0.2; echo 999 >&2; sleep 0.2; echo e-03", "--run", "exp")
        spooled = self.dir / ".nanwatch/exp/output/launch001/part0001.log"
        self.assertEqual(spooled.read_text(),
                         "999\nloss=1.5e-03\nnanwatch: the job ended with status 0\n")

    def test_python_is_unbuffered_unless_the_user_has_chosen(self):
        self.assertEqual(self.wrap("echo $PYTHONUNBUFFERED.").stdout, "1.\n")
        self.env["PYTHONUNBUFFERED"] = ""
        self.assertEqual(self.wrap("echo $PYTHONUNBUFFERED.").stdout, ".\n")

    def test_signals_are_forwarded_and_the_last_lines_are_still_read(self):
        job = self.start(*self.argv("trap 'echo usr1' USR1; trap 'cat diverged; exit 9' TERM; "
                                    "echo ready; " + AWAIT_GO))
        self.until(lambda: "ready" in job.printed() and watcher_of(job.pid))
        job.send_signal(signal.SIGUSR1)
        self.until(lambda: "usr1" in job.printed())
        os.kill(watcher_of(job.pid), signal.SIGTERM)  # SLURM signals every process of a job.
        job.terminate()
        self.until(lambda: "batch 139" in job.printed())
        self.assertEqual(job.end(), 9)
        self.assertIn("DIVERGED", job.said())
        self.assertNotIn("the watcher", job.said())

    def test_rarer_signals_are_forwarded_too(self):
        for number in (signal.SIGXCPU, signal.SIGPWR, signal.SIGRTMIN + 1):
            job = self.start(*self.argv(f"trap 'exit 7' {int(number)}; echo ready; " + AWAIT_GO))
            self.until(lambda: "ready" in job.printed())
            job.send_signal(number)
            self.assertEqual(job.wait(60), 7)

    def test_ctrl_c_reaches_the_job_once(self):
        self.write("count.py", "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, [2])\n"
                               "print('ready')\nsignal.sigwait([2])\n"
                               "exit(5 if signal.sigtimedwait([2], 0.5) else 4)\n")
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        with subprocess.Popen(["setsid", "--ctty", NANWATCH, "run", *ANY_PORT, "--", sys.executable,
                               "count.py"], cwd=self.dir, env=self.env, stdin=terminal,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
            self.assertEqual(job.stdout.read(5), b"ready")
            os.write(keyboard, b"\x03")
            self.assertEqual(job.wait(60), 4)

    def test_the_job_outlives_a_killed_or_stopped_watcher(self):
        for number in (signal.SIGKILL, signal.SIGSTOP):
            with self.subTest(number):
                (self.dir / "go").unlink(missing_ok=True)
                job = self.start(*self.argv(f"{AWAIT_GO}; seq 200000; cat diverged"))
                os.kill(self.until(lambda: watcher_of(job.pid)), number)
                self.write("go", "")
                self.assertEqual(job.wait(120), 0, job.said())
                self.assertIn("first NaN", job.said())
                self.assertTrue(job.printed().endswith("\n200000\n" + DIVERGED))

    def test_a_busy_port_or_unusable_storage_never_prevents_the_launch(self):
        receiver = self.receiver()
        busy = receiver.url.removeprefix("http://")
        for flags in (["--listen", busy], [*ANY_PORT, "--db", "healthy/db"],
                      [*ANY_PORT, "--db", "healthy"], [*ANY_PORT, "--spool-dir", "healthy/spool"]):
            with self.subTest(flags):
                receiver.posts.clear()
                self.env["TMPDIR"] = str(self.dir)
                done = self.nanwatch("run", *flags, "--webhook", receiver.url, "--",
                                     "cat", "diverged", status=0)
                self.assertEqual(done.stdout, DIVERGED)
                self.assertEqual(len(receiver.updates("opened")), 1, done.stderr)

    def test_a_full_disk_under_the_spool_neither_harms_the_job_nor_hides_its_nan(self):
        self.env["TMPDIR"] = str(self.dir)
        (self.dir / ".nanwatch/exp/output/launch001").mkdir(parents=True)
        (self.dir / ".nanwatch/exp/output/launch001/part0001.log").symlink_to("/dev/full")
        done = self.wrap("cat diverged", "--run", "exp", status=0)
        self.assertEqual(done.stdout, DIVERGED)
        self.assertIn("first NaN", done.stderr)
        self.assertIn("No space left on device", done.stderr)

    def test_a_burst_that_outruns_a_small_spool_is_warned_of(self):
        done = self.wrap("seq 400000", "--spool-limit", "1", status=0)
        self.assertEqual(done.stderr.count("may be deleted before it is watched"), 1)

    def test_a_spool_that_is_tampered_with_hides_nothing(self):
        part = self.dir / ".nanwatch/exp/output/launch001/part0001.log"
        self.write("rest", DIVERGED.removeprefix(HEALTHY))
        for name, damage in [("deleted", lambda: shutil.rmtree(self.dir / ".nanwatch")),
                             ("moved", lambda: (self.dir / ".nanwatch").rename(self.dir / "old")),
                             ("renamed", lambda: part.rename(part.with_suffix(".log.1"))),
                             ("truncated", lambda: os.truncate(part, 0))]:
            with self.subTest(name):
                (self.dir / "go").unlink(missing_ok=True)
                shutil.rmtree(self.dir / ".nanwatch", ignore_errors=True)
                job = self.start(*self.argv(f"cat healthy; {AWAIT_GO}; cat rest", "--run", "exp"))
                self.read_up_to(job, 40)
                damage()
                self.write("go", "")
                job.wait(60)
                self.assertRegex(job.said(), r"first NaN +epoch 1, batch 20 ")
                self.assertRegex(job.said(), r"last finite +epoch 1, batch 19 ")
                self.assertNotIn("attempt 2", job.said())

    def test_output_is_judged_though_it_is_destroyed_before_the_watcher_reads_it(self):
        part = self.dir / ".nanwatch/exp/output/launch001/part0001.log"
        for damage in (f": >{part}", "rm -r .nanwatch"):
            with self.subTest(damage):
                (self.dir / "go").unlink(missing_ok=True)
                shutil.rmtree(self.dir / ".nanwatch", ignore_errors=True)
                job = self.start(*self.argv(
                    f"{AWAIT_GO}; cat diverged; until grep -qs 'batch 139' {part}; "
                    f"do sleep 0.02; done; {damage}", "--run", "exp"))
                self.until(lambda: job.get("/healthz"))
                os.kill(watcher_of(job.pid), signal.SIGSTOP)
                self.write("go", "")
                job.wait(60)
                self.assertIn("first NaN", job.said())

    def test_a_blocked_stderr_delays_neither_the_launch_nor_the_status(self):
        self.env["TMPDIR"] = str(self.dir)
        job = self.start_blocked(*self.argv("cat diverged; exit 3", "--spool-dir", "healthy/spool"),
                                 streams=["stderr"])
        self.assertEqual(job.wait(60), 3)
        self.assertEqual(job.printed(), DIVERGED)

    def test_a_slow_reader_gets_all_the_output_and_delays_no_alert(self):
        receiver = self.receiver()
        with subprocess.Popen(self.argv("seq 50000; cat diverged", "--webhook", receiver.url),
                              cwd=self.dir, env=self.env, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL, text=True) as job:
            self.until(receiver.accepted)
            self.assertTrue(job.stdout.read().endswith("\n50000\n" + DIVERGED))
            self.assertEqual(job.wait(60), 0)

    def test_a_bad_flag_fails_before_the_launch(self):
        self.write("rules.toml", "nonsense")
        for flags in (["--webhook", "nowhere"], ["--rules", "rules.toml"], ["--format", "absent"],
                      ["--on-diverge", "requeue"], ["--spool-limit", "0"], ["-"]):
            with self.subTest(flags):
                self.wrap("touch launched", *flags, status=2)
        self.assertFalse((self.dir / "launched").exists())
        self.assertIn("-- COMMAND", self.nanwatch("run", "true", status=2).stderr)

    def test_two_jobs_in_one_folder_are_both_watched(self):
        self.env["SLURM_JOB_ID"] = "7"
        first = self.start(*self.argv(f"cat healthy; {AWAIT_GO}"))
        self.read_up_to(first, 40, "job-7")
        second = self.start(*self.argv(f"cat healthy; {AWAIT_GO}; cat diverged"))
        self.read_up_to(second, 40, "job-7-2")
        self.write("go", "")
        self.assertEqual((first.wait(60), second.wait(60)), (0, 0))
        self.assertEqual(["first NaN" in job.said() for job in (first, second)], [False, True])
        self.assertNotIn("warning", first.said() + second.said())

    def test_a_relaunch_knows_its_earlier_attempts_and_is_not_blamed_for_them(self):
        receiver = self.receiver()
        self.env["SLURM_JOB_ID"] = "7"
        self.assertIn("first NaN", self.wrap("cat diverged").stderr)
        flags = ["--webhook", receiver.url, "--on-diverge", "stop"]
        self.wrap("sleep 1; echo no training yet", *flags, status=0)
        done = self.wrap(shlex.join([*TRAINER, "--pace", "0"]), *flags, status=0)
        self.assertRegex(done.stderr, r"HEALTHY.*attempt 2 of 2")
        self.assertRegex(done.stderr, r"attempt 1 +diverged at epoch 1, batch 20")
        self.assertEqual(receiver.posts, [])

    def test_a_reader_that_leaves_ends_the_job_as_it_would_without_nanwatch(self):
        with subprocess.Popen(self.argv("exec yes"), cwd=self.dir, env=self.env,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
            job.stdout.read(10)
            job.stdout.close()
            self.assertEqual(job.wait(60), 128 + signal.SIGPIPE)

    def test_what_the_job_leaves_running_neither_holds_it_up_nor_loses_its_output(self):
        job = self.start(*self.argv(f"({AWAIT_GO}; echo late) & echo early"))
        self.assertEqual(job.wait(60), 0)
        self.write("go", "")
        self.until(lambda: job.printed() == "early\nlate\n")
