"""What `run` does about checkpoints, hangs and crashes, with scripted jobs and a scripted SLURM."""

import contextlib
import math
import signal
import sys

import fake_trainer
import scripted
from acting import ActingTest, Started
from harness import NANWATCH

STOPPED = 128 + signal.SIGTERM
ON_EVERYTHING = ["--on-diverge", "requeue", "--on-stall", "requeue", "--on-crash", "requeue"]
SCONTROL = """
case "$1 $2" in
  "show job") cat listing ;;
  "show hostnames") echo "$3" | tr , '\\n' ;;
  *) echo "$@" >>calls ;;
esac
"""


class ScriptedTest(ActingTest):
    """Jobs wait for seconds on end, so a test starts several at once, each in a folder."""

    def setUp(self):
        super().setUp()
        self.env["PATH"] = f"{self.dir}/bin:{self.env['PATH']}"
        self.script("bin/scontrol", SCONTROL)
        self.script("bin/scancel", "echo scancel >>calls\n")
        self.script("bin/sinfo", "cat nodes\n")
        self.write("rules.toml", "[stall]\nquiet_seconds = 2\nbusy_seconds = 5\n")

    def launch(self, name, script, *flags, paths=("exp",), restarts=0, nodes="gpu1 gpu2 gpu3 gpu4"):
        self.write(f"{name}/nodes", nodes)
        self.write(f"{name}/listing",
                   f"JobId=7 JobName=x\n   JobState=RUNNING\n   Requeue=1 Restarts={restarts}\n"
                   "   Partition=gpu AllocNode:Sid=x:1\n   ReqNodeList=(null) ExcNodeList=gpu4\n"
                   "   NodeList=gpu1,gpu2\n")
        job = Started([NANWATCH, "run", *paths, "--listen", "off", *flags, "--", sys.executable,
                       "-B", scripted.__file__, script],
                      self.dir / name, "job", {**self.env, "SLURM_JOB_ID": "7"})
        job.folder = self.dir / name
        self.addCleanup(job.destroy)
        return job

    def ends(self, job, status, *patterns):
        self.assertEqual(job.wait(90), status, job.said())
        for pattern in patterns:
            self.assertRegex(job.said(), pattern)

    def calls(self, job):
        with contextlib.suppress(FileNotFoundError):
            return (job.folder / "calls").read_text().splitlines()
        return []


