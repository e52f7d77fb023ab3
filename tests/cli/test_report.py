"""The `report` command. tests/e2e/test_page.py opens its pages in a browser."""

import json
import re

from checkpoint_files import NAN, training_state
from harness import SAMPLES, ProgramTest
from made_runs import icefall, line, write_ranks


def data_of(page):
    return json.loads(re.search(r'id="report">(.*?)</script>', page, re.DOTALL)[1])


def rows_of(series, part):
    return [dict(zip(series["columns"], row)) for row in series[part]]


class Report(ProgramTest):
    def report(self, *args):
        self.assertEqual(self.nanwatch("report", *args, "-o", "out.html", status=0).stdout, "")
        return data_of((self.dir / "out.html").read_text())

    def test_every_sample_has_the_verdict_of_why_and_its_loss_first(self):
        for logs in sorted(SAMPLES.glob("*/*/")):
            with self.subTest(logs):
                verdict, report = self.answer("why", logs), self.report(logs)
                self.assertEqual(report["view"]["attempts"][-1]["headline"],
                                 self.nanwatch("why", logs).stdout.split()[0])
                self.assertEqual(report["series"][0]["metric"], verdict["last_finite"]["metric"])

    def test_a_long_run_keeps_its_spike_and_has_single_steps_around_the_onset(self):
        write_ranks(self, "exp", 1, 20000,
                    lambda rank, step: "nan" if step >= 15001 else 77 if step == 4321 else 1)
        loss = self.report("exp")["series"][0]
        self.assertLessEqual(len(loss["rows"]), 4096)
        self.assertEqual([row["step"] for row in rows_of(loss, "rows") if row["max"] == 77], [4321])
        near = {row["step"]: row["kind"] for row in rows_of(loss, "close_up") if row["count"] == 1}
        self.assertEqual((near[14900], near[15000], near[15001]), ("finite", "finite", "nan"))

    def test_a_diverged_run_is_scanned_unless_told_otherwise(self):
        self.write("exp/log", icefall([0.5] * 5) + line("Saving checkpoint to exp/epoch-1.pt", 4)
                   + icefall([0.5] * 5 + ["nan"] * 20, first=5)
                   + line("Saving checkpoint to exp/epoch-2.pt", 30))
        self.write("exp/epoch-1.pt", training_state(5))
        self.write("exp/epoch-2.pt", training_state(30, NAN))
        view = self.report("exp")["view"]
        self.assertEqual(view["resume_from"], "exp/epoch-1.pt")
        self.assertEqual([mark["kind"] for mark in view["attempts"][0]["marks"]],
                         ["checkpoint usable chosen", "checkpoint unusable"])
        unscanned = self.report("exp", "--no-scan")["view"]["checkpoints"]
        self.assertEqual([each["status"] for each in unscanned], ["not_scanned"] * 2)

    def test_a_database_gives_the_same_page_as_its_logs(self):
        self.write("job.log", icefall([0.5, "nan"]) + icefall([0.5, 0.4], day=2))
        first = self.report("job.log", "--db", "kept.db")
        (self.dir / "job.log").unlink()
        again = data_of(self.nanwatch("report", "--db", "kept.db", "-o", "-", status=0).stdout)
        self.assertEqual(again["series"], first["series"])
        self.assertEqual([each["headline"] for each in again["view"]["attempts"]],
                         ["DIVERGED", "HEALTHY"])

    def test_text_cannot_end_the_element_that_holds_it(self):
        self.write("job.log", icefall([0.5, "nan"], tail=" </script><!--").encode() + b"\xff")
        view = self.report("job.log", "--run", "</SCRIPT>")["view"]
        self.assertEqual(view["run"], "</SCRIPT>")
        self.assertIn("</script><!--", view["attempts"][0]["evidence"][0]["text"])

    def test_a_report_among_the_logs_is_not_read_as_one(self):
        self.write("exp/log", icefall([0.5, "nan"]))
        before = self.answer("why", "exp")
        self.nanwatch("report", "exp", "-o", "exp/report.html", status=0)
        self.assertEqual(self.answer("why", "exp"), before)

    def test_a_mistake_is_named_and_harms_no_file(self):
        log = icefall([0.5])
        self.write("a.log", log)
        self.write("b.log", log)
        self.write("notes.txt", "nothing about training\n")
        for args, message in [(["a.log"], "add -o"),
                              (["-o", "a.log", "b.log"], "is not a web page"),
                              (["a.log", "-o", "no/out.html"], "cannot write no/out.html"),
                              (["notes.txt", "-o", "out.html"], "no training line recognised")]:
            with self.subTest(args):
                self.assertIn(message, self.nanwatch("report", *args, status=2).stderr)
        self.assertEqual((self.dir / "a.log").read_text(), log)
        self.assertFalse((self.dir / "out.html").exists())
