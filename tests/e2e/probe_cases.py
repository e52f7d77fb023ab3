"""Cases for test_probe.py that need PyTorch's own Python. Each trains in a fork of its own."""

import contextlib
import io
import json
import math
import multiprocessing
import pathlib
import queue
import signal
import tempfile
import threading
import unittest
from unittest import mock

import torch
import torch._dynamo  # Optimizers import it, which is slow, so once will do.
from nanwatch_probe import faults, install, readings, training
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

BAD_SAMPLE = 21  # In the sixth batch.


def loader(bad=BAD_SAMPLE, size=64, **options):
    x = torch.ones(size, 3)
    if bad is not None:
        x[bad, 1] = math.nan
    return DataLoader(TensorDataset(x), 4, **options)


def train(batches, model=None, accumulate=1, each=lambda step: None):
    model = model or nn.Linear(3, 1)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for number, (x,) in enumerate(batches, 1):
        model(x).mean().backward()
        if number % accumulate == 0:
            optimizer.step()
            optimizer.zero_grad()
            each(number // accumulate)


def fetching_ahead(batches):
    batches = iter(batches)
    held = next(batches)
    for following in batches:
        yield held
        held = following
    yield held


class ProbeCases(unittest.TestCase):
    def probe(self, job, level="steps", folder="logs"):
        """The lines that the probe writes about `job`, which must succeed."""
        self.dir = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.dir / "file").touch()

        def child():
            with open(self.dir / "stderr", "w") as said, contextlib.redirect_stderr(said):
                install.Probe(level, str(self.dir / folder), str(self.dir / "batches")).install()
                job()
                multiprocessing.util._run_finalizers()

        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        process.join()
        self.said = (self.dir / "stderr").read_text()
        self.assertEqual(process.exitcode, 0, self.said)
        return [json.loads(line) for log in self.dir.glob("logs/*")
                for line in log.read_text().splitlines()]

    def fault(self, job, level="steps"):
        found = [line for line in self.probe(job, level) if "fault" in line]
        self.assertEqual((len(found), self.said), (1, ""), found)
        return found[0]

    def test_the_batch_is_the_one_in_use_however_far_the_trainer_fetches_ahead(self):
        def evaluate(_step):
            for _ in loader(None, 8):
                pass

        def after_skipping():
            batches = iter(loader(61))
            for _ in range(10):
                next(batches)
            train(batches)

        for update, first, job in [
                (6, 20, lambda: train(loader(), each=evaluate)),
                (6, 20, lambda: train(fetching_ahead(loader(num_workers=2)))),
                (16, 60, lambda: train(fetching_ahead(loader(61)))),
                (2, 20, lambda: train(fetching_ahead(loader()), accumulate=4)),
                (6, 60, after_skipping)]:
            fault = self.fault(job)
            self.assertEqual((fault["fault"], fault["update"], fault["samples"]),
                             ("input", update, list(range(first, first + 4))))

    def test_batches_that_a_thread_or_a_list_holds_are_never_mistaken(self):
        def in_a_thread():
            ready = queue.Queue()
            thread = threading.Thread(target=lambda: [ready.put(each) for each in loader()])
            thread.start()
            thread.join()
            train(ready.get() for _ in range(16))

        def in_chunks():
            batches = iter(loader())
            train([next(batches) for _ in range(12)])

        self.assertEqual(self.fault(in_a_thread)["samples"], [20, 21, 22, 23])
        self.assertEqual(self.fault(in_chunks)["samples"], [])
        self.assertEqual(self.fault(lambda: train(list(loader())))["samples"], [])

    def test_the_saved_batch_holds_no_more_than_the_batch(self):
        data = torch.ones(4096, 8)
        data[5, 0] = math.nan

        def job():
            rows = DataLoader([{"x": data[at:at + 2, :3], "name": f"clip{at}"}
                               for at in range(0, 16, 2)], batch_size=None)
            train([row["x"]] for row in rows)

        self.assertEqual(self.fault(job)["detail"], "1 NaN in item x of the batch")
        [path] = self.dir.glob("batches/*")
        saved = torch.load(path, weights_only=True)
        self.assertEqual((saved["samples"], saved["batch"]["name"]), ([2], "clip4"))
        torch.testing.assert_close(saved["batch"]["x"], data[4:6, :3], equal_nan=True)
        self.assertLess(path.stat().st_size, 4096)

    def test_without_a_data_loader_only_the_level_modules_can_blame_the_input(self):
        batches = list(loader())
        fault = self.fault(lambda: train(batches))
        self.assertEqual((fault["fault"], fault["detail"]),
                         ("forward", "or in its input, which the probe did not see"))
        self.assertEqual(self.fault(lambda: train(batches), "modules")["fault"], "input")

    def test_readings_that_arrive_late_give_the_same_lines(self):
        copies = []

        def start_copy(values):
            copies.append((torch.full_like(values, readings._NOT_YET), values))
            return copies[-1][0]

        def deliver(keep):
            while len(copies) > keep:
                target, values = copies.pop(0)
                target.copy_(values)

        def late():
            readings.copy_to_host = start_copy
            readings.is_at_hand = training.is_at_hand = lambda _: False
            train(loader(), each=lambda _: deliver(keep=7))
            assert len(copies) == 7
            deliver(keep=0)

        def lines(job):
            torch.manual_seed(0)
            return [{**line, "time": 0, "batch_file": 0} for line in self.probe(job)]

        self.assertEqual(lines(late), lines(lambda: train(loader())))

    def test_an_error_inside_it_costs_one_warning_and_the_job_goes_on(self):
        def job():
            steps = []
            with mock.patch.object(faults.Judge, "take", side_effect=ValueError("broken")):
                train(loader(), each=steps.append)
            assert len(steps) == 16

        self.assertEqual(self.probe(job)[-1], {"off": "ValueError('broken')"})
        self.assertEqual(self.said.count("the probe is off"), 1)
        self.probe(lambda: train(loader()), folder="file/logs")
        self.assertEqual(self.said.count("the probe is off"), 1)

    def test_what_a_signal_handler_raises_reaches_the_job(self):
        def handler(*_):
            raise TimeoutError

        def job():
            signal.signal(signal.SIGUSR1, handler)
            with mock.patch.object(faults.Judge, "take", lambda *_: signal.raise_signal(
                    signal.SIGUSR1)), self.assertRaises(TimeoutError):
                train(loader())

        self.probe(job)
        self.assertEqual(self.said, "")

    def test_a_long_log_is_thinned_but_not_around_the_fault(self):
        class Growing(install.Log):
            """Its size is its count of losses, whenever the writer's thread may run."""

            losses = 0
            size = property(lambda self: self.losses, lambda self, size: None)

            def write(self, line):
                super().write(line)
                self.losses += "loss" in line

        def job():
            faults._BYTES_FOR_A_STRIDE, install.Log = 50, Growing
            train(loader(4 * 900, 4 * 920))

        updates = [line["update"] for line in self.probe(job) if "loss" in line]
        self.assertEqual(updates, [*range(1, 51), *range(52, 152, 2), *range(152, 352, 4),
                                   *range(352, 752, 8), *range(752, 900, 16), *range(900, 921)])

    def test_a_scaler_that_skips_every_update_is_a_fault_and_a_few_skips_are_none(self):
        def job(bad_steps):
            weight = nn.Parameter(torch.ones(1))
            optimizer, scaler = torch.optim.SGD([weight], 0.01), torch.amp.GradScaler("cpu")
            for step in range(1, 60):
                scaler.scale((weight * (step not in bad_steps)).sqrt().sum()).backward()
                scaler.step(optimizer)
                scaler.update()
                optimizer.zero_grad()

        fault = self.fault(lambda: job(range(9, 60)))
        self.assertEqual((fault["fault"], fault["update"], fault["only_skips"]),
                         ("backward", 9, True))
        lines = self.probe(lambda: job(range(9, 20)))
        self.assertEqual([line["update"] for line in lines if "skipped" in line or "fault" in line],
                         list(range(9, 20)))
        self.assertEqual(next(line["loss"] for line in lines if "loss" in line), 1)

    def test_a_second_optimizer_belongs_to_the_same_update(self):
        def job():
            model = nn.Linear(3, 1)
            optimizers = [torch.optim.SGD([each], 0.01) for each in model.parameters()]
            for step, (x,) in enumerate(loader(None), 1):
                model(x).mean().backward()
                optimizers[1].param_groups[0]["lr"] = math.inf if step == 5 else 0.01
                for optimizer in optimizers:
                    optimizer.step()

        fault = self.fault(job)
        self.assertEqual((fault["fault"], fault["update"]), ("optimizer", 5))

    def test_a_watched_model_can_be_saved_and_traced(self):
        def job():
            model = nn.Sequential(nn.Linear(3, 3), nn.ReLU(inplace=True), nn.Linear(3, 1))
            train(loader(None), model)
            torch.save(model, io.BytesIO())
            assert "aminmax" not in str(torch.jit.trace(model, torch.ones(1, 3)).inlined_graph)
            torch.fx.symbolic_trace(model)
            torch.func.vmap(torch.func.grad(lambda x: model(x).sum()))(torch.ones(2, 3))

        self.probe(job, "modules")
        self.assertNotIn("the probe", self.said)


if __name__ == "__main__":
    unittest.main()
