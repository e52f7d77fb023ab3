"""How the page of one run answers to a mouse, a finger, the keyboard and a printer."""

import os
import re
import signal

from browser import DOWN, END, ENTER, LEFT, RIGHT, SHIFT, TAB, Browser, Firefox
from page_case import PageTest, browser

from checkpoint_files import NAN, training_state  # isort: skip; stage puts these on the path.
from made_runs import Served, icefall, line, write_ranks  # isort: skip

RUN = "#/api/v1/runs/exp"


class ControlsTest(PageTest):
    def write_relaunched_run(self):
        """Four ranks and two attempts. Rank 2 goes bad first, between two checkpoints."""
        write_ranks(self, "exp", 4, 200, lambda rank, step: "inf" if step > 150 else 2)
        for first, last in [(0, 41), (41, 181), (181, 200)]:
            write_ranks(self, "exp", 4, last, first=first, day=2, loss=lambda rank, step: (
                "nan" if step >= (160 if rank == 2 else 170) else rank + 1))
            if last < 200:
                path = f"exp/checkpoint-{last - 1}.pt"
                self.append("exp/log-0", line(f"Saving checkpoint to {path}", last - 1, 0, 4, 2))
                self.write(path, training_state(last - 1, *[NAN] * (last > 160)))

    def zoom(self):
        found = re.search(r"zoom=([-\d.]+),([-\d.]+)", self.fragment())
        return found and (float(found[1]), float(found[2]))


class Spike(ControlsTest):
    def point_at_the_top_of_the_curve(self):
        """Finds the highest pixel that was drawn, and points a little beside it."""
        # By way of the centre, since Firefox drops a move to where the last one ended.
        browser.mouse("#plot", 0, tuple(browser.run("""
            const canvas = document.querySelector("#plot canvas");
            const {width, height} = canvas;
            const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
            let at = 0;
            while (data[at + 3] < 60 || data[at + 2] < data[at] + 60) at += 4;
            return [at / 4 % width - width / 2 + 4, at / 4 / width - height / 2 + 9]
              .map(Math.round);""")))
        return browser.text("#readout")

    def test_one_in_half_a_million_values_is_in_view_and_can_be_pointed_at(self):
        write_ranks(self, "exp", 2, 250000,
                    lambda rank, step: 7e4 if (rank, step) == (1, 123457) else 1 + step % 7 / 10)
        self.open_report("exp", "--db", "kept.db")
        for place in ["report", "live"]:
            if place == "live":
                self.open_live("exp", "--db", "kept.db")
                self.see("#readout", "Drag to zoom")
            for _scale in range(2):
                self.assertRegex(self.point_at_the_top_of_the_curve(),
                                 "^epoch 1, batch 123457: 70000 on rank 1, the greatest of")
                browser.click("#log-scale")

    def test_a_huge_one_beside_a_zero_and_a_nan_keeps_its_own_step(self):
        odd = {5000: 0, 5001: 1e300, 5002: "nan"}
        self.write("exp/log", icefall([odd.get(step, 1) for step in range(9000)]))
        self.open_report("exp")
        browser.click("#log-scale")
        self.assertRegex(self.point_at_the_top_of_the_curve(),
                         "^epoch 1, batch 5001: 1e\\+300 on rank 0")


