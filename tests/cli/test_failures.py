"""What `why` and SQL say of a job that died of something other than its numbers."""

import contextlib
import os
import re
import sqlite3

import fake_trainer
from deaths import (OOM, PEER_LOST, dump_signal, interleaved, slurm, steps, timeouts,
                    torchrun_report, traceback)
from harness import ROOT, ProgramTest

WORLD = "dist_world_size=8\n"
ECC = "RuntimeError: CUDA error: uncorrectable ECC error encountered"
XID = "NVRM: Xid (PCI:0000:1a:00): {}, pid=911\n"
LAUNCH_FAILED = traceback("RuntimeError: CUDA error: unspecified launch failure")
CHAIN = "\nDuring handling of the above exception, another exception occurred:\n\n"

# What follows some healthy steps: the kind, the ranks, the hosts and a piece of the error.
DEATHS = {
    "victims print first": (
        traceback(PEER_LOST, 0) + traceback("KeyError: 7", 9) + torchrun_report(0, 0, "n1")
        + torchrun_report(9, 1, "n2"), "exception", [9], ["n2"], "KeyError"),
    "the killed rank is on the second node": (
        traceback(PEER_LOST, 0) + torchrun_report(0, 0, "n1") + torchrun_report(9, 1, "n2", -9),
        "signal", [9], ["n2"], "SIGKILL"),
    "a kill precedes the timeouts": (
        torchrun_report(9, 1, "n2", -11) + timeouts(0, 1), "signal", [9], ["n2"], "SIGSEGV"),
    "an error precedes the timeouts and the time limit": (
        traceback(OOM, 3) + timeouts(0, 1) + slurm("DUE TO TIME LIMIT "),
        "gpu_memory", [3], [], "out of memory"),
    "only victims are in the log": (
        traceback(PEER_LOST, 0) + torchrun_report(0, 0, "n1"), "network", [], [], "closed by peer"),
    "the oldest error of a chain": (
        traceback("OSError: [Errno 28] No space left on device", top=False) + CHAIN
        + traceback("ValueError: cannot close"), "storage", [], [], "Errno 28"),
    "a caught error before the fatal one": (
        traceback("ImportError: no apex", top=False) + traceback("ZeroDivisionError: by zero"),
        "exception", [], [], "ZeroDivisionError"),
    "a loader's wrapper": (
        traceback("KeyError: Caught KeyError in DataLoader worker process 2.", 1)
        + traceback("KeyError: 'shard-3'", 1, top=False).replace("Trace", "Original Trace"),
        "exception", [1], [], "shard-3"),
    "buffered records follow the error": (
        traceback(OOM, 1) + steps(6, 20) + torchrun_report(1, 1, "n1"),
        "gpu_memory", [1], ["n1"], "out of memory"),
    "an error without its traceback": (
        "OSError: bad shard\nsrun: error: n1: task 7: Exited with exit code 1\n",
        "exception", [], [], "bad shard"),
    "an Xid explains a CUDA error": (LAUNCH_FAILED + XID.format(79), "hardware", [], [], "79"),
    "a remapped row explains nothing": (
        LAUNCH_FAILED + XID.format(63), "exception", [], [], "CUDA"),
    "a task is a whole node": (
        "0: Setting OMP_NUM_THREADS environment variable for each process\n"
        "srun: error: n2: task 1: Killed\n", "signal", [], ["n2"], "Killed"),
    "a crash cancels the step": (
        "srun: error: n2: task 3: Segmentation fault\n" + slurm(), "signal", [3], ["n2"], "Segm"),
    "a requeue is no preemption": (slurm("DUE TO JOB REQUEUE "), "cancelled", [], [], "REQUEUE"),
    "the reason follows the signal": (
        "Received 15 death signal, shutting down workers\n" + slurm("DUE TO PREEMPTION "),
        "preempted", [], [], "PREEMPTION"),
    "one rank is silent": (
        WORLD + timeouts(0, 1, 2, 4, 5, 6, 7) + torchrun_report(4, 4, "n1", -6),
        "hang", [3], ["n1"], "Watchdog"),
    "half of the ranks are silent": (WORLD + timeouts(0, 1, 2, 3), "hang", [], [], "Watchdog"),
    "an excerpt has a gap": (timeouts(0, 2, 3, 4), "hang", [], [], "Watchdog"),
    "one rank lags": (
        timeouts(0) + dump_signal(1, 13, 11) + dump_signal(2, 11, 11) + dump_signal(3, 12, 11),
        "hang", [2], [], "Watchdog"),
    "a report lists the missing": (
        timeouts(0) + "- [1, 5] finished collective #11, but didn't join collective #12\n",
        "hang", [1, 5], [], "Watchdog"),
}

