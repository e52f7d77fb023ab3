"""What the live page and reports show, in a browser."""

import re

from browser import ENTER
from page_case import MARKUP, PageTest, browser
from stage import harness

from checkpoint_files import NAN, training_state  # isort: skip; stage puts these on the path.
from made_runs import icefall, line, write_ranks  # isort: skip


class Live(PageTest):
    def test_an_incident_arrives_without_a_reload(self):
        daemon = self.open_live("exp/")
        self.see("#verdict", "WAITING")
        browser.run("window.sameDocument = true")
        write_ranks(self, "exp", 4, 30, lambda rank, step: 1 / (step + 1))
        self.see("h1", "Healthy up to epoch 1, batch 29")
        self.see("#readout", "Drag to zoom")
        self.assertEqual(self.marks("#nonfinite .nan"), [])

        write_ranks(self, "exp", 4, 35, lambda rank, step: "nan" if rank == 2 or step > 30 else 0.1,
                    first=30)
        self.see("h1", "Diverged at epoch 1, batch 30, first on rank 2")
        self.see("#ranks", "Staggered")
        self.see("#evidence", "loss[loss=nan")
        self.until(lambda: len(self.marks("#nonfinite .nan")) == 5, "the marks")
        self.assertEqual(self.marks("#nonfinite .nan")[0],
                         "epoch 1, batch 30: nan on rank 2 (1 of 4 values not finite)")
        self.assertEqual(browser.run("return [window.sameDocument, document.title]"),
                         [True, "DIVERGED exp - nanwatch"])
        browser.type("#rank", "0" + ENTER)
        self.until(lambda: len(self.marks("#nonfinite .nan")) == 4, "the marks of one rank")
        self.assert_self_contained()

        daemon.process.end()
        self.see("#problems", "No answer from the daemon")
        self.assertIn("Diverged", browser.text("h1"))

    def test_zooming_fetches_single_steps(self):
        self.write("job.log", icefall([1] * 10000))
        daemon = self.open_live("job.log")
        daemon.json("/api/v1/runs/job/series",
                    lambda series: sum(row["count"] for row in series["rows"]) == 10000)
        self.until(lambda: 9000 in self.ticks(), "the whole curve")
        self.assertIn("the greatest of 8", self.read_at(0))
        browser.mouse("#plot", 0, "pointerDown", 20, 50, "pointerUp")
        self.until(lambda: re.fullmatch(r"epoch 1, batch \d+: 1 on rank 0", self.read_at(5))
                   or re.fullmatch(r"epoch 1, batch \d+: 1 on rank 0", self.read_at(0)), "detail")
        self.assertTrue(4000 < min(self.ticks()) < max(self.ticks()) < 6000, self.ticks())
        browser.click("#reset-zoom")
        self.assertIn(9000, self.ticks())
        self.assert_self_contained()

    def test_several_runs_are_listed_the_troubled_first_and_their_text_stays_text(self):
        self.write("a.log", icefall([0.5]))
        self.write("b.log", icefall([0.5, "nan"], tail=" " + MARKUP))
        self.write("runs.toml", f'[[runs]]\nname = "!fine"\npaths = ["a.log"]\n'
                                f'[[runs]]\nname = "{MARKUP}"\npaths = ["b.log"]\n')
        self.open_live("--config", "runs.toml")
        self.until(lambda: browser.all("#runs .badge") == ["DIVERGED", "HEALTHY"], "the list")
        self.assertEqual(browser.all("#runs a"), [MARKUP, "!fine"])
        browser.click("#runs a")
        self.see("#verdict .about", MARKUP)
        self.see("#evidence pre", MARKUP)
        self.see("#readout", "Drag to zoom")
        self.assertEqual((browser.run("return window.ran"), browser.all("img")), (None, []))
        browser.click("#all-runs")
        self.see("#runs", "!fine")
        self.assert_self_contained()

    def test_the_page_asks_for_the_token(self):
        self.write("job.log", icefall([0.5]))
        self.write("token", "sesame\n")
        self.open_live("job.log", "--token-file", "token")
        self.see("#message", "Token")
        browser.type("#token", "wrong" + ENTER)
        self.see("#problems", "not accepted")
        browser.run("document.querySelector('#token').value = ''")
        browser.type("#token", "sesame" + ENTER)
        self.see("h1", "Healthy")


