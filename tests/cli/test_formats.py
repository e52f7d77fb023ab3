"""Formats as a user meets them: detected, explained, added, and under any launcher."""

import json

from harness import ROOT, SAMPLES, ProgramTest

DARKNET = "".join(
    f" {step}: {loss}, {loss} avg loss, 0.001000 rate, 1.250000 seconds, {step * 64} images\n"
    for step, loss in enumerate(["5.5", "5.25", "5.125", "-nan", "-nan"], start=40))

# A training line of each format, with {s} for the step and {v} for the loss.
LINES = {
    "icefall": "Epoch 1, batch {s}, loss[loss={v}, over 90.00 frames. ], batch size: 4",
    "returnn": "ep 1 train, step {s}, ce {v}, 0.500 sec/step",
    "openseq2seq": "*** Global step {s}: ***     Train loss: {v} ",
    "tortoise": "[epoch:  1, iter:      {s}, lr:(1.000e-05,)] loss_mel_ce: {v} ",
    "megatron": " iteration {s}/ 90 | lm loss: {v} | number of nan iterations:   0 |",
    "torchtitan": "step: {s}  loss: {v}  memory: 2.00GiB(10.00%)  tps: 1,200",
    "hf-trainer": "{{'loss': {v}, 'learning_rate': 1e-05, 'epoch': 1.0, 'step': {s}}}",
    "lightning": "Epoch 1:  5%|#  | {s}/90 [00:01<00:19,  1.00it/s, v_num=0, train_loss={v}]",
    "fairseq": "epoch 001:     {s} / 90 loss={v}, num_updates={s}, wall=10",
    "espnet": "1epoch:train:{s}-{s}batch: loss={v}, train_time=0.500",
    "mmengine": "Iter(train) [ {s}/90]  lr: 1.0000e-02  loss: {v}",
    "nanogpt": "iter {s}: loss {v}, time 40.00ms",
    "generic": "step={s} loss={v}",
}

# How each launcher wraps a line of rank {r}.
LAUNCHERS = {
    "open-mpi": lambda r, line: f"[1,{r}]<stdout>:{line}",
    "open-mpi-5": lambda r, line: f"[Tue May  7 08:09:10 2030][1,{r}]<stdout>: {line}",
    "sagemaker": lambda r, line: f"[1,mpirank:{r},algo-1]<stdout>:{line}",
    "mpich": lambda r, line: f"[{r}] {line}",
    "srun": lambda r, line: f" {r}: {line}",
    "cri": lambda r, line: f"2030-05-07T08:09:10Z stdout F [{r}]<stdout>:{line}",
    "docker": lambda r, line: json.dumps(
        {"log": f"{r}: {line}\n", "stream": "stdout", "time": "2030-05-07T08:09:10Z"},
        separators=(",", ":")),
}


def two_ranks(template, wrap):
    """Rank 1 goes bad at step 74, and rank 0 at 75."""
    return "".join(
        wrap(rank, template.format(s=step, v="nan" if step + rank >= 75 else 200 / step + rank))
        + "\n" for step in range(70, 78) for rank in (0, 1))