class DivergenceTest(ScriptedTest):
    def test_a_home_made_loop_is_stopped_only_for_a_plain_loss_that_was_finite(self):
        stop = ["--on-diverge", "stop"]
        dying = "train(100, 9000, NAN, 0.1{0})"
        doubtful = "; train(100, 500, NAN, 0.1{0}); until(lambda: said('left alone'))"
        plain = self.launch("plain", "train(10, 90); " + dying.format(""), *stop)
        filed = self.launch("filed", "f = open('exp/metrics.csv', 'w', 1)\n"
                            "print('step,loss', file=f)\nfor i in range(1, 900): sleep(0.1); "
                            "print(f'{10 * i},{2 + 1 / i if i < 9 else NAN}', file=f)", *stop)
        never = self.launch("never", "pass" + doubtful.format(""), *stop)
        aux = self.launch("aux", "train(10, 90, name='aux_loss')"
                          + doubtful.format(", name='aux_loss'"), *stop)
        self.ends(plain, STOPPED, "protected: nanwatch reads its generic lines, and would stop it")
        self.ends(filed, STOPPED, "reads its csv file")
        for job in (never, aux):
            self.ends(job, 1, "left alone for now, because the sign is not in a main loss")

    def test_nan_weights_are_a_divergence_and_the_deleted_good_save_is_offered(self):
        saves = ("save(40); until(lambda: held(40)); save(80); until(lambda: held(80))\n"
                 "for step in range(120, 9000, 40): save(step, NAN); sleep(0.7)")
        job = self.launch("silent", saves, "--on-diverge", "stop")
        self.ends(job, STOPPED, r"NaN weights +step 120 +1 of 1 tensor holds NaN",
                  r"resume from +exp/.nanwatch-held/\w+/step-80\S+ +\(saved as exp/step-80")
        offer = self.nanwatch("resume-from", "silent/exp", status=0).stdout.strip()
        self.assertRegex(offer, r"step-80\.safetensors$")
        self.assertTrue((self.dir / offer).exists())

    def test_checkpoints_that_prove_nothing_leave_the_job_alone(self):
        stop = ["--on-diverge", "stop"]
        fake_trainer.save(self.dir / "old/exp/step-900.safetensors", math.nan)
        old = self.launch("old", "os.rename('exp/step-900.safetensors', 'exp/step-940.safetensors')"
                          "; sleep(3)", *stop)
        copied = self.launch("copied", "save(120, NAN); until(lambda: said('left alone'))", *stop)
        others = self.launch("others", "for step in range(10, 100, 10): train(step, step); "
                             "save(step, NAN); sleep(0.7)", *stop)
        self.ends(old, 0)
        self.assertNotIn("DIVERGED", old.said())
        self.ends(copied, 0, "no further bad record or checkpoint has come")
        self.ends(others, 0, "yet the loss is finite", "HEALTHY")

    def test_an_offer_that_the_trainer_deletes_is_replaced_or_withdrawn(self):
        script = ("train(10, 70); save(80); train(80, 90); until(lambda: {}); "
                  "train(100, 120, NAN); until(lambda: said('resume from exp/step-80'))\n"
                  "save(120, NAN)")
        held = self.launch("held", script.format("held(80)"), "--on-diverge", "stop")
        lost = self.launch("lost", script.format(True))
        self.ends(held, 1, r"  resume from +exp/.nanwatch-held/\w+/step-80")
        self.ends(lost, 1, "  resume from +no checkpoint is known to be safe")
        self.assertFalse((lost.folder / "exp/.nanwatch-held").exists())

    def test_a_relaunch_holds_what_it_resumed_from_and_a_healthy_end_leaves_nothing(self):
        fake_trainer.save(self.dir / "again/exp/step-80.safetensors", 0.5)
        again = self.launch("again", "until(lambda: held(80)); train(90, 90); save(120, NAN); "
                            "train(100, 9000, NAN, 0.1)", "--on-diverge", "stop")
        well = self.launch("well", "for step in (40, 80, 120): save(step); train(step, step + 10); "
                           "until(lambda: held(step))\nuntil(lambda: not held(40))",
                           "--on-diverge", "stop")
        self.ends(again, STOPPED, r"  resume from +exp/.nanwatch-held/\w+/step-80")
        self.ends(well, 0)
        self.assertEqual([path.name for path in (well.folder / "exp").iterdir()],
                         ["step-120.safetensors"])

    def test_trainer_is_confirmed_in_three_records_that_srun_has_parted_from_their_bar(self):
        def log(steps_apart):
            return "".join(
                f"0: {{'loss': {0 if dead else 2.5 - 0.1 * n}, "
                f"'grad_norm': {'nan' if dead else 1.5}, 'epoch': {0.01 * n:.2f}}}\n"
                f"0: {{'eval_loss': 2.0, 'epoch': {0.01 * n:.2f}}}\n"
                f"0: \r 5%|#    | {n * steps_apart}/9000 [00:10<03:00, 9.50it/s]\n"
                for n, dead in zip(range(1, 8), [False] * 4 + [True] * 3))
        for steps_apart, confirmed in [(500, True), (1, False)]:
            answer = self.answer("why", self.write("job.out", log(steps_apart)))
            self.assertEqual((answer["status"], answer["confirmed"]), ("diverged", confirmed))

    def test_another_jobs_log_does_not_stop_one_that_has_printed_nothing(self):
        dying = "f = open('exp/{}.log', 'w'); train(10, 90, file=f); train(100, 9000, NAN, 0.1, f)"
        reopening = ("train(10, 90, file=open('exp/b.log', 'a'))\nfor step in range(100, 9000, 10):"
                     " train(step, step, NAN, file=open('exp/b.log', 'a')); sleep(0.1)")
        waiting = "until(lambda: said('left alone')); sleep(1)"
        stop, glob = ["--on-diverge", "stop"], {"paths": ["exp/*.log"]}
        # A look at the processes can fall in the moment for which the file is open.
        jobs = [(self.launch("glob", waiting, *stop, **glob), dying.format("b"), "another job"),
                (self.launch("folder", waiting, *stop), dying.format("b"), "another job"),
                (self.launch("unseen", waiting, *stop, **glob), reopening,
                 "(only a wildcard|another job)")]
        own = self.launch("own", dying.format("a"), *stop, **glob)
        for job, sibling, _ in jobs:
            self.until(lambda: "protected" in job.said())
            self.addCleanup(Started([sys.executable, "-B", scripted.__file__, sibling], job.folder,
                                    "sibling", self.env).destroy)
        for job, _, reason in jobs:
            self.ends(job, 0, "left alone for now, because " + reason)
        self.ends(own, STOPPED)

    def test_a_reprint_or_a_quotation_before_an_exit_keeps_its_status(self):
        reprint = self.launch("reprint", "sleep(1); train(10, 90); train(100, 900, NAN)")
        quotation = self.launch("quotation", "print('Known fault: Model diverged with loss = NaN')")
        real = self.launch("real", "train(10, 90); until(lambda: said('reading')); sleep(0.7); "
                           "train(100, 900, NAN)")
        self.ends(reprint, 0, "keeps its exit status, because .* may be a reprint")
        self.ends(quotation, 0, "keeps its exit status, because .* may be a quotation")
        self.ends(real, 1)

    def test_run_says_how_the_job_is_protected_whenever_that_changes(self):
        job = self.launch("told", "until(lambda: said('not protected')); train(10, 90); "
                          "until(lambda: said('partly')); save(80); "
                          "until(lambda: said(': protected'))",
                          "--on-diverge", "requeue", "--on-stall", "stop")
        plan = "would requeue it on a divergence, and stop it on a stall"
        remedy = "check that it saves under the paths given"
        self.ends(job, 0)
        self.assertEqual([line for line in job.said().splitlines() if "protected" in line], [
            "nanwatch: job-7: not protected yet: nanwatch sees no training record or checkpoint, "
            f"and {plan}; have it print its step and loss, or {remedy}; until then, training in "
            "silence counts as a stall",
            f"nanwatch: job-7: partly protected: nanwatch reads its generic lines, and {plan}; but "
            f"it has no checkpoint to resume from yet; {remedy}",
            "nanwatch: job-7: protected: nanwatch reads its generic lines and each new checkpoint, "
            f"and {plan}"])


