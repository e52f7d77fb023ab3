"""That the page draws the facts where they belong. cli/test_report_facts.py has more of them."""

import json

from page_case import PageTest, browser

import trainer_folders as folders  # isort: skip; page_case puts these on the path.
from made_runs import icefall, line  # isort: skip


class FactsTest(PageTest):
    def lefts(self, selector):
        """The middle of each element, in pixels."""
        return browser.run("""return [...document.querySelectorAll(arguments[0])].map((each) => {
            const box = each.getBoundingClientRect();
            return box.left + box.width / 2;
        })""", selector)

    def tick_at(self, label):
        """Not for a label at the plot's edge, which is pushed inwards."""
        labels = browser.all(".dygraph-axis-label-x")
        return self.lefts(".dygraph-axis-label-x")[labels.index(label)]

    def assert_at_ticks(self, selector, labels):
        lefts = self.lefts(selector)
        self.assertEqual(len(lefts), len(labels))
        for left, label in zip(lefts, labels):
            self.assertAlmostEqual(left, self.tick_at(label), delta=3, msg=label)


class Checkpoints(FactsTest):
    def test_all_are_in_the_table_and_on_the_curve_and_one_is_to_resume_from(self):
        folders.hugging_face(self, 150, bad=95)
        self.open_report("run")
        self.assertEqual(browser.all("#checkpoints .badge"),
                         ["not scanned"] * 3 + ["resume here", "not usable"] + ["not scanned"] * 2)
        self.assert_at_ticks("#events .checkpoint", [str(step) for step in range(20, 141, 20)])
        self.assert_at_ticks("#events .chosen", ["80"])
        self.assertGreater(browser.pixels("#plot canvas", "--good"), 50)
        self.assert_self_contained()

    def test_a_log_without_steps_has_them_at_their_epochs(self):
        folders.hugging_face(self, 110, bad=75, bar=False)
        self.open_report("run")
        self.assert_at_ticks("#events .checkpoint", ["0.4", "0.8", "1.2", "1.6", "2"])
        self.assert_at_ticks("#events .chosen", ["1.2"])

    def test_the_live_page_lists_those_of_a_healthy_run_as_they_come(self):
        folders.lightning(self, 2)
        self.open_live("run")
        self.see_all("#checkpoints .badge", ["not scanned"] * 2)
        self.see_all("#events .checkpoint", [
            f"epoch {epoch}, batch 20: saved run/lightning_logs/version_0/checkpoints/"
            f"epoch={epoch}-step={step}.ckpt" for epoch, step in [(0, 20), (1, 40)]], "title")

    def test_a_relaunch_leaves_the_first_attempt_its_curve_ranks_and_checkpoints(self):
        def launch(day, first, end, bad):
            for step in range(first, end):
                for rank in range(2):
                    loss = "nan" if step >= bad + (rank == 0) else 1
                    yield icefall([loss], rank, 2, day, first=step)
                if step % 20 == 0 and step > first:
                    yield line(f"Saving checkpoint to run/checkpoint-{step}.pt", step, 0, 2, day)
                    self.write(f"run/checkpoint-{step}.pt",
                               folders.training_state(step, folders.weight_at(step, bad)))

        self.write("run/log", "".join([*launch(1, 0, 70, bad=50), *launch(2, 40, 55, bad=99)]))
        self.open_report("run")
        self.see("#verdict", "resumed, with a first record at epoch 1, batch 40; the save just "
                             "before that is run/checkpoint-40.pt")
        browser.click("#verdict button")
        self.see("#ranks", "Staggered")
        self.see_all("#events .unusable", ["epoch 1, batch 60: saved run/checkpoint-60.pt"],
                     "title")
        self.assertEqual(self.marks("#events .usable"),
                         ["epoch 1, batch 40: saved run/checkpoint-40.pt"])
        self.assertEqual(browser.all("#checkpoints .badge"),
                         ["not scanned", "usable", "not usable"])
        self.assertTrue(self.marks("#nonfinite .nan"))


