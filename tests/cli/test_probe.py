"""Answers from the probe's logs, and how `run --probe` gets into a job. No test needs torch."""

import json
import os
import stat
import subprocess
import sys

import harness

STEPS, BAD = 120, 67
FORWARD = {"fault": "forward", "module": "blocks.1.gate", "detail": "inputs finite, output NaN",
           "samples": [412, 77]}
SHARED = {"fault": "backward", "shared": True}
OPTIMIZER = {"fault": "optimizer"}
IN_LOADER = {"stack": ["/app/train.py:9 in main", "/app/data.py:31 in __getitem__"]}
IN_ITEM = {"stack": ["/app/train.py:14 in main"]}
IN_REDUCE = {"stack": ["/app/train.py:12 in main", "/lib/c10d.py:7 in all_reduce"], "waiting": True}
TIMEOUT = ("[rank0]: RuntimeError: [../third_party/gloo/gloo/transport/tcp/unbound_buffer.cc:81] "
           "Timed out waiting 15000ms for recv operation to complete\n")


def text_of(lines):
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def every_20(start=0):
    """A trainer's log: the line for an update, or None."""
    def line(update, loss):
        step = start + update
        return f"step {step} | loss {loss}" if step % 20 == 0 else None
    return line


class ProbeLogTest(harness.ProgramTest):
    def launch(self, faults, printer=every_20(), number=1, bad=BAD, updates=STEPS, resumed_at=0,
               accumulate=1, epoch_length=10**6, last=(), heard=True, world=None):
        """Writes one launch. `faults` has each rank's; from update `bad` on, nothing is finite."""
        def moment(update):
            return {"update": update, "batch": update * accumulate,
                    "epoch": 1 + (update - 1) // epoch_length}

        folder, began, console = f"job/output/launch{number:03}", 1.8e9 + 1000 * number, ""
        for rank, fault in enumerate(faults):
            lines = [{"nanwatch_probe": 1, "rank": rank, "world": world or len(faults),
                      "host": f"node{rank}", "time": began}, {"resumed_at": resumed_at}]
            for update in range(1, updates + 1):
                loss = f"{3 - update / 1000:.4f}"
                if fault and update == bad:
                    lines += [{**fault, **moment(update)}, {"bad_weights": update}]
                    if "samples" in fault:
                        lines.append({"batch_file": f"../../.probe/rank{rank}.pt"})
                if fault and update >= bad + (fault["fault"] not in ("input", "forward")):
                    loss = "nan"
                lines.append({"update": update, "time": began + update,
                              "loss": loss if loss == "nan" else float(loss)})
                if rank == 0 and (text := printer(update, loss)):
                    console += text + "\n"
                    if heard and abs(update - bad) < 100:
                        lines.append({"printed": text, **moment(update)})
            lines += last[rank:rank + 1]
            self.write(f"{folder}/rank{rank}-{number}0{rank}.jsonl", text_of(filter(None, lines)))
        self.write(f"{folder}/part0001.log", console)

    def why(self, *more):
        return self.answer("why", "job", "--no-scan", *more)

    def text(self):
        return self.nanwatch("why", "job", "--no-scan").stdout

    def origin(self, *fields):
        origin = self.why()["origin"]
        return tuple(origin[field] for field in fields)

    def test_the_origin_is_added_to_the_answer_of_the_trainers_log(self):
        self.launch([SHARED, FORWARD])
        answer = self.why()
        self.assertEqual((answer["format"], answer["records"], answer["onset"]["step"]),
                         ("generic", 6, 80))
        self.assertEqual(answer["origin"], {
            "epoch": None, "step": 67, "update": 67, "rank": 1, "ranks": [1], "host": "node1",
            "phase": "forward", "module": "blocks.1.gate", "detail": "inputs finite, output NaN",
            "samples": [412, 77], "batch_file": "job/.probe/rank1.pt", "came_back": None,
            "file": "job/output/launch001/rank1-101.jsonl", "line": 69})
        self.assertIn("  origin        step 67, rank 1 on node1, forward pass of blocks.1.gate "
                      "(inputs finite, output NaN)    job/output/launch001/rank1-101.jsonl:69\n"
                      "  batch         samples 412, 77    saved to job/.probe/rank1.pt\n",
                      self.text())
        self.assertNotIn("--probe", self.text())
        self.assertEqual(self.why("--format", "generic")["origin"], answer["origin"])

    def test_without_a_probe_an_interval_ends_with_the_command_that_makes_it_exact(self):
        for interval, hint in [(20, True), (1, False)]:
            self.write("job/train.log", "".join(
                f"step {step} | loss {'nan' if step >= BAD else 3 - step / 1000}\n"
                for step in range(interval, STEPS, interval)))
            self.assertIsNone(self.why()["origin"])
            self.assertEqual(self.text().endswith("nanwatch run --probe steps -- COMMAND\n"), hint)

    def test_the_step_is_in_the_logs_own_numbers(self):
        def by_epoch(update, loss):
            epoch, batch = divmod(update - 1, 63)
            return f"epoch {epoch + 1}, batch {batch}, loss {loss}" if batch % 10 == 0 else None

        for want, launch in [
                ((None, 117), {"printer": every_20(start=50)}),
                ((None, 66), {"printer": every_20(start=-1)}),
                ((None, 268), {"accumulate": 4, "printer": lambda update, loss: (
                    None if update % 5 else f"step {4 * update} | loss {loss}")}),
                ((2, 3), {"printer": by_epoch, "epoch_length": 63}),
                ((None, 268), {"accumulate": 4, "updates": 68, "printer": lambda update, loss: (
                    None if update % 5 else f"step {4 * update} | loss {loss}")}),
                ((None, 117), {"printer": every_20(start=50), "updates": 68}),
                ((None, None), {"printer": every_20(start=50), "heard": False})]:
            with self.subTest(want):
                self.launch([SHARED, FORWARD], **launch)
                self.assertEqual(self.origin("epoch", "step", "update"), (*want, BAD))

    def test_no_rank_is_named_unless_its_own_values_went_bad_first(self):
        bad_input = {"fault": "input", "samples": [5]}
        for want, faults in [((None, [0, 1], "optimizer", None), [OPTIMIZER, OPTIMIZER]),
                             ((None, [], "backward", None), [SHARED, SHARED]),
                             ((None, [0, 1], "forward", None), [FORWARD, FORWARD]),
                             ((1, [1], "input", [5]), [FORWARD, bad_input])]:
            with self.subTest(want):
                self.launch(faults)
                self.assertEqual(self.origin("rank", "ranks", "phase", "samples"), want)

    def test_ranks_whose_logs_are_missing_are_admitted(self):
        self.launch([FORWARD], world=8)
        self.assertIn("only 1 of 8 ranks were read", self.text())

    def test_a_trainer_that_prints_no_loss_is_judged_by_the_probe(self):
        self.launch([SHARED, FORWARD], printer=lambda *_: None)
        answer = self.why()
        self.assertEqual((answer["format"], answer["status"], answer["origin"]["step"]),
                         ("probe", "diverged", BAD))

    def test_a_death_that_the_log_hides_is_a_divergence(self):
        self.launch([SHARED, FORWARD], lambda update, _: every_20(50)(update, 9 - update / 64))
        answer = self.why()
        self.assertEqual((answer["format"], answer["status"], answer["confirmed"]),
                         ("generic", "diverged", True))
        self.assertEqual((answer["last_finite"]["step"], answer["onset"]["step"]), (116, 117))

    def test_one_bad_batch_that_is_skipped_is_neither_an_origin_nor_a_divergence(self):
        self.launch([None, None])
        log = "job/output/launch001/rank1-101.jsonl"
        self.append(log, text_of([{**FORWARD, "update": 121}, {"update": 121, "loss": "nan"}]))
        self.assertEqual((self.why()["status"], self.why()["origin"]), ("healthy", None))
        self.append(log, text_of([{"recovered": 122}, {"update": 122, "loss": 2.5}]))
        self.assertEqual((self.why()["status"], self.why()["origin"]), ("healthy", None))
        self.assertIn("update 121 was not finite in the forward phase on rank 1", self.text())

    def test_a_relaunch_says_whether_the_fault_came_back(self):
        other = {**FORWARD, "samples": [1]}
        for printer in (every_20, lambda _: lambda *_: None):
            for back, launch in [(True, {"faults": [SHARED, other], "bad": 17}),
                                 (False, {"faults": [SHARED, other], "bad": 25}),
                                 (False, {"faults": [None, None]}),
                                 (None, {"faults": [None, None], "updates": 12})]:
                with self.subTest(back=back, launch=launch):
                    self.launch([SHARED, FORWARD], printer(0))
                    self.launch(printer=printer(50), number=2, resumed_at=50, **launch)
                    answer = self.why()
                    self.assertEqual(answer["earlier_attempts"][0]["origin"]["came_back"], back)
                    self.assertEqual((answer["repeats"] or {}).get("same_step", False), bool(back))
                    self.assertEqual("suspect the hardware of rank 1 on node1" in self.text(),
                                     back is False)

    def test_a_relaunch_that_prints_the_same_lines_is_not_a_copy(self):
        self.launch([SHARED, FORWARD])
        self.launch([SHARED, FORWARD], every_20(60), number=2, resumed_at=60, bad=7, updates=60)
        answer = self.why()
        self.assertEqual((answer["attempts"], answer["origin"]["step"], answer["origin"]["update"]),
                         (2, BAD, 7))

    def test_a_launch_without_the_probe_does_not_inherit_an_origin(self):
        self.launch([SHARED, FORWARD])
        self.write("job/output/launch002/part0001.log",
                   "step 60 | loss 2.9\nstep 80 | loss 2.8\nstep 100 | loss nan\n")
        answer = self.why()
        self.assertEqual((answer["origin"], answer["earlier_attempts"][0]["origin"]["step"]),
                         (None, BAD))

    def test_in_a_hang_the_rank_that_stands_elsewhere_is_the_suspect(self):
        for ranks, last in [([1], [IN_REDUCE, IN_LOADER]),
                            ([1, 2], [IN_REDUCE, IN_LOADER, IN_LOADER]),
                            ([2], [IN_ITEM, IN_ITEM, IN_LOADER])]:
            with self.subTest(ranks):
                self.launch([None] * len(last), last=last)
                self.append("job/output/launch001/part0001.log", TIMEOUT)
                answer = self.why()
                self.assertEqual(answer["stacks"][0],
                                 {"ranks": ranks, "waiting": False, "frames": IN_LOADER["stack"]})
                self.assertEqual((answer["failure"]["ranks"], answer["failure"]["traceback"]),
                                 (ranks, IN_LOADER["stack"]))
        self.assertIn("rank 2 at data.py:31 in __getitem__, from train.py:9 in main", self.text())

    def test_a_long_save_leaves_no_stack_in_the_answer(self):
        self.launch([None, None], last=[IN_REDUCE, IN_LOADER])
        self.assertEqual(self.why()["stacks"], [])

    def test_a_log_read_in_two_parts_gives_the_same_answer_from_the_database(self):
        self.launch([SHARED, FORWARD])
        want = self.why()["origin"]
        log = self.dir / "job/output/launch001/rank1-101.jsonl"
        whole = log.read_bytes()
        log.write_bytes(whole[:whole.index(b"gate")])
        self.assertIsNone(self.why("--db", "x.db")["origin"]["rank"])
        self.append(log, whole[whole.index(b"gate"):])
        self.assertEqual(self.why("--db", "x.db")["origin"], want)
        self.assertEqual(self.answer("why", "--db", "x.db")["origin"], want)

    def test_damaged_lines_are_counted_and_passed_over(self):
        self.launch([SHARED, FORWARD])
        damaged = ['{"update":1e99}', '{"fault":7}', '{"fault":"forward","samples":"x"}', "[1]",
                   '{"stack":[1]}', '{"update":', '{"printed":null}']
        self.append("job/output/launch001/rank1-101.jsonl", "\n".join(damaged) + "\n")
        answer = self.why()
        self.assertEqual((answer["origin"]["module"], answer["input"]["unrecognised_lines"]),
                         ("blocks.1.gate", len(damaged)))


class LoadingTest(harness.ProgramTest):
    def run_job(self, code, *flags):
        return self.nanwatch("run", "--run", "job", "--listen", "127.0.0.1:0", "--probe", "steps",
                             *flags, "--", sys.executable, "-c", code, status=0,
                             env={**os.environ, "PYTHONPATH": str(self.dir / "own")})

    def test_a_process_without_torch_loads_nothing_more_and_keeps_its_sitecustomize(self):
        self.write("own/sitecustomize.py", "MINE = 1\n")
        code = "import sitecustomize, sys; print(sitecustomize.MINE, sys.path, sorted(sys.modules))"
        alone = subprocess.check_output([sys.executable, "-c", code], text=True,
                                        env={**os.environ, "PYTHONPATH": str(self.dir / "own")})
        done = self.run_job(code)
        self.assertEqual(done.stdout, alone)
        self.assertIn("the probe saw no training", done.stderr)
        self.assertEqual(stat.S_IMODE((self.dir / ".nanwatch/job/.probe").stat().st_mode), 0o700)

    def test_a_torch_that_it_cannot_use_costs_one_warning(self):
        self.write("own/torch/__init__.py", "ANSWER = 42\n")
        done = self.run_job("import importlib.util; importlib.util.find_spec('torch'); "
                            "import torch; print(torch.ANSWER)")
        self.assertEqual(done.stdout, "42\n")
        self.assertEqual(done.stderr.count("the probe is off, and the job goes on"), 1)

    def test_a_folder_that_cannot_hold_it_does_not_prevent_the_launch(self):
        done = self.run_job("print('ran')", "--spool-dir", "a:b")
        self.assertEqual(done.stdout, "ran\n")
        self.assertIn("going on without the probe", done.stderr)
