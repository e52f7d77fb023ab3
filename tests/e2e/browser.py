"""Headless Chromium, driven over the WebDriver protocol."""

import base64
import json
import os
import re
import shutil
import subprocess
import urllib.error
import urllib.request

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"  # The key under which WebDriver names an element.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Browser:
    def __init__(self, width=1160, height=1000):
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--disable-dev-shm-usage", "--no-proxy-server", f"--window-size={width},{height}",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        self.driver = subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE,
                                       text=True)
        try:
            started = (re.search(r"successfully on port (\d+)", line)
                       for line in self.driver.stdout)
            self.url = f"http://127.0.0.1:{next(filter(None, started))[1]}/session"
            wanted = {"goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags},
                      "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"}}
            self.url += "/" + self.call("", capabilities={"alwaysMatch": wanted})["sessionId"]
        except BaseException:
            self.driver.kill()
            raise

    def close(self):
        with self.driver:
            try:
                self.call("", "DELETE")
            finally:
                self.driver.terminate()

    def call(self, path, method="POST", **body):
        data = json.dumps(body).encode() if method == "POST" else None
        try:
            with DIRECT.open(urllib.request.Request(self.url + path, data, method=method),
                             timeout=120) as answer:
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

    def mouse(self, selector, *steps):
        """Each step is "pointerDown", "pointerUp", or pixels right of the element's centre."""
        origin = self.find(selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", origin)
        actions = [{"type": step, "button": 0} if isinstance(step, str)
                   else {"type": "pointerMove", "origin": origin, "x": step, "y": 0}
                   for step in steps]
        self.call("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}])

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
        self.call("/goog/cdp/execute", cmd="Emulation.setEmulatedMedia",
                  params={"features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def screenshot(self):
        return base64.b64decode(self.call("/screenshot", "GET"))
