"""A headless browser, driven over the WebDriver protocol. NANWATCH_BROWSER says which."""

import base64
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import urllib.error
import urllib.request

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"  # The key under which WebDriver names an element.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
TAB, ENTER, SHIFT, END = "\ue004", "\ue007", "\ue008", "\ue010"
LEFT, RIGHT, DOWN = "\ue012", "\ue014", "\ue015"
DESK = (1160, 1000)


def installed(name):
    path = shutil.which(name)
    assert path, f"the browser tests need {name}"
    return path


class WebDriver:
    """What the standard gives. A subclass adds what each browser does in its own way."""

    def __init__(self, command, listening, capabilities):
        self.output = tempfile.NamedTemporaryFile("r", errors="replace")
        with open(self.output.name, "a") as output:
            self.driver = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            said = ""
            while not (port := re.search(listening, said := said + self.output.read())):
                assert self.driver.poll() is None, said
                time.sleep(0.02)
            self.url = f"http://127.0.0.1:{port[1]}/session"
            self.url += "/" + self.call("", capabilities={"alwaysMatch": capabilities})["sessionId"]
        except BaseException:
            self.driver.kill()
            self.driver.wait()
            raise

    def close(self):
        with self.output, self.driver:
            try:
                self.call("", "DELETE")
            finally:
                self.driver.terminate()

    def call(self, path, method="POST", **body):
        data = json.dumps(body).encode() if method == "POST" else None
        request = urllib.request.Request(self.url + path, data,
                                         {"Content-Type": "application/json"}, method=method)
        try:
            with DIRECT.open(request, timeout=120) as answer:
                return json.load(answer)["value"]
        except urllib.error.HTTPError as refusal:
            raise AssertionError(json.load(refusal)["value"]["message"]) from None

    def open(self, url):
        self.call("/url", url=url)

    def run(self, script, *args):
        return self.call("/execute/sync", script=script, args=args)

    def all(self, selector, field="innerText"):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map((each) => each[arguments[1]])", selector, field)

    def text(self, selector):
        return "\n".join(self.all(selector))

    def pixels(self, canvas, colour):
        """How many of a canvas's pixels have the colour of a custom property, such as #2358c4."""
        return self.run("""
            const canvas = document.querySelector(arguments[0]);
            const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            const wanted = getComputedStyle(canvas).getPropertyValue(arguments[1]).trim();
            const [red, green, blue] = wanted.match(/\\w\\w/g).map((part) => parseInt(part, 16));
            let count = 0;
            for (let at = 0; at < data.length; at += 4) {
              count += data[at] === red && data[at + 1] === green && data[at + 2] === blue;
            }
            return count;""", canvas, colour)

    def find(self, selector):
        return self.call("/element", using="css selector", value=selector)

    def click(self, selector):
        self.call(f"/element/{self.find(selector)[ELEMENT]}/click")

    def type(self, selector, keys):
        self.call(f"/element/{self.find(selector)[ELEMENT]}/value", text=keys)

    def press(self, *chords):
        """Sends keys to whatever has the focus. Those of one chord are held together."""
        actions = [{"type": kind, "value": key} for chord in chords
                   for kind, keys in [("keyDown", chord), ("keyUp", chord[::-1])] for key in keys]
        self.call("/actions", actions=[{"type": "key", "id": "keys", "actions": actions}])

    def hold(self, key):
        """Holds a key down until release()."""
        self.call("/actions", actions=[
            {"type": "key", "id": "keys", "actions": [{"type": "keyDown", "value": key}]}])

    def release(self):
        self.call("/actions", "DELETE")

    def mouse(self, selector, *steps, kind="mouse"):
        """Each step is "pointerDown", "pointerUp", or pixels from the element's centre: to the
        right, or a pair of right and down."""
        origin = self.find(selector)
        if not isinstance(steps[0], str):
            self.run("arguments[0].scrollIntoView({block: 'center'})", origin)

        def action(step):
            if isinstance(step, str):
                return {"type": step, "button": 0}
            x, y = step if isinstance(step, tuple) else (step, 0)
            return {"type": "pointerMove", "origin": origin, "x": x, "y": y, "duration": 0}
        self.call("/actions", actions=[{"type": "pointer", "id": kind,
                                        "parameters": {"pointerType": kind},
                                        "actions": [action(step) for step in steps]}])

    def screenshot(self):
        return base64.b64decode(self.call("/screenshot", "GET"))

    def pdf(self):
        return base64.b64decode(self.call("/print", shrinkToFit=False))


class Chromium(WebDriver):
    def __init__(self):
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--disable-dev-shm-usage", "--no-proxy-server", "--window-size=%d,%d" % DESK,
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        super().__init__([installed("chromedriver"), "--port=0"], r"successfully on port (\d+)\D", {
            "goog:chromeOptions": {"binary": installed("chromium"), "args": flags},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"}})

    def errors(self):
        """The console's errors since the last call."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")
                if entry["level"] == "SEVERE"]

    def requests(self):
        """The URLs that pages have asked for since the last call."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.call("/se/log", type="performance")]
        return [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]

    def prefer(self, scheme):
        self.emulate("setEmulatedMedia",
                     features=[{"name": "prefers-color-scheme", "value": scheme}])

    def be_phone(self, phone):
        self.emulate("setTouchEmulationEnabled", enabled=phone)
        if phone:
            self.emulate("setDeviceMetricsOverride", width=375, height=700, deviceScaleFactor=2,
                         mobile=True)
        else:
            self.emulate("clearDeviceMetricsOverride")

    def emulate(self, command, **params):
        self.call("/goog/cdp/execute", cmd=f"Emulation.{command}", params=params)


class Firefox(WebDriver):
    def __init__(self):
        offline = {"network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 0,
                   "network.captive-portal-service.enabled": False,
                   "network.connectivity-service.enabled": False}
        # The flag lets prefer() change a setting while a page is open.
        command = [installed("geckodriver"), "--port=0", "--websocket-port=0",
                   "--allow-system-access"]
        super().__init__(command, r"Listening on 127.0.0.1:(\d+)\D", {"moz:firefoxOptions": {
            "binary": installed("firefox-esr"), "args": ["-headless"], "prefs": offline}})
        self.be_phone(False)

    def errors(self):
        return re.findall(r"JavaScript error: (?:http|file):.*", self.output.read())

    def requests(self):
        """Firefox keeps no log of them, so these are the open page's."""
        return self.run("return [location.href.split('#')[0], "
                        "...performance.getEntriesByType('resource').map((each) => each.name)]")

    def prefer(self, scheme):
        self.call("/moz/context", context="chrome")
        self.run("Services.prefs.setIntPref('layout.css.prefers-color-scheme.content-override', "
                 "arguments[0])", ["dark", "light"].index(scheme))
        self.call("/moz/context", context="content")

    def be_phone(self, phone):
        width, height = (500, 800) if phone else DESK  # Its window gets no narrower.
        self.call("/window/rect", width=width, height=height)


Browser = {"chromium": Chromium, "firefox": Firefox}[os.environ.get("NANWATCH_BROWSER", "chromium")]