class Devices(ControlsTest):
    def setUp(self):
        super().setUp()
        self.write_relaunched_run()
        self.open_report("exp")

    def test_a_phone_shows_every_column_and_scrolls_over_the_chart(self):
        self.on_a_phone()
        self.until(lambda: self.out_of_sight() == [], "the page to fit")
        if Browser is Firefox:
            self.skipTest("the swipes that geckodriver makes scroll no page")
        browser.mouse("#plot", 0, kind="mouse")
        before = browser.run("return scrollY")
        browser.mouse("#plot", (0, 100), "pointerDown", (0, 50), (0, 0), (0, -100), "pointerUp",
                      kind="touch")
        self.until(lambda: browser.run("return scrollY") > before, "the swipe to scroll")
        self.assertIsNone(self.zoom())

    def test_the_keyboard_reaches_every_control_and_the_focus_shows(self):
        reached = []
        for _ in range(browser.run("""return [...document.querySelectorAll(
                "a, button:enabled, input, select, [tabindex='0'], summary")]
                .filter((each) => each.checkVisibility()).length""")):
            browser.press(TAB)
            reached.append(browser.run("""
                const focused = document.activeElement;
                const {outlineStyle, clipPath} = getComputedStyle(focused);
                return [focused.closest("[id]").id, outlineStyle, clipPath]"""))
        self.assertEqual({(outline, clip) for _, outline, clip in reached}, {("solid", "none")})
        self.assertLessEqual(
            {"metric", "rank", "each-rank", "log-scale", "to-onset", "zoom-in", "zoom-out",
             "reset-zoom", "nonfinite", "plot", "events", "attempts"},
            {name for name, _, _ in reached})

    def test_the_keyboard_reads_marks_and_values_and_zooms(self):
        browser.run("document.querySelector('#reset-zoom').focus()")
        browser.press(TAB, RIGHT)
        self.assertRegex(browser.text("#readout"), r"^epoch 1, batch 16[12]: nan on rank 2")
        browser.press(TAB, RIGHT, RIGHT)
        self.assertRegex(browser.text("#readout"), r"^epoch 1, batch \d: 4 on rank 3")
        browser.press("+")
        first, last = self.zoom()
        self.assertAlmostEqual(last - first, 101.5, delta=1)
        browser.press(SHIFT + RIGHT)
        self.assertGreater(self.zoom()[0], first + 20)
        browser.press(SHIFT + LEFT, "0")
        self.assertIsNone(self.zoom())
        browser.press(TAB, END)
        self.assertIn("saved exp/checkpoint-180.pt", browser.text("#readout"))

    def test_it_prints_whole_and_dark_on_white(self):
        browser.prefer("dark")
        self.addCleanup(browser.prefer, "light")
        browser.run("""addEventListener("beforeprint", () => window.printed = {
            text: getComputedStyle(document.body).color,
            chart: document.querySelector("#plot canvas").getBoundingClientRect().right,
            page: document.body.getBoundingClientRect().toJSON()})""")
        self.assertEqual(browser.pdf()[:4], b"%PDF")
        printed = browser.run("return printed")
        self.assertEqual((printed["text"], printed["page"]["width"]), ("rgb(27, 31, 39)", 700))
        self.assertLess(printed["chart"], printed["page"]["right"])
        self.until(lambda: browser.all("#plot canvas", "clientWidth")[0] > 1000, "the screen's")


class Url(ControlsTest):
    def state(self):
        return (browser.all("#metric, #rank", "value"), browser.all("#log-scale", "checked"),
                self.ticks(), browser.all(".dygraph-axis-label-y"), browser.text("#notice"))

    def test_the_view_outlives_a_reload_a_restart_and_a_second_run(self):
        self.write_relaunched_run()
        daemon = self.open_live("exp")
        self.see("#attempts", "Show")
        browser.type("#rank", "3" + ENTER)
        browser.click("#attempts button:enabled")
        self.until(lambda: self.marks("#nonfinite .inf"), "the first attempt")
        browser.click("#log-scale")
        browser.type("#metric", "lr")
        self.until(lambda: ": 0.001 on rank 3" in self.read_at(0), "that metric")
        browser.mouse("#plot", -200, "pointerDown", -100, 0, "pointerUp")
        state = self.state()
        self.assertEqual(state[:2], (["lr", "3"], [True]), "a new metric keeps the scale")
        self.assertLess(max(state[2]), 110)
        self.assertIn("attempt 1's", state[4])
        self.assertRegex(self.fragment(), f"^{RUN}\\?rank=3&scale=log&metric=lr&phase=train&"
                                          r"zoom=[\d.,]+&attempt=1$")
        browser.call("/refresh")
        self.until(lambda: self.state() == state, "the same view after a reload")

        daemon.process.end()
        self.see("#problems", "No answer from the daemon")
        self.assertEqual(self.state(), state)
        self.write("other.log", icefall([1]))
        self.write("runs.toml", '[[runs]]\nname = "exp"\npaths = ["exp"]\n'
                                '[[runs]]\nname = "other"\npaths = ["other.log"]\n')
        Served(self, "--config", "runs.toml", listen=daemon.url.removeprefix("http://"))
        self.see_all("#all-runs", [False], "hidden")
        self.until(lambda: self.state() == state, "the same view after a restart")

    def test_a_mistake_is_named(self):
        write_ranks(self, "exp", 2, 9, lambda rank, step: 1)
        self.open_live("exp", "epx/")
        self.see("#problems", "Nothing is at epx/")
        self.assertEqual(self.fragment(), RUN)
        for fragment, where, words in [
                ("#/api/v1/runs/old%20run", "#message", 'No run is named "old run"'),
                (RUN + "?attempt=7", "#notice", "no attempt 7. The latest is 1"),
                (RUN + "?rank=first", "#notice", '"first" is not a rank'),
                (RUN + "?metric=los", "#readout", 'no metric "los"'),
                (RUN + "?rank=9&zoom=,", "#readout", "no stored records of rank 9")]:
            browser.open(self.origin + fragment)
            self.see(where, words)
        browser.click("#usual-curve")
        self.see("#readout", "Drag to zoom")


