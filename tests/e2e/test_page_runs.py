"""The list of many runs, and their curves on one chart."""

from page_case import MARKUP, PageTest, browser

from made_runs import icefall  # isort: skip; stage puts it on the path.

RATES = ["3e-4", "0.001", "0.003", "1e-2"]
NAMES = [f"lr={rate}" for rate in RATES]
OUT_OF_MEMORY = ('Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n'
                 "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n")


class RunsTest(PageTest):
    def write_sweep(self):
        """The two highest rates diverge, near step 300."""
        for name, loss, onset in zip(NAMES, [4, 3, 2, 1], [400, 400, 310, 290]):
            self.write(f"sweep/{name}/train.log", icefall([loss] * onset + ["nan"] * (400 - onset)))

    def see_runs(self, names):
        self.see_all("#runs td a", names)

    def filter(self, text):
        browser.run("document.querySelector('#filter').select()")
        browser.press(*text)


class Sweep(RunsTest):
    def sort_filter_and_compare(self):
        self.see_runs(NAMES[2:] + NAMES[:2])
        browser.click("#sort-name")
        self.see_runs(NAMES)
        browser.click("#sort-loss")
        browser.click("#sort-loss")
        self.see_runs(NAMES[2:] + NAMES[:2])
        browser.click("#sort-onset")
        self.see_runs([NAMES[3], NAMES[2]] + NAMES[:2])
        browser.click("#filter")
        for text, names in [("HEALTHY -3e", [NAMES[1]]), ("onset < 300", [NAMES[3]]),
                            ("lr>=1e-3", [NAMES[3], NAMES[2], NAMES[1]])]:
            self.filter(text)
            self.see_runs(names)
        browser.click("#runs th input")
        fates = ["healthy up to epoch 1, batch 399", "diverged at epoch 1, batch 310",
                 "diverged at epoch 1, batch 290"]
        self.see_all("#fates span", fates)
        self.assertEqual(browser.all("#fates a"), NAMES[1:])
        later, earlier = browser.all("#fates .onset", "offsetLeft")
        self.assertAlmostEqual(later - earlier, browser.all("#fates ol", "clientWidth")[0] / 20,
                               delta=3)
        self.assertRegex(self.read_at((-300, 105)), r"^lr=1e-2, epoch 1, batch \d+: 1 ")
        self.assert_self_contained()

        self.reopen()
        self.see_all("#fates span", fates)
        self.see_runs([NAMES[3], NAMES[2], NAMES[1]])
        browser.click("#fates li:last-child a")
        self.see("h1", "Diverged at epoch 1, batch 290")
        self.see("#readout", "Drag to zoom")
        browser.click("#all-runs")
        self.see_all("#fates span", fates)

    def test_live(self):
        self.write_sweep()
        self.open_live("--each", "sweep")
        self.sort_filter_and_compare()

    def test_in_a_report(self):
        self.write_sweep()
        self.open_report("--each", "sweep", ready=("#runs", "4 runs"))
        self.sort_filter_and_compare()
        self.on_a_phone()
        self.until(lambda: self.out_of_sight() == [], "the page to fit")

    def test_names_stay_text(self):
        name = MARKUP.replace("/", "") + " ?#&%"
        for folder in [name, "plain"]:
            self.write(f"sweep/{folder}/train.log", icefall([1, 2]))
        self.open_report("--each", "sweep", ready=("#runs", name))
        browser.click("#runs th input")
        self.reopen()
        self.see_all("#fates a", [name, "plain"])
        browser.click("#runs td a")
        self.see("#verdict .about", name)
        self.assertEqual((browser.run("return window.ran"), browser.all("img")), (None, []))


class LiveList(RunsTest):
    def test_a_run_that_dies_moves_up_and_takes_no_click_or_focus_with_it(self):
        self.open_live("--each", "sweep")
        self.see("#problems", "Nothing is at sweep")
        for name in "ab":
            self.write(f"sweep/{name}/train.log", icefall([1]))
        self.see_runs(["a", "b"])
        self.assertEqual(browser.all("#problems", "hidden"), [True])

        browser.mouse("#runs td a", 0, "pointerDown")
        browser.run("""const answer = daemonSource.list;
            daemonSource.list = async () => (window.listed = await answer())""")
        self.append("sweep/b/train.log", icefall([1], first=1) + OUT_OF_MEMORY)
        self.until(lambda: browser.run("return window.listed?.runs[0].dead"), "the news")
        browser.mouse("#runs", "pointerUp")
        self.see("#verdict .about b", "a")

        browser.call("/back")
        self.see_runs(["b", "a"])
        self.assertEqual(browser.all("#runs .dead .badge"), ["CRASHED"])
        self.assertRegex(browser.text("#runs .dead td:last-child"), "just now|min ago")
        self.assertEqual(self.focused("innerText"), "a")
        self.append("sweep/a/train.log", icefall(["nan"], first=1))
        self.see_runs(["a", "b"])
        self.assertEqual(self.focused("innerText"), "a")

    def test_back_keeps_the_place_in_a_long_list(self):
        for job in range(150):
            self.write(f"sweep/job-{job}/train.log", icefall([1]))
        self.open_live("--each", "sweep")
        self.see("#runs h1", "150 healthy")
        self.see_runs([f"job-{job}" for job in range(100)])
        browser.click("#all-rows")
        link = "#runs tr:nth-child(121) a"
        browser.mouse(link, 0)
        place = browser.run("return scrollY")
        self.assertGreater(place, 2000)
        for go_back in [lambda: browser.call("/back"), lambda: browser.click("#all-runs")]:
            browser.mouse(link, 0, "pointerDown", "pointerUp")
            self.see("#verdict .about b", "job-120")
            go_back()
            self.until(lambda: browser.run("return scrollY") == place, "the same place")
