"""What the tests of the page share, the browser above all, which is slow to start."""

import atexit
import functools

from browser import Browser
from stage import acting

from made_runs import Served  # isort: skip; stage puts it on the path.

MARKUP = "</script><script>window.ran=1</script><img src=/stolen onerror=window.ran=1>"


class SharedBrowser:
    """Starts when it is first used."""

    @functools.cached_property
    def started(self):
        started = Browser()
        atexit.register(started.close)
        return started

    def __getattr__(self, name):
        return getattr(self.started, name)


browser = SharedBrowser()


class PageTest(acting.ActingTest):
    def setUp(self):
        super().setUp()
        browser.errors()
        browser.requests()
        self.addCleanup(browser.open, "about:blank")

    def see(self, selector, text):
        try:
            self.until(lambda: text in browser.text(selector), f"{text!r} in {selector}")
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n{browser.text('body')}\n{browser.errors()}") from None

    def see_all(self, selector, texts, field="innerText"):
        try:
            self.until(lambda: browser.all(selector, field) == texts)
        except AssertionError:
            self.assertEqual(browser.all(selector, field), texts, browser.errors())
            raise

    def open_report(self, *args, ready=("#readout", "Drag to zoom")):
        self.nanwatch("report", *args, "-o", "report.html", status=0)
        self.origin = (self.dir / "report.html").as_uri()
        browser.open(self.origin)
        self.see(*ready)

    def open_live(self, *args, fragment=""):
        daemon = Served(self, *args)
        self.origin = daemon.url + "/"
        browser.open(self.origin + fragment)
        return daemon

    def reopen(self, fragment=None, origin=None):
        """Loads the page afresh, as someone who was sent its URL would."""
        url = (origin or self.origin) + (fragment or self.fragment())
        browser.open("about:blank")
        browser.open(url)

    def fragment(self):
        return browser.run("return location.hash")

    def focused(self, field="id"):
        return browser.run("return document.activeElement[arguments[0]]", field)

    def on_a_phone(self):
        browser.be_phone(True)
        self.addCleanup(browser.be_phone, False)

    def out_of_sight(self):
        """The text of whatever reaches past the side of the page."""
        return browser.run("""
            const edge = document.body.getBoundingClientRect().right;
            return [...document.querySelectorAll("th, td, dd, pre, button, input, select, canvas")]
              .filter((each) => each.getBoundingClientRect().right > edge + 1)
              .map((each) => each.innerText || each.tagName)""")

    def assert_self_contained(self):
        asked = [url.split("#")[0] for url in browser.requests() if not url.startswith("data:")]
        self.assertIn(self.origin, asked)
        self.assertEqual([url for url in asked if url != self.origin
                          and not url.startswith(self.origin + "api/v1/")], [])
        self.assertEqual(browser.errors(), [])

    def ticks(self):
        return [int(label) for label in browser.all(".dygraph-axis-label-x")]

    def marks(self, selector):
        return browser.all(selector, "title")

    def read_at(self, pixels):
        browser.mouse("#plot", pixels)
        return browser.text("#readout")