class Dragging(ControlsTest):
    def test_a_pan_stays_and_a_vertical_drag_leaves_the_curve_following(self):
        self.write("exp/log", icefall([1] * 1000))
        self.open_live("exp", fragment=RUN + "?zoom=400,600")
        self.see("#readout", "Drag to zoom")
        browser.hold(SHIFT)
        browser.mouse("#plot", 200, "pointerDown", 0, -300, "pointerUp")
        browser.release()
        ticks = self.ticks()
        self.assertTrue(480 < min(ticks) < max(ticks) < 720, ticks)
        self.append("exp/log", icefall([1] * 10, first=1000))
        self.see("h1", "batch 1009")
        self.assertEqual(self.ticks(), ticks)

        browser.click("#reset-zoom")
        browser.mouse("#plot", (0, -60), "pointerDown", (1, 0), (2, 60), "pointerUp")
        self.append("exp/log", icefall([9] * 1000, first=1010))
        self.until(lambda: max(self.ticks()) >= 1800, "the new steps")
        self.assertIn("8", browser.all(".dygraph-axis-label-y"))


class Ranks(ControlsTest):
    def test_they_are_overlaid_each_with_its_own_onset(self):
        self.write_relaunched_run()
        for open_page in [self.open_live, self.open_report]:
            open_page("exp")
            self.see("#verdict", "first on rank 2")
            browser.click("#each-rank")
            self.see_all("#fates b", [f"rank {rank}" for rank in range(4)])
            self.see_all("#fates span", [f"nan at epoch 1, batch {step}"
                                         for step in (170, 170, 160, 170)])
            browser.run("document.querySelector('#plot').focus()")
            browser.press(RIGHT, DOWN)
            self.assertRegex(browser.text("#readout"), r"^rank 1, epoch 1, batch \d+: 2 ")


class WhileItLogs(ControlsTest):
    def test_the_selection_and_the_focus_stay(self):
        self.write("exp/log", icefall([1] * 5) + line("Saving checkpoint to exp/epoch-1.pt", 4)
                   + icefall([1] + ["nan"] * 5, first=5))
        self.open_live("exp")
        self.until(lambda: len(self.marks("#nonfinite .nan")) == 5, "the marks")
        self.see("#verdict", "exp/epoch-1.pt")
        browser.run("""
            document.querySelector("#nonfinite .nan").focus();
            const text = [...document.querySelectorAll("#verdict dd span")]
              .find((each) => each.innerText.includes("epoch-1.pt")).firstChild;
            const at = text.data.indexOf("exp/epoch-1.pt");
            getSelection().setBaseAndExtent(text, at, text, at + 14);""")
        self.append("exp/log", icefall(["nan"] * 40, first=11))
        self.until(lambda: len(self.marks("#nonfinite .nan")) == 45, "the new marks")
        self.assertEqual(browser.run("return String(getSelection())"), "exp/epoch-1.pt")
        self.assertEqual(self.focused("title"), "epoch 1, batch 6: nan on rank 0")

    def test_a_stopped_daemon_is_noticed_long_before_its_request_times_out(self):
        self.write("exp/log", icefall([1, 2]))
        daemon = self.open_live("exp")
        self.see("#state", "live")
        os.kill(daemon.process.pid, signal.SIGSTOP)
        self.see("#problems", "so this may be old: it is stopped, busy or out of reach")
        self.assertEqual(browser.text("#state"), "not connected")
        os.kill(daemon.process.pid, signal.SIGCONT)
        self.see("#state", "live")
        self.assertEqual(browser.all("#problems", "hidden"), [True])
