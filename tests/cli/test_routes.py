"""The routes of a real daemon."""

import contextlib
import json
import socket
import urllib.parse

from acting import ActingTest
from harness import SAMPLES
from made_runs import Served, icefall, write_ranks


def counted(series):
    return sum(row["count"] for row in series["rows"])


class Answers(ActingTest):
    def test_the_verdict_is_that_of_why(self):
        logs = SAMPLES / "icefall/diverged"
        expected = self.answer("why", logs, "--run", "x")
        daemon = Served(self, logs, "--run", "x")
        daemon.json("/healthz", lambda health: health["caught_up"])
        served = daemon.json("/api/v1/runs/x", lambda verdict: verdict["scan"] == expected["scan"])
        # Only a daemon can know that a job is running.
        self.assertEqual({**served, "ending": None}, {**expected, "ending": None})

    def test_a_run_goes_from_waiting_to_healthy_to_diverged(self):
        name = "50% a/b?é"
        daemon = Served(self, "job.log", "--run", name)
        listed, = daemon.json("/api/v1/runs", lambda answer: answer["runs"])["runs"]
        self.assertEqual((listed["run"], listed["status"]), (name, None))
        self.assertEqual(daemon.json(listed["url"] + "/series")["rows"], [])
        self.append("job.log", icefall([0.5, 0.4]))
        daemon.json(listed["url"], lambda verdict: verdict["status"] == "healthy")
        self.assertIn("nanwatch_diverged{run=\"50% a/b?é\"} 0", daemon.get("/metrics")[2])

        self.append("job.log", icefall(["nan"], first=2))
        listed, = daemon.json("/api/v1/runs", lambda a: a["runs"][0]["incidents"])["runs"]
        self.assertEqual([(each["kind"], each["state"]) for each in listed["incidents"]],
                         [("divergence", "open")])
        self.assertIn("nanwatch_onset_step{run=\"50% a/b?é\"} 2", daemon.get("/metrics")[2])
        series = daemon.json(listed["url"] + "/series", lambda series: counted(series) == 3)
        self.assertEqual([row["kind"] for row in series["rows"]], ["finite", "finite", "nan"])
        self.assertEqual(daemon.json("/healthz")["status"], "ok")

    def test_the_series_is_that_of_the_command_and_takes_a_range(self):
        write_ranks(self, "exp", 2, 3000, lambda rank, step: 9 if (rank, step) == (1, 777) else 1)
        daemon = Served(self, "exp")
        route = "/api/v1/runs/exp/series"
        served = daemon.json(route + "?points=40", lambda series: counted(series) == 6000)
        command = ["series", "--db", "nanwatch.db", "--points", 40]
        self.assertEqual(served, self.answer(*command))
        self.assertEqual(daemon.get(route + "?points=40&format=csv&rank=1&metric=lr"),
                         (200, "text/csv; charset=utf-8",
                          self.nanwatch(*command, "--rank", 1, "--metric", "lr").stdout))
        close = daemon.json(route + "?from_step=776&to_step=778")
        self.assertEqual([(row["x"], row["mean"]) for row in close["rows"]],
                         [(776, 1), (777, 5), (778, 1)])

    def test_a_mistake_gets_its_status_and_a_reason(self):
        self.write("job.log", icefall([0.5]))
        daemon = Served(self, "job.log")
        daemon.json("/api/v1/runs/job/series", counted)
        for path, status, reason in [("/api", 404, "no such route"),
                                     ("/api/v1/runs/other", 404, 'no run is named "other"'),
                                     ("/api/v1/runs/job/series?metric=x", 404, "they have loss"),
                                     ("/api/v1/runs/job/series?points=x", 400, "a number")]:
            answer = daemon.get(path)
            self.assertEqual(answer[:2], (status, "application/json"))
            self.assertIn(reason, json.loads(answer[2])["error"])

    def test_without_a_database_only_the_series_is_missing(self):
        self.write("job.log", icefall([0.5]))
        daemon = Served(self, "job.log", "--db", "off")
        daemon.json("/api/v1/runs/job", lambda verdict: verdict["status"] == "healthy")
        self.assertIn("has no database", daemon.get("/api/v1/runs/job/series")[2])


class Guards(ActingTest):
    def test_a_token_saved_by_any_editor_guards_every_route_with_data(self):
        self.write("token", "\ufeffsesame\r\n")
        daemon = Served(self, "job.log", "--token-file", "token")
        for path in ["/healthz", "/metrics", "/api/v1/runs"]:
            self.assertEqual([daemon.get(path, headers={"Authorization": given})[0]
                              for given in ["", "Bearer sesam", "Bearer sesame"]], [401, 401, 200])
        self.assertEqual(daemon.get("/")[0], 200)
        self.assertNotIn("sesame", daemon.process.said())

    def test_a_busy_port_that_was_named_stops_watch(self):
        address = urllib.parse.urlsplit(Served(self, "job.log").url).netloc
        done = self.nanwatch("watch", "job.log", "--db", "off", "--listen", address, status=2)
        self.assertIn(f"cannot listen on {address}", done.stderr)

    def test_oversized_and_writing_requests_are_refused(self):
        daemon = Served(self, "job.log")
        self.assertEqual(daemon.get("/healthz?" + "a" * 10000)[0], 431)
        self.assertEqual(daemon.get("/healthz", headers={"X-Filler": "a" * 100000})[0], 431)
        self.assertEqual(daemon.get("/healthz", data=b"a" * 100000, method="GET")[0], 413)
        self.assertEqual(daemon.get("/api/v1/runs/job", method="DELETE")[0], 405)
        self.assertEqual(daemon.get("/healthz")[0], 200)

    def test_slow_clients_delay_neither_others_nor_detection_nor_the_exit(self):
        self.write("job.log", icefall([0.5]))
        daemon = Served(self, "job.log")
        address = ("127.0.0.1", urllib.parse.urlsplit(daemon.url).port)
        with contextlib.ExitStack() as stack:
            clients = [stack.enter_context(socket.create_connection(address, timeout=60))
                       for _ in range(100)]
            for client in clients[-30:-15]:
                client.sendall(b"GET /healthz HT")
            for client in clients[-15:]:  # These never read what they ask for.
                client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" * 100)
            self.assertEqual(clients[0].recv(1), b"", "the oldest makes room")
            self.append("job.log", icefall(["nan"], first=1))
            daemon.json("/api/v1/runs/job", lambda verdict: verdict["status"] == "diverged")
            daemon.process.terminate()
            self.assertEqual(daemon.process.wait(timeout=60), 0)