class StallTest(ScriptedTest):
    STOP = ["--on-stall", "stop", "--rules", "../rules.toml"]

    def test_a_hang_is_stopped_before_or_after_the_first_record(self):
        receiver = self.receiver()
        late = self.launch("late", "train(10, 90); print('waiting for shard 7'); hang()",
                           *self.STOP)
        early = self.launch("early", "print('connecting to the store'); hang()", *self.STOP,
                            "--webhook", receiver.url)
        polite = self.launch("polite", "import signal; signal.signal(15, lambda *_: fail(0)); "
                             "train(10, 90); hang()", *self.STOP)
        around = self.launch("around", "train(10, 90); hang()", *self.STOP, paths=["."])
        self.ends(around, STOPPED)  # Though nanwatch's own words land under its path.
        self.ends(late, STOPPED, 'after step 90; the last line was "waiting for shard 7"')
        self.ends(early, STOPPED, "STALLED")
        self.assertRegex(receiver.updates("opened")[0]["message"],
                         'before any training record; the last line was "connecting to the store"')
        self.assertIn("stopping process", receiver.updates("action")[0]["message"])
        self.ends(polite, 1)

    def test_a_pause_of_all_ranks_names_no_suspect_when_one_is_first_to_go_on(self):
        receiver = self.receiver()
        job = self.launch("ranks", "from fake_trainer import batches, record\n"
                          "print(batches(0, 20), end=''); until(lambda: said('STALLED'))\n"
                          "print(record(20, 0.7, 1), end=''); until(lambda: said('RECOVERED'))\n"
                          "print(record(20, 0.7, 0), end='')",
                          "--rules", "../rules.toml", "--webhook", receiver.url)
        self.ends(job, 0)
        self.assertEqual([(body["update"], body["suspect_ranks"]) for body in receiver.accepted()],
                         [("opened", []), ("recovered", [])])

    def test_a_job_that_prints_or_writes_anything_is_at_work(self):
        receiver = self.receiver()
        pauses = {"evaluation": "print('scored a part')", "dots": "print(end='.')",
                  "save": "open('exp/.step-100.tmp', 'a').write('x')"}
        script = "train(10, 90)\nfor _ in range({}): {}; sleep(0.25)\ntrain(100, 120)"
        short = [self.launch(name, script.format(14, work), *self.STOP, "--webhook", receiver.url)
                 for name, work in pauses.items()]
        long = self.launch("long", "train(10, 90)\nwhile not said('left alone'): "
                           f"{pauses['save']}; sleep(0.25)\ntrain(100, 120)", *self.STOP)
        for job in short:
            self.ends(job, 0)
        self.assertEqual(receiver.posts, [])
        self.ends(long, 0, "left alone for now, because its output, a log or a checkpoint has")


