"""What another user of the machine gets from the daemon's port."""

import json
import os
import unittest

import deaths
from acting import ActingTest
from made_runs import Served, fetch, icefall

NOBODY = 65534


def fields(value):
    """Every path to a key."""
    if isinstance(value, list):
        return {path for item in value for path in fields(item)}
    if not isinstance(value, dict):
        return set()
    return {(key, *path) for key, item in value.items() for path in {(), *fields(item)}}


@unittest.skipUnless(os.geteuid() == 0, "only root can be another user")
class OtherUsers(ActingTest):
    def setUp(self):
        super().setUp()
        self.write("runs/nan/log", icefall([1] * 20 + ["nan"] * 5, tail=" SECRET"))
        self.write("runs/crash/log", deaths.steps()
                   + deaths.traceback("KeyError: 'SECRET'", 1, "SECRET.py")
                   + deaths.torchrun_report(1, 1, "n1"))
        self.write("runs/message/log", deaths.steps()
                   + "RuntimeError: Function 'MulBackward0' returned nan values in its 0th "
                     "output. SECRET\n" + deaths.steps(1, 5))
        self.write("runs/unread/log", icefall([1] * 20) + "SECRET step 21 loss nan\n")
        self.write("runs/early/log", deaths.traceback("KeyError: 'SECRET'", 0))

    def serve(self, *flags, listen=None):
        daemon = Served(self, "--each", "runs", *flags, listen=listen)
        self.until(lambda: self.ask(daemon, "/api/v1/runs", 0).count('"caught_up":true') == 5,
                   "the runs")
        return daemon

    def ask(self, daemon, route, user=NOBODY):
        url = daemon.url.replace("0.0.0.0", "127.0.0.1") + route
        os.seteuid(user)  # A socket is its maker's.
        try:
            return fetch(url, {"Authorization": "Bearer word"})[2]
        finally:
            os.seteuid(0)

    def test_they_get_every_field_but_no_quote(self):
        daemon = self.serve()
        for route in ["/api/v1/runs", *(f"/api/v1/runs/{run}{view}" for view in ("", "/view")
                                        for run in ("nan", "crash", "message", "unread", "early"))]:
            with self.subTest(route):
                own, theirs = daemon.get(route)[2], self.ask(daemon, route)
                self.assertIn("SECRET", own)
                self.assertNotIn("SECRET", theirs)
                self.assertEqual(fields(json.loads(theirs)), fields(json.loads(own)))
        self.assertEqual(json.loads(self.ask(daemon, "/api/v1/runs/nan"))["onset"]["step"], 20)
        metrics = self.ask(daemon, "/metrics")
        self.assertIn('run="crash"', metrics)
        self.assertNotIn("SECRET", metrics)

    def test_a_port_that_is_open_to_the_network_tells_them_no_more(self):
        daemon = self.serve(listen="0.0.0.0:0")
        self.assertNotIn("SECRET", self.ask(daemon, "/api/v1/runs/crash"))
        self.assertIn("SECRET", self.ask(daemon, "/api/v1/runs/crash", 0))

    def test_the_token_or_the_flag_gives_them_everything(self):
        self.write("token", "word")
        for flags in (["--token-file", "token"], ["--quote-to-all"]):
            daemon = self.serve(*flags)
            self.assertIn("SECRET", self.ask(daemon, "/api/v1/runs/crash"))
            daemon.process.end()
