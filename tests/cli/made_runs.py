"""Logs in icefall's format with chosen losses, and a daemon that serves them."""

import datetime
import json
import re
import urllib.error
import urllib.request

from acting import ANY_PORT
from harness import NANWATCH

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def line(text, step=0, rank=0, ranks=1, day=1):
    time = datetime.datetime(2031, 1, day) + datetime.timedelta(seconds=step)
    return f"{time},000 INFO [train.py:1] ({rank}/{ranks}) {text}\n"


def icefall(losses, rank=0, ranks=1, day=1, first=0, tail=""):
    """A record for each loss, from the step `first`. Step 0 begins a launch."""
    start = line("Training started", 0, rank, ranks, day) if first == 0 else ""
    return start + "".join(
        line(f"Epoch 1, batch {step}, loss[loss={loss}, over 300.00 frames. ], batch size: 9, "
             f"lr: 1.00e-03{tail}", step, rank, ranks, day)
        for step, loss in enumerate(losses, first))


def write_ranks(test, folder, ranks, steps, loss, first=0, **options):
    """Appends to a file for each rank. `loss` takes the rank and the step."""
    for rank in range(ranks):
        losses = [loss(rank, step) for step in range(first, steps)]
        test.append(f"{folder}/log-{rank}", icefall(losses, rank, ranks, first=first, **options))


def fetch(url, headers=None, **options):
    """The status, the content type and the body."""
    try:
        response = DIRECT.open(urllib.request.Request(url, headers=headers or {}, **options),
                               timeout=60)
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        return response.status, response.headers["Content-Type"], response.read().decode()


class Served:
    """`nanwatch watch` on a free port, for as long as the test lasts."""

    def __init__(self, test, *args, listen=None):
        """`test` is an ActingTest. `listen` takes the address of an earlier daemon again."""
        self.test = test
        port = ("--listen", listen) if listen else ANY_PORT
        self.process = test.start(NANWATCH, "watch", *port, "--poll", "0.05", *args)
        self.url = test.until(self.address, "the daemon to listen")

    def address(self):
        self.test.assertIsNone(self.process.poll(), self.process.said())
        found = re.search(r"listening on (http://\S+)\n", self.process.said())
        return found and found[1]

    def get(self, path, **options):
        return fetch(self.url + path, **options)

    def json(self, path, condition=lambda answer: True):
        """Waits for an answer that meets the condition."""
        def ask():
            status, _, body = self.get(path)
            return status == 200 and condition(json.loads(body)) and body
        return json.loads(self.test.until(ask, path))