class Report(PageTest):
    def test_each_sample_is_drawn_offline_in_both_schemes(self):
        for name, title in [("icefall", "at epoch 2, batch 900"),
                            ("returnn", "at epoch 2, step 23, first on rank 1"),
                            ("openseq2seq", "after epoch 2, step 1180"),
                            ("tortoise", "at epoch 5, iteration 43")]:
            with self.subTest(name):
                self.open_report(harness.SAMPLES / name / "diverged")
                self.assertEqual(browser.text("h1"), "Diverged " + title)
                self.assertIn("the onset", browser.text("#evidence"))
                for scheme in ["dark", "light"]:
                    browser.prefer(scheme)
                    self.until(lambda: browser.pixels("#plot canvas", "--curve") > 50, scheme)
                self.assert_self_contained()

    def test_text_stays_text(self):
        self.write("job.log", icefall([0.5]) + line("Saving checkpoint to <img/src=/stolen>.pt")
                   + icefall(["nan"], first=1, tail=" " + MARKUP))
        self.open_report("job.log", "--run", MARKUP)
        self.assertIn(MARKUP, browser.text("#verdict .about"))
        self.assertIn(MARKUP, browser.text("#evidence pre"))
        self.assertIn("saved <img/src=/stolen>.pt", self.marks("#events .checkpoint")[0])
        self.assertEqual((browser.run("return window.ran"), browser.all("img")), (None, []))
        self.assert_self_contained()

    def test_zoom_scale_and_metric(self):
        self.write("job.log", icefall([30 if step == 4321 else 1 for step in range(9001)]
                                      + ["nan"] * 999))
        self.open_report("job.log")
        heights = browser.all(".dygraph-axis-label-y")
        self.assertIn("30", heights, "the spike sets the scale")
        browser.click("#log-scale")
        self.assertNotEqual(browser.all(".dygraph-axis-label-y"), heights)

        browser.mouse("#plot", -400, "pointerDown", -350, -300, "pointerUp")
        self.assertLess(max(self.ticks()), 3000)
        browser.click("#to-onset")
        self.until(lambda: self.marks("#nonfinite .nan")[:2] == [
            f"epoch 1, batch {step}: nan on rank 0" for step in (9001, 9002)], "single steps")
        self.assertTrue(8950 < min(self.ticks()) < max(self.ticks()) < 9050, self.ticks())

        browser.type("#metric", "lr")
        self.until(lambda: self.marks("#nonfinite .nan") == [], "the other metric")
        self.assertIn(": 0.001 ", self.read_at(0))
        self.assert_self_contained()

    def test_the_rank_map_of_a_large_job_has_a_row_for_each_fate(self):
        self.write("job.log", "".join(
            icefall([1] + ["nan" if rank == 1337 else 1] + ["nan"], rank, 4096)
            for rank in range(4096)))
        self.open_report("job.log")
        self.assertEqual(browser.all(".map td", "title"), [
            f"{ranks}, epoch 1, batch {step}: {count}{state}"
            for ranks, count, states in [("rank 1337", "", "good bad bad"),
                                         ("ranks 0-1336, 1338-4095", "4095 ", "good good bad")]
            for step, state in enumerate(states.split())])
        origin, later = (browser.pixels("#rank-grid", name) for name in ("--bad", "--later"))
        self.assertAlmostEqual(later / origin, 4095, delta=20)  # The ring covers a few.
        for scheme in ["dark", "light"]:
            browser.prefer(scheme)
            self.until(lambda: browser.pixels("#rank-grid", "--later") > later * 0.99, scheme)

    def test_checkpoints_and_earlier_attempts(self):
        def logged(step, loss):
            return icefall([loss], first=step, day=2)

        def saved(step):
            return line(f"Saving checkpoint to exp/checkpoint-{step}.pt", step, day=2)

        self.write("exp/log", icefall([2, "inf"]) + logged(0, 1) + saved(40) + logged(50, 0.5)
                   + saved(80) + logged(100, "nan"))
        self.write("exp/checkpoint-40.pt", training_state(40))
        self.write("exp/checkpoint-80.pt", training_state(80, NAN))
        self.open_report("exp")
        self.assertEqual(browser.all("#checkpoints .badge"), ["resume here", "not usable"])
        self.assertIn("model/fc.weight 1 NaN in 4 values", browser.all("#checkpoints li"))
        self.assertEqual((self.marks("#events .usable"), self.marks("#events .unusable")),
                         (["epoch 1, batch 40: saved exp/checkpoint-40.pt"],
                          ["epoch 1, batch 80: saved exp/checkpoint-80.pt"]))
        browser.click("#attempts button:enabled")
        self.see("#evidence pre", "loss=inf")
        self.until(lambda: self.marks("#nonfinite .inf") == ["epoch 1, batch 1: inf on rank 0"])
        self.assert_self_contained()