class RequeueTest(ScriptedTest):
    FLAGS = [*ON_EVERYTHING, "--rules", "../rules.toml"]
    TRAINED = "train(10, 70); save(80); train(80, 90); "
    REQUEUED = ["requeue Incomplete 7"]

    def test_a_hang_is_requeued_until_it_makes_no_progress(self):
        early = self.launch("early", "hang()", *self.FLAGS)
        for restarts, (script, plan) in enumerate([
                (self.TRAINED, "resume from exp/step-80"),
                ("train(80, 110); ", "resume from exp/step-80")]):
            job = self.launch("job", script + "hang()", *self.FLAGS, restarts=restarts)
            self.until(lambda: self.calls(job) == self.REQUEUED * (restarts + 1))
            job.end()
            self.assertIn("requeueing job 7 to " + plan, job.said())
        job = self.launch("job", "train(80, 110); hang()", *self.FLAGS, restarts=2)
        self.ends(job, STOPPED, "not requeued, because it has made no progress")
        self.assertEqual(self.calls(job), self.REQUEUED * 2)
        self.assertEqual(self.calls(early), self.REQUEUED)
        self.assertIn("to start afresh", early.said())

    def test_only_a_crash_that_a_restart_can_cure_is_requeued(self):
        def crash(name, script, *flags):
            return self.launch(name, self.TRAINED + script, *(flags or self.FLAGS))
        killed = crash("killed", "os.kill(os.getpid(), 9)")
        error = crash("error", "{}['label']")
        memory = crash("memory", "raise RuntimeError('CUDA out of memory. Tried to allocate')")
        well = crash("well", "print('OSError: [Errno 116] Stale file handle')")
        ours = crash("ours", "train(100, 9000, NAN, 0.1)", "--on-diverge", "stop",
                     "--on-crash", "requeue")
        stuck = crash("stuck", "print('srun: error: gpu2: task 1: Killed'); hang()", *self.FLAGS,
                      "--hook", "sleep", "--hook-arg", "0.3")
        self.until(lambda: self.calls(stuck) == self.REQUEUED)
        self.assertNotIn("left alone", stuck.said())
        self.ends(killed, 137, "requeueing job 7 to resume from exp/step-80")
        self.assertEqual(self.calls(killed), self.REQUEUED)
        self.ends(error, 1, "not requeued, because a restart would not cure it: .*KeyError")
        self.ends(memory, 1, "not requeued, because a restart would not cure it: .*GPU memory")
        self.ends(well, 0)
        self.ends(ours, STOPPED)
        self.assertEqual([self.calls(job) for job in (error, memory, well, ours)], [[]] * 4)

    def test_a_relaunch_is_judged_by_its_own_end(self):
        first = self.launch("job", self.TRAINED + "os.kill(os.getpid(), 9)", *self.FLAGS)
        self.ends(first, 137, "requeueing")
        self.ends(self.launch("job", "pass", *self.FLAGS, restarts=1), 0)
        self.ends(self.launch("job", "import absent", *self.FLAGS, restarts=1), 1,
                  "a restart would not cure it: .*ModuleNotFoundError")
        self.assertEqual(self.calls(first), self.REQUEUED)

    def test_a_failed_node_is_excluded_unless_too_few_would_be_left(self):
        script = self.TRAINED + "print('srun: error: Node failure on gpu2'); fail(1)"
        spare = self.launch("spare", script, *self.FLAGS)
        tight = self.launch("tight", script, *self.FLAGS, nodes="gpu1 gpu2 gpu4")
        self.ends(spare, 1, "without gpu2")
        self.assertEqual(self.calls(spare),
                         [*self.REQUEUED, "update JobId=7 ExcNodeList=gpu2,gpu4"])
        self.ends(tight, 1, "no node is excluded, because its partition would have too few left")
        self.assertEqual(self.calls(tight), self.REQUEUED)

    def test_only_run_can_act_on_a_crash(self):
        job = self.start("sleep", "1000")
        done = self.nanwatch("watch", "exp", "--pid", job.pid, "--on-crash", "requeue", status=2)
        self.assertIn("start the job with nanwatch run", done.stderr)