class Axis(FactsTest):
    def test_records_that_share_an_epoch_keep_their_onset_and_their_ticks(self):
        self.write("job.log", "".join(
            f"{{'loss': {'nan' if record >= 57 else 3 - record / 64}, 'learning_rate': 0.1, "
            f"'epoch': {record // 25 / 100}}}\n" for record in range(100)))
        self.open_report("job.log")
        first, second = self.tick_at("0"), self.tick_at("0.01")
        self.assertEqual(browser.all(".dygraph-axis-label-x"), ["0", "0.01", "0.02", "0.03"])
        self.assertAlmostEqual(self.lefts("#nonfinite .nan")[0], first + (second - first) * 57 / 25,
                               delta=3)
        self.assertEqual(browser.run("""
            const {view, series} = JSON.parse(document.getElementById("report").textContent);
            const [{columns, rows}] = series;
            const named = rows.map((row) => Object.fromEntries(columns.map((c, i) => [c, row[i]])));
            return onsetWindow({axis: "record", rows: named}, view.attempts[0])"""), [56, 57])

    def test_a_second_launch_in_one_log_counts_its_own_steps(self):
        self.write("nohup.out", "".join(
            f"\r{step * 100 // total:3}%|##   | {step}/{total} [00:05<00:45,  2.00it/s]"
            + (f"{{'loss': 1.5, 'epoch': {step / total:.2f}}}\n" if step % 100 == 0 else "")
            for total in (346, 534) for step in range(2, total + 1, 2)))
        self.open_report("nohup.out")
        self.assertIn("step 100: 1.5", self.read_at(-450))

    def test_a_validation_loss_is_at_the_end_of_its_own_epoch(self):
        folders.lightning(self, 3)
        self.open_report("run")
        browser.type("#metric", "val_loss")
        self.until(lambda: self.read_at(-450) == "epoch 0, batch 20: 9", "the first validation")
        self.assertEqual(self.read_at(500), "epoch 2, batch 20: 7")


class Deaths(FactsTest):
    def test_a_crash_is_in_the_title_on_the_curve_and_in_the_rank_map(self):
        self.write("job.log", icefall([1] * 50, 0, 1024) + (
            "[rank700]: Traceback (most recent call last):\n"
            '[rank700]:   File "/app/train.py", line 9, in main\n'
            "[rank700]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n"))
        self.open_report("job.log")
        self.see("h1", "Rank 700 ran out of GPU memory")
        self.assertEqual(self.marks("#events .failure"),
                         ["after epoch 1, batch 49: rank 700 ran out of GPU memory"])
        self.assertGreater(browser.pixels("#plot canvas", "--bad"), 50)
        self.assertEqual((browser.all(".map th:has(.tag)"), browser.all(".map .fate.named")),
                         (["failedrank 700"], ["ran out of GPU memory"]))
        self.assertGreater(browser.pixels("#rank-grid", "--bad"), 0)

    def test_the_probes_origin_is_too(self):
        self.write("job/output/launch001/part0001.log", "".join(
            f"step {step} | loss {'nan' if step > 67 else 2}\n" for step in range(20, 121, 20)))
        faults = [{"fault": "backward", "shared": True}, {"fault": "forward", "module": "blocks.1"}]
        for rank, fault in enumerate(faults):
            lines = [{"nanwatch_probe": 1, "rank": rank, "world": 2, "host": "n1", "time": 1.8e9}]
            for update in range(1, 121):
                moment = {"update": update, "batch": update, "epoch": 1}
                if update == 67:
                    lines += [{**fault, **moment}, {"bad_weights": update}]
                loss = "nan" if update >= 68 - rank else 2
                lines.append({"update": update, "time": 1.8e9 + update, "loss": loss})
                if rank == 0 and update % 20 == 0:
                    lines.append({"printed": f"step {update} | loss {loss}", **moment})
            self.write(f"job/output/launch001/rank{rank}-10{rank}.jsonl",
                       "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in lines))
        self.open_report("job")
        self.see("h1", "it began at step 67 on rank 1, in blocks.1")
        self.assertEqual(self.marks("#events .origin"),
                         ["step 67: rank 1 on n1, forward pass of blocks.1"])
        self.assertIn("rank 1, step 67: bad", browser.all(".map td", "title"))
        self.assertEqual(browser.all(".map .fate.named"), ["forward pass of blocks.1"])
