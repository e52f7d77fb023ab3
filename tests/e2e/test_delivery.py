"""A receiver that is down, slow or rate-limited gets the alert later, also across kill -9."""

from stage import acting


class DeliveryTest(acting.ActingTest):
    def alert(self, receiver):
        daemon = self.watch("--webhook", receiver.url)
        self.diverge(count=1)
        return daemon

    def assert_arrives(self, receiver):
        first = self.until(receiver.accepted)[0]
        self.assertEqual((first["update"], first["onset"]["step"]), ("opened", 20))
        self.until(lambda: self.kept_alerts() == 0)
        self.assertEqual(len(receiver.updates("opened")), 1)

    def kill_and_restart(self, daemon, receiver, heal):
        self.until(self.kept_alerts)
        daemon.destroy()
        self.assertEqual(receiver.accepted(), [])
        heal()
        self.watch("--webhook", receiver.url)

    def test_down(self):
        receiver = self.receiver(up=False)
        daemon = self.alert(receiver)
        self.until(lambda: "will try again" in daemon.said())
        self.until(self.kept_alerts)
        receiver.come_up()
        self.assert_arrives(receiver)

    def test_down_across_a_kill(self):
        receiver = self.receiver(up=False)
        self.kill_and_restart(self.alert(receiver), receiver, receiver.come_up)
        self.assert_arrives(receiver)

    def test_slow_past_the_timeout_while_detection_goes_on(self):
        receiver = self.receiver()
        receiver.answering.clear()
        daemon = self.alert(receiver)
        self.until(lambda: receiver.waiting)
        self.diverge(first=21)
        self.assertTrue(self.read_up_to(daemon, 282)["confirmed"])
        self.until(lambda: "Timeout was reached" in daemon.said())
        receiver.answering.set()
        self.assert_arrives(receiver)

    def test_slow_across_a_kill(self):
        receiver = self.receiver()
        receiver.answering.clear()
        daemon = self.alert(receiver)
        self.until(lambda: receiver.waiting)
        self.kill_and_restart(daemon, receiver, receiver.answering.set)
        self.assert_arrives(receiver)

    def test_429_is_waited_out_for_as_long_as_asked(self):
        receiver = self.receiver()
        receiver.replies = [(429, {"Retry-After": 3}, "rate_limited"), (503, {}, "")]
        self.alert(receiver)
        self.assert_arrives(receiver)
        self.assertEqual([post.status for post in receiver.posts[:3]], [429, 503, 200])
        self.assertGreaterEqual(receiver.posts[1].time - receiver.posts[0].time, 3)

    def test_429_across_a_kill(self):
        receiver = self.receiver()
        receiver.replies = [(429, {"Retry-After": 600}, "rate_limited")]
        daemon = self.alert(receiver)
        self.until(lambda: receiver.posts)
        self.kill_and_restart(daemon, receiver, lambda: None)
        self.assert_arrives(receiver)

    def test_sigterm_twice_ends_cleanly_before_slurm_would_kill_and_keeps_the_alert(self):
        receiver = self.receiver(up=False)
        daemon = self.alert(receiver)
        self.until(self.kept_alerts)
        daemon.terminate()
        self.until(lambda: "will try again" in daemon.said())
        daemon.terminate()
        self.assertIn(daemon.wait(30), (0, 1))
        self.assertIn("not delivered", daemon.said())
        self.assertGreater(self.kept_alerts(), 0)