class FormatsTest(ProgramTest):
    def test_every_trainer_is_read_under_every_launcher(self):
        for name, template in LINES.items():
            for launcher, wrap in LAUNCHERS.items():
                with self.subTest(format=name, launcher=launcher):
                    answer = self.answer("why", self.write("job.log", two_ranks(template, wrap)))
                    self.assertEqual(
                        (answer["format"], answer["records"], answer["onset"]["step"],
                         answer["spread"]["affected_ranks"]), (name, 16, 74, [0, 1]))

    def test_a_fatal_message_counts_in_any_trainers_log_unless_it_is_quoted(self):
        good = "".join(f"iter {step}: loss 2.{90 - step}\n" for step in range(1, 9))
        for line, status in (("<job 7> ValueError: NaN loss encountered", "diverged"),
                             ("FloatingPointError: gradients are Nan/Inf", "diverged"),
                             ("+ grep 'ValueError: NaN loss encountered' old.out", "healthy")):
            with self.subTest(line=line):
                answer = self.answer("why", self.write("job.log", good + line + "\n"))
                self.assertEqual(answer["status"], status)

    def test_lines_with_a_loss_that_go_unread_are_counted_and_shown(self):
        good = "".join(f"iter {step}: loss 2.{90 - step}\n" for step in range(1, 9))
        log = self.write("job.log", good + "critic loss 0.5\ncritic loss nan\n")
        [finding] = self.answer("why", log)["findings"]
        self.assertEqual((finding["rule"], finding["severity"]), ("unread_records", "warning"))
        self.assertRegex(finding["summary"], r"^2 lines .*job\.log:10: critic loss nan$")

    def test_a_local_rank_or_a_node_is_never_reported_as_a_rank(self):
        for wrap in (lambda r, line: f"[default{r}]:{line}",
                     lambda r, line: f"{r}: [rank0]:{line}",
                     lambda r, line: f"gpu0{r}: {line}",
                     lambda r, line: f"(RayTrainWorker pid=91{r}) {line}"):
            with self.subTest(prefix=wrap(1, "")):
                answer = self.answer("why", self.write("a.log", two_ranks(LINES["returnn"], wrap)))
                spread = answer["spread"]
                self.assertEqual((answer["onset"]["step"], spread["kind"]), (74, "staggered"))
                self.assertEqual((spread["origin_ranks"], spread["affected_ranks"]), ([], []))

    def test_the_sample_logs_are_what_their_folders_say(self):
        folders = sorted(SAMPLES.glob("*/*/"))
        self.assertEqual(len(folders), 8)
        for folder in folders:
            with self.subTest(folder=folder):
                answer = self.answer("why", folder)
                self.assertEqual((answer["format"], answer["status"], answer["attempts"]),
                                 (folder.parent.name, folder.name, 1))

    def test_its_own_answer_in_the_log_changes_nothing(self):
        for folder in SAMPLES.glob("*/diverged"):
            for options in ([], ["--json"]):
                with self.subTest(folder=folder, options=options):
                    said = self.nanwatch("why", folder, *options, status=1).stdout
                    log = self.write("job.log", "iter 1: loss 2.5\n" + said)
                    answer = self.answer("why", log)
                    self.assertEqual((answer["status"], answer["records"], answer["findings"]),
                                     ("healthy", 1, []))

    def test_the_documented_parser_reads_darknet(self):
        log = self.write("train.log", DARKNET)
        parsers = ("--parsers", ROOT / "docs" / "darknet")
        self.nanwatch("why", log, status=2)
        self.assertIn("ok     parser darknet", self.nanwatch("check", *parsers, status=0).stdout)
        answer = self.answer("why", log, *parsers)
        self.assertEqual((answer["format"], answer["onset"]["step"], answer["last_finite"]["step"]),
                         ("darknet", 43, 42))

    def test_explain_shows_each_line_and_the_commonest_unknown_shape(self):
        log = self.write("a.log", "3: iter 7: loss nan\nwarm 1\nwarm 22\ncold\n")
        self.assertEqual(self.nanwatch("check", "--explain", log, status=0).stdout.splitlines(), [
            "     1  nanogpt train  step=7  rank=3  primary=loss  | loss=nan (loss)",
            "     2  -  warm 1",
            "     3  -  warm 22",
            "     4  -  cold",
            "",
            "1 training record; 3 lines matched nothing",
            "",
            " count    line  commonest shapes that matched nothing",
            "     2       2  warm N",
            "     1       4  cold",
            "",
            "attempt  placed by   log",
            f"      1  default     {log}:1  rank 3, 1 record"])

    def test_a_wrong_parser_file_stops_the_command(self):
        self.write("mine/a.toml", "name = 'a'\n\n[[record]]\npattern = 'step ('\n")
        done = self.nanwatch("check", "--parsers", "mine", status=2)
        self.assertRegex(done.stderr, r"mine/a.toml:4: 'pattern' is not a valid pattern.*\n  fix: ")