SURVIVED = {
    "caught": steps() + traceback(OOM, top=False) + steps(6, 7),
    "a child's": steps() + traceback("KeyError: 7") + steps(6, 7),
    "in a destructor": (
        steps() + "Exception ignored in: <function f>\n" + traceback("OSError: closed", top=False)),
    "long before the end": steps() + traceback("OSError: 503", top=False) + "uploading\n" * 200,
    "before a bar that moves": steps() + traceback("OSError: 503", top=False) + "".join(
        f"\r {n}%|#  | {n}/100 [00:05<00:45,  2.00it/s]" for n in range(9)) + "\n",
    "an earlier launch's, then only NaN": traceback("KeyError: 7", 0) + steps(1, 9, float("nan")),
    "quoted": steps() + "hint: lower it if you see CUDA out of memory\nValueError: ignored\n",
    "in nanwatch's own answer": steps() + f"nanwatch:   attempt 1     crashed: {OOM}\n",
    "an Xid alone": steps() + XID.format(79),
    "given up over a NaN": (
        steps() + traceback("RuntimeError: Model diverged with loss = NaN.", 0)
        + traceback(PEER_LOST, 1) + torchrun_report(0, 0, "n1")),
}


class FailureTest(ProgramTest):
    def why(self, log, *args):
        self.write("train.log", log)
        return self.answer("why", "train.log", *args)

    def test_the_first_cause_is_told_from_what_follows(self):
        for name, (log, kind, ranks, hosts, error) in DEATHS.items():
            with self.subTest(name):
                failure = self.why(steps() + log)["failure"]
                self.assertEqual((failure["kind"], failure["ranks"], failure["hosts"]),
                                 (kind, ranks, hosts))
                self.assertIn(error, failure["error"])

    def test_an_error_that_did_not_end_the_job_is_no_failure(self):
        for name, log in SURVIVED.items():
            with self.subTest(name):
                self.assertIsNone(self.why(log)["failure"])

    def test_an_error_in_a_file_of_its_own_counts_unless_training_went_on_for_long(self):
        log = self.write("job.out", steps())
        errors = self.write("job.err", traceback(OOM))
        self.assertEqual(self.answer("why", ".")["failure"]["kind"], "gpu_memory")
        os.utime(errors, (0, log.stat().st_mtime - 600))
        self.assertIsNone(self.answer("why", ".")["failure"])

    def test_the_text_has_one_ranks_frames_and_a_whole_checkpoint(self):
        fake_trainer.save(self.dir / "exp/step-20.safetensors", 0.5)
        self.write("exp/step-40.safetensors", "cut short")
        self.write("train.log", steps() + interleaved(
            traceback(PEER_LOST, 0, "sync.py"), traceback(OOM, 5, "model.py"),
            traceback(PEER_LOST, 1, "sync.py")) + torchrun_report(5, 5, "node17"))
        text = self.nanwatch("why", "train.log", "exp", status=0).stdout
        self.assertEqual(text.splitlines()[:8], [
            "CRASHED  rank 5 on node17 ran out of GPU memory; the loss was finite to the end",
            "",
            f"  first error   {OOM}    train.log:22",
            '  raised in     File "main.py", line 9, in <module>',
            '                File "model.py", line 40, in step',
            "  then          ranks 0-1 lost a peer; the launcher reported a failed process",
            "  last finite   step 50    loss=2.9    train.log:5",
            "  resume from   exp/step-20.safetensors"])
        self.assertIn("Next: the same batch will need the same memory", text)

    def test_the_first_word_and_the_exit_status(self):
        for log, word, status in [(steps() + traceback(OOM), "CRASHED", 0),
                                  (steps() + slurm(), "CANCELLED", 0),
                                  (steps() + timeouts(0), "STALLED", 1),
                                  (steps() + traceback(OOM, 1) + timeouts(0), "CRASHED", 1),
                                  (traceback(OOM), "CRASHED", 2)]:
            with self.subTest(log):
                self.write("train.log", log)
                done = self.nanwatch("why", "train.log", status=status)
                self.assertEqual(done.stdout.split()[0], word)
                self.nanwatch("why", "train.log", "--strict", status=1)

    def test_a_run_that_reached_its_last_step_is_finished(self):
        for line, ending in [("step {}/5 loss 2.{}", "finished"),
                             ("step {}/6 loss 2.{}", "unknown"),
                             ("epoch 1/2 step {}/5 loss 2.{}", "unknown"),
                             ("epoch 2/2 step {}/5 loss 2.{}", "finished")]:
            with self.subTest(line):
                log = "".join(line.format(n, 9 - n) + "\n" for n in range(1, 6))
                self.assertEqual(self.why(log, "--strict")["ending"], ending)

    def test_a_closing_line_counts_unless_each_epoch_has_one(self):
        done = "Training finished.\n"
        self.assertEqual(self.why(steps() + done)["ending"], "finished")
        self.assertEqual(self.why(steps() + done + steps(6, 9) + done + slurm())["ending"],
                         "cancelled")
        self.assertEqual(self.why(steps() + done + traceback(OOM))["ending"], "crashed")

    def test_a_relaunch_that_dies_before_training_is_the_latest_news(self):
        self.write("slurm-1001.out", steps() + slurm("DUE TO TIME LIMIT "))
        self.write("slurm-1002.out", traceback("EOFError: Ran out of input"))
        failure = self.answer("why", ".")["failure"]
        self.assertEqual((failure["kind"], failure["in_later_launch"]), ("exception", True))

    def test_what_run_noted_of_a_launch_stays_with_that_launch(self):
        self.write("job/output/launch001/part0001.log",
                   steps(1, 9) + "nanwatch: the job ended with status 143\n")
        self.write("job/output/launch001/nanwatch.txt",
                   "nanwatch: job-1: requeueing job 1 (requeue 1 of at most 3)\n")
        self.write("job/output/launch002/part0001.log",
                   steps(4, 12) + "nanwatch: the job ended with status 0\n")
        answer = self.answer("why", "job")
        self.assertEqual((answer["earlier_attempts"][0]["ending"], answer["ending"]),
                         ("cancelled", "finished"))

    def test_the_same_error_at_the_same_step_is_pointed_out(self):
        attempt = steps() + traceback("KeyError: 7")
        self.assertEqual(self.why(attempt * 2)["failure"]["again"],
                         {"run": None, "attempt": 1, "same_host": None, "same_error": True})
        self.assertIsNone(self.why(steps(1, 9) + traceback("KeyError: 7") + attempt)
                          ["failure"]["again"])

    def test_a_host_that_failed_in_another_run_of_the_database_is_pointed_out(self):
        agains = []
        for run, last, host in [("a", 5, "n7"), ("b", 6, "n8"), ("c", 7, "n7")]:
            self.write(f"{run}.log",
                       steps(1, last) + traceback(ECC, 2) + torchrun_report(2, 2, host))
            agains.append(self.answer("why", f"{run}.log", "--db", "all.db")["failure"]["again"])
        self.assertEqual(agains, [None, None, {"run": "a", "attempt": 1, "same_host": "n7",
                                               "same_error": False}])
        self.assertIn("the run a also failed on n7",
                      self.nanwatch("why", "--db", "all.db", "--run", "c").stdout)

    def test_a_parser_file_can_add_an_error(self):
        example = re.search(r'```toml\n(\[\[message]]\nkind = "crashed".*?)```',
                            (ROOT / "docs/parsers.md").read_text(), re.DOTALL)[1]
        self.write("mine/mine.toml", 'name = "mine"\n' + example)
        failure = self.why(steps() + traceback("BlobStoreUnavailable: 503", 2),
                           "--parsers", "mine")["failure"]
        self.assertEqual((failure["kind"], failure["cure"], failure["summary"]),
                         ("storage", "restart", "rank 2 could not reach the object store"))

    def test_the_manuals_queries_need_no_knowledge_of_the_trainer(self):
        fake_trainer.save(self.dir / "exp/step-20.safetensors", 0.5)
        bad = steps() + steps(6, 9, float("nan"))
        self.write("exp/train.log", (bad + steps() + traceback(ECC, 2)
                                     + torchrun_report(2, 2, "n7")).replace("loss", "train_loss"))
        self.nanwatch("why", "exp", "--db", "all.db", status=0)
        blocks = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/database.md").read_text(), re.DOTALL)
        with contextlib.closing(sqlite3.connect(self.dir / "all.db")) as database:
            first_bad, means, deaths, hosts = [
                database.execute(query).fetchall() for query in "".join(blocks).split(";")[:-1]]
        self.assertEqual(first_bad, [(1, None, None, 60, "train_loss", "exp/train.log", 6)])
        self.assertEqual([round(row[-1], 2) for row in means], [2.94, 2.94])
        self.assertEqual(deaths, [("exp", 1, "diverged", 60, None, None),
                                  ("exp", 2, "healthy", None, "hardware",
                                   "exp/step-20.safetensors")])
        self.assertEqual(hosts, [("n7", 1)])
