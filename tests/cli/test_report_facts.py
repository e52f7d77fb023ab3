"""What a page is told of checkpoints, attempts and ranks. e2e/test_page_facts.py looks at it."""

import csv
import io
import pathlib
import shutil

import trainer_folders as folders
from acting import ActingTest
from checkpoint_files import NAN, training_state
from made_runs import Served, icefall
from test_report import data_of


def states_of(view):
    return [(pathlib.Path(each["path"]).name, each["state"]) for each in view["checkpoints"]]


def saves_of(attempt):
    """The step of each checkpoint's mark, and the last word of its kind."""
    return [(mark["at"]["step"], mark["kind"].split()[-1]) for mark in attempt["marks"]
            if mark["kind"].startswith("checkpoint")]


class FactsTest(ActingTest):
    def report(self, *args):
        return data_of(self.nanwatch("report", *args, "-o", "-", status=0).stdout)

    def view(self, *args):
        return self.report(*args)["view"]


class Checkpoints(FactsTest):
    def test_every_trainers_checkpoints_are_listed_and_marked_once(self):
        expected = [(20, "checkpoint"), (40, "checkpoint"), (60, "checkpoint"), (80, "chosen"),
                    (100, "unusable"), (120, "late"), (140, "late")]
        for write in (folders.hugging_face, folders.megatron, folders.tortoise, folders.loop):
            with self.subTest(write.__name__):
                shutil.rmtree(self.dir / "run", ignore_errors=True)
                write(self, 140, bad=95)
                view = self.view("run")
                self.assertEqual(saves_of(view["attempts"][0]), expected)
                self.assertEqual([each["step"] for each in view["checkpoints"]],
                                 [step for step, _ in expected])

    def test_a_healthy_run_and_one_that_may_not_be_scanned_list_theirs_unscanned(self):
        folders.loop(self, 40)
        self.assertEqual(states_of(self.view("run")),
                         [("step-20.pt", "not_scanned"), ("step-40.pt", "not_scanned")])
        folders.loop(self, 140, bad=45, resumed_at=40)
        self.assertEqual([state for _, state in states_of(self.view("run", "--no-scan"))],
                         ["not_scanned"] * 2 + ["late"] * 5)

    def test_a_global_step_is_placed_in_its_epoch_where_the_log_counts_batches(self):
        folders.lightning(self, 3, save_every=15)
        self.assertEqual([mark["at"] for mark in self.view("run")["attempts"][0]["marks"]],
                         [{"epoch": epoch, "step": batch}
                          for epoch, batch in [(0, 15), (1, 10), (2, 5), (2, 20)]])

    def test_a_log_without_steps_is_placed_by_the_state_in_each_checkpoint(self):
        folders.hugging_face(self, 110, bad=75, bar=False)
        for paths in (["run"], ["run/train.log", "run/out"],
                      ["run/train.log", *self.dir.glob("run/out/*")],
                      ["run", "--format", "hf-trainer"]):
            with self.subTest(paths):
                view = self.view(*paths)
                self.assertRegex(view["resume_from"] or "", "checkpoint-60$")
                self.assertEqual([mark["at"]["epoch"] for mark in view["attempts"][0]["marks"]],
                                 [0.4, 0.8, 1.2, 1.6, 2])

    def test_each_belongs_to_the_attempt_that_saved_it_last(self):
        folders.hugging_face(self, 140, bad=55, log="job-1.out")
        folders.hugging_face(self, 90, resumed_at=40, log="job-2.out")
        view = self.view("run")
        first, second = view["attempts"]
        self.assertEqual(saves_of(first), [(20, "checkpoint"), (40, "usable"), (100, "unusable"),
                                           (120, "late"), (140, "late")])
        self.assertEqual(saves_of(second), [(60, "checkpoint"), (80, "checkpoint")])
        self.assertEqual(second["start"], "resumed, with a first record at epoch 1, step 50; the "
                                          "save just before that is run/out/checkpoint-40")

    def test_a_relaunch_that_saves_into_its_own_folder_leaves_the_old_ones_to_the_first(self):
        folders.lightning(self, 5, bad=46)
        folders.lightning(self, 6, bad=91, first_epoch=2)
        self.assertEqual([(each["attempt"], each["path"].split("/")[2], each["step"])
                          for each in self.view("run")["checkpoints"]],
                         [(1, "version_0", step) for step in range(20, 101, 20)]
                         + [(2, "version_1", step) for step in range(60, 121, 20)])

    def test_a_daemon_remembers_what_a_replaced_checkpoint_held_even_after_a_restart(self):
        def view_with(states):
            return daemon.json("/api/v1/runs/run/view", lambda view: states_of(view) == states)

        folders.loop(self, 40)
        daemon = Served(self, "run")
        view_with([("step-20.pt", "not_scanned"), ("step-40.pt", "not_scanned")])
        self.write("run/exp/step-60.pt", training_state(60, NAN))
        self.append("run/train.log",
                    "".join(f"step {step} | loss nan\n" for step in range(50, 400, 10)))
        view_with([("step-20.pt", "not_scanned"), ("step-40.pt", "chosen"),
                   ("step-60.pt", "unusable")])
        daemon.process.end()
        folders.loop(self, 70, resumed_at=40)
        daemon = Served(self, "run")
        view = view_with([("step-20.pt", "not_scanned"), ("step-40.pt", "usable"),
                          ("step-60.pt", "unusable"), ("step-60.pt", "not_scanned")])
        self.assertEqual([(each["attempt"], each["presence"]) for each in view["checkpoints"][2:]],
                         [(1, "replaced"), (2, "there")])


