"""Metric files, found in a run's folder."""

import json
import math
import struct

from checkpoint_files import field, masked_crc32c, training_state
from test_watch import DaemonTest


def event(tag, step, value):
    scalar = field(1, tag.encode()) + b"\x15" + struct.pack("<f", value)
    body = b"\x09" + struct.pack("<d", 1.9e9 + step) + field(2, step) + field(5, field(1, scalar))
    length = struct.pack("<Q", len(body))
    return b"".join(part + masked_crc32c(part) for part in (length, body))


def loss_at(step, bad_from):
    return math.nan if step >= bad_from else 1 + 1 / (step + 1)


def events(steps, bad_from=math.inf):
    return b"".join(event("loss", step, loss_at(step, bad_from)) for step in steps)


class MetricFilesTest(DaemonTest):
    def test_data_sets_beside_a_metric_file_are_left_unread(self):
        self.write("exp/history.csv", "step,loss\n1,2.5\n2,nan\n")
        self.write("exp/claims.csv", "id,loss\n" + "1,nan\n" * 9000)
        self.write("exp/prompts.jsonl", '{"step": 1, "text": "on the loss of sleep"}\n' * 9000)
        answer = self.answer("why", "exp")
        self.assertEqual((answer["format"], answer["onset"]["step"]), ("csv", 2))
        self.assertEqual(answer["input"]["files"], 1)

    def test_explain_shows_the_records_of_a_metric_file(self):
        self.write("exp/events.out.tfevents.1", events(range(3), 2))
        shown = self.nanwatch("check", "--explain", "exp").stdout
        self.assertIn("tensorboard train  step=2", shown)
        self.assertIn("3 training records; 0 lines matched nothing", shown)

    def test_a_folder_gives_a_rank_or_says_validation(self):
        self.write("exp/rank0/events.out.tfevents.1", events(range(9), 6))
        self.write("exp/rank1/events.out.tfevents.1", events(range(9), 5))
        self.assertEqual(self.answer("why", "exp")["spread"]["origin_ranks"], [1])
        self.write("two/loss_train/events.out.tfevents.1", events(range(9)))
        self.write("two/loss_val/events.out.tfevents.1", events(range(9), 5))
        answer = self.answer("why", "two")
        self.assertEqual((answer["status"], answer["records"]), ("healthy", 9))

    def test_a_global_step_places_a_checkpoint_inside_an_epoch(self):
        self.write("exp/train.log", "".join(
            f"Epoch {step // 30}: 50%|#| {step % 30 + 1}/30 [00:01<00:01, 1it/s, "
            f"loss={loss_at(step, 47):.3f}]\n" for step in range(60)))
        self.write("exp/metrics.csv", "epoch,step,loss\n" + "".join(
            f"{step // 30},{step},{loss_at(step, 47)}\n" for step in range(4, 60, 5)))
        for step in (20, 40, 50):
            self.write(f"exp/epoch={step // 30}-step={step}.ckpt", training_state())
        answer = self.answer("why", "exp")
        self.assertEqual((answer["records"], answer["onset"]["step"]), (60, 18))
        self.assertEqual(answer["resume_from"], "exp/epoch=1-step=40.ckpt")

    def test_json_lines_that_have_a_parser_of_their_own_keep_it(self):
        line = {"loss": 1.5, "grad_norm": 1.0, "learning_rate": 0.1, "epoch": 0.5}
        self.write("exp/logging.jsonl", json.dumps(line) + "\n")
        self.assertEqual(self.answer("why", "exp")["format"], "hf-trainer")

    def test_series_and_report_read_an_event_file(self):
        self.write("exp/events.out.tfevents.1", event("loss", 3, 1.5) + event("loss", 4, 0.25))
        table = self.nanwatch("series", "exp", "--metric", "loss", status=0).stdout
        self.assertEqual(len(table.splitlines()), 3)
        self.assertIn("0.25", table)
        self.nanwatch("report", "exp", "-o", "page.html", status=0)
        self.assertIn("tensorboard,", (self.dir / "page.html").read_text())

    def test_a_daemon_follows_a_growing_event_file(self):
        self.write("exp/events.out.tfevents.1", events(range(5)))
        daemon = self.follow()
        self.until(lambda: len(self.stored()) >= 4)
        self.append("exp/events.out.tfevents.1", events(range(5, 9), 6))
        self.until(lambda: len(self.stored()) == 9)
        self.assertEqual(daemon.get("/api/v1/runs/exp")["onset"]["step"], 6)
