"""Alerts, from a bad line to each kind of destination."""

import json

import fake_trainer
from acting import ActingTest

SECRET = "T000-B000-sesame"


class AlertTest(ActingTest):
    def test_an_incident_on_every_rank_is_one_alert_followed_by_its_recovery(self):
        receiver = self.receiver()
        self.watch("--webhook", receiver.url + "/in")
        self.diverge(count=1)
        alert = self.until(receiver.accepted)[0]
        self.assertEqual((alert["update"], alert["run"], alert["status"], alert["onset"]["step"]),
                         ("opened", "exp", "diverged", 20))
        self.assertEqual(alert["incident"]["severity"], "critical")
        self.append("train.log", fake_trainer.batches(21, 40))
        self.until(lambda: receiver.updates("recovered"))
        self.assertEqual(len(receiver.updates("opened")), 1)
        self.assertEqual({body["incident_id"] for body in receiver.accepted()},
                         {alert["incident_id"]})
        self.assertEqual({post.path for post in receiver.posts}, {"/in"})

    def test_the_scan_is_told_with_the_checkpoint_to_resume_from(self):
        receiver = self.receiver()
        fake_trainer.save(self.dir / "exp/checkpoint-10.safetensors", 0.5)
        fake_trainer.save(self.dir / "exp/checkpoint-30.safetensors", float("nan"))
        self.watch("exp", "--webhook", receiver.url)
        self.diverge()
        scanned = self.until(lambda: receiver.updates("scanned"))[0]
        self.assertEqual(scanned["resume_from"], "exp/checkpoint-10.safetensors")

    def test_every_kind_of_destination_gets_its_own_form_though_another_is_down(self):
        slack, alertmanager = self.receiver(), self.receiver()
        self.script("keep it", 'cat >"$1.part" && mv "$1.part" "$1"\n')
        self.watch("--webhook", self.receiver(up=False).url, "--slack", slack.url,
                   "--alertmanager", alertmanager.url, "--hook", "./keep it", "--hook-arg", "$(x)")
        self.diverge(count=1)
        self.assertIn("exp: diverged at epoch 1, batch 20", self.until(slack.accepted)[0]["text"])
        self.assertEqual(self.until(alertmanager.accepted)[0][0]["labels"]["run"], "exp")
        self.assertEqual(alertmanager.posts[0].path, "/api/v2/alerts")
        self.until((self.dir / "$(x)").exists)
        self.assertEqual(json.loads((self.dir / "$(x)").read_text())["onset"]["step"], 20)

    def test_a_divergence_in_old_logs_alerts_nobody_but_the_next_one_does(self):
        receiver = self.receiver()
        self.write("train.log", fake_trainer.start() + fake_trainer.batches(0, 20))
        self.diverge()
        daemon = self.watch("--webhook", receiver.url)
        self.append("train.log", fake_trainer.start() + fake_trainer.batches(10, 500))
        self.read_up_to(daemon, 1200)
        self.diverge(first=500, count=1)
        first = self.until(receiver.accepted)[0]
        self.assertEqual((first["update"], first["onset"]["step"]), ("opened", 500))

    def test_a_divergence_while_the_daemon_was_down_is_told_when_it_returns(self):
        receiver = self.receiver()
        self.assertEqual(self.watch("--webhook", receiver.url).end(), 0)
        self.diverge()
        self.watch("--webhook", receiver.url)
        self.assertEqual(self.until(receiver.accepted)[0]["onset"]["step"], 20)

    def test_a_log_that_appears_whole_alerts_but_stops_nothing(self):
        receiver, job = self.receiver(), self.start("sleep", "1000")
        daemon = self.watch("late.log", "--webhook", receiver.url, "--pid", job.pid,
                            "--on-diverge", "stop", "--no-scan")
        self.write("draft", fake_trainer.batches(20, 140, bad=True)).rename(self.dir / "late.log")
        self.assertEqual(self.until(receiver.accepted)[0]["onset"]["file"], "late.log")
        self.assertEqual(daemon.end(), 0)
        self.assertIsNone(job.poll())

    def test_a_url_reaches_neither_the_log_nor_the_database(self):
        refusing = self.receiver()
        refusing.replies = [(404, {}, f"Cannot POST /{SECRET}")] * 9
        down = self.receiver(up=False)
        self.write("url", f"\ufeff{refusing.url}/{SECRET}\r\n")
        self.env["NANWATCH_SLACK"] = f"{down.url}/{SECRET}"
        daemon = self.watch("--webhook", "@url")
        self.diverge(count=1)
        self.until(lambda: "webhook: gave up on an alert: HTTP status 404" in daemon.said())
        self.until(self.kept_alerts)
        daemon.destroy()
        self.assertEqual(refusing.posts[0].path, f"/{SECRET}")
        stored = b"".join(path.read_bytes() for path in self.dir.glob("nanwatch.db*"))
        self.assertNotIn(SECRET.encode(), stored)
        self.assertNotIn(SECRET, daemon.said() + daemon.printed())

    def test_a_bad_destination_is_refused_at_the_start_without_being_shown(self):
        self.write("wide", "http://127.0.0.1/".encode("utf-16"))
        for flags, cause in [(["--slack", f"hooks.example/{SECRET}"], "--slack: not an http"),
                             (["--webhook", "@url", f"http://127.0.0.1/{SECRET}"], "of its own"),
                             ([f"--slak=http://127.0.0.1/{SECRET}"], "not expected"),
                             (["--webhook", "@absent"], "cannot read absent"),
                             (["--webhook", "@wide"], "UTF-8"),
                             (["--hook", f"sh -c {SECRET}"], "--hook-arg")]:
            with self.subTest(flags):
                said = self.nanwatch("watch", "train.log", *flags, status=2).stderr
                self.assertIn(cause, said)
                self.assertNotIn(SECRET, said)

    def test_send_test_tries_every_destination_and_says_which_failed(self):
        good, archived = self.receiver(), self.receiver()
        archived.replies = [(410, {}, "channel_is_archived")]
        done = self.nanwatch("check", "--send-test", "--webhook", good.url, "--slack", archived.url,
                             "--hook", "true", status=2)
        self.assertEqual(done.stdout.splitlines()[-3:], [
            "ok     webhook: took the test alert",
            "FAILED slack: HTTP status 410 channel_is_archived",
            "ok     hook: took the test alert"])
        self.assertEqual(len(good.updates("test")), 1)
        self.nanwatch("check", "--send-test", "--slack", good.url, status=0)
        self.assertIn("nowhere to send", self.nanwatch("check", "--send-test", status=2).stderr)