class Series(FactsTest):
    def values(self, metric, *fields):
        text = self.nanwatch("series", "run/train.log", "--metric", metric, status=0).stdout
        return [tuple(row[field] for field in fields) for row in csv.DictReader(io.StringIO(text))]

    def test_a_bar_gives_each_validation_once_in_its_own_epoch(self):
        for train_loss in (True, False):
            with self.subTest(train_loss=train_loss):
                shutil.rmtree(self.dir / "run", ignore_errors=True)
                folders.lightning(self, 3, train_loss=train_loss)
                self.assertEqual(self.values("val_loss", "epoch", "step", "value"),
                                 [("0", "20", "9"), ("1", "20", "8"), ("2", "20", "7")])

    def test_a_test_loss_is_not_a_validation_loss(self):
        folders.megatron(self, 40)
        self.assertEqual(self.values("lm loss value", "value"), [("3",), ("3",)])
        self.assertEqual(self.values("test lm loss value", "value"), [("7",)])

    def test_an_attempt_that_diverged_keeps_its_curve_after_many_relaunches(self):
        self.write("job.log", icefall([1] * 600 + ["nan"])
                   + "".join(icefall([1] * 600, day=day) for day in range(2, 10)))
        rows = {each["attempt"]: len(each["rows"]) for each in self.report("job.log")["series"]}
        self.assertEqual((sorted(rows), rows[1]), (list(range(1, 10)), 601))


class Ranks(FactsTest):
    def origin_among(self, ranks, bad, role="rank"):
        self.write("job.log", "".join(
            f"[{role}{rank}]:step {step} | loss {'nan' if rank == bad and step > 3 else 2}\n"
            for step in range(1, 7) for rank in ranks))
        spread = self.answer("why", "job.log")["spread"]
        return spread["origin_ranks"], spread["origin_workers"]

    def test_a_number_that_no_node_could_hold_makes_every_such_prefix_a_rank(self):
        self.assertEqual(self.origin_among([3, 700], bad=700), ([700], []))
        self.assertEqual(self.origin_among([3, 700], bad=3), ([3], []))
        self.assertEqual(self.origin_among([3, 7], bad=3), ([], ["local rank 3"]))
        self.assertEqual(self.origin_among([3, 31], bad=31, role="default"),
                         ([], ["local rank 31"]))
