"""A real Alertmanager, with its default timings, notifies a receiver."""

import datetime
import json
import urllib.request

from stage import acting, fake_trainer, harness, program


class AlertmanagerTest(acting.ActingTest):
    def setUp(self):
        super().setUp()
        self.pager = self.receiver()
        self.write("am.yml", json.dumps({
            "route": {"receiver": "pager", "group_by": ["alertname", "run"]},
            "receivers": [{"name": "pager", "webhook_configs": [{"url": self.pager.url}]}]}))
        server = self.start(program("prometheus-alertmanager", "alertmanager"),
                            "--config.file=am.yml", "--storage.path=am",
                            "--web.listen-address=127.0.0.1:0", "--cluster.listen-address=")
        line = self.until(lambda: [line for line in server.said().splitlines()
                                   if "Listening on" in line], "Alertmanager")[0]
        self.url = "http://" + line.split("address=")[1].split()[0]

    def active(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.url + "/api/v2/alerts", timeout=30) as reply:
            return json.load(reply)

    def test_a_dead_run_pages_and_stays_firing_after_its_job_has_ended(self):
        self.write("out", fake_trainer.start() + fake_trainer.batches(0, 20))
        self.diverge(log="out")
        name = 'lr "high" é\\n'
        job = self.start(harness.NANWATCH, "run", "--run", name, "--alertmanager", self.url,
                         *acting.ANY_PORT, "--", "cat", "out")
        self.assertEqual(job.wait(60), 0)
        # The limit is below group_wait: the alert must not have sat it out.
        page = self.until(self.pager.accepted, "the page", seconds=25)[0]
        self.assertEqual((page["status"], page["commonLabels"]["run"]), ("firing", name))
        self.assertIn("diverged at epoch 1, batch 20", page["commonAnnotations"]["summary"])
        [alert] = self.active()
        ends = datetime.datetime.fromisoformat(alert["endsAt"])
        self.assertGreater(ends - datetime.datetime.now(datetime.UTC), datetime.timedelta(days=6))

    def test_a_recovery_resolves_the_alert(self):
        self.watch("--alertmanager", self.url)
        self.diverge(count=1)
        self.assertEqual(self.until(self.active)[0]["labels"]["alertname"], "NanwatchDivergence")
        self.append("train.log", fake_trainer.batches(21, 40))
        self.until(lambda: not self.active())

    def test_send_test_reaches_the_receiver(self):
        self.nanwatch("check", "--send-test", "--alertmanager", self.url, status=0)
        self.assertEqual(self.until(self.pager.accepted)[0]["commonLabels"]["alertname"],
                         "NanwatchTest")
