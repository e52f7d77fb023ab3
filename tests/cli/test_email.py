"""Alerts by email, and the heartbeat, against servers on loopback."""

import contextlib
import email
import email.policy
import http.server
import socketserver
import threading

import fake_trainer
from acting import ANY_PORT, ActingTest
from harness import NANWATCH


class MailHandler(socketserver.StreamRequestHandler):
    def handle(self):
        with contextlib.suppress(ConnectionResetError):
            self.converse()

    def converse(self):
        def reply(text):
            self.wfile.write(text.encode() + b"\r\n")
        reply("220 mock")
        recipients = []
        for line in self.rfile:
            self.server.commands.append(line)
            if line.startswith(b"RCPT") and self.server.refusals:
                reply(self.server.refusals.pop(0))
                continue
            if line.startswith(b"RCPT"):
                recipients.append(line.decode().strip().removeprefix("RCPT TO:"))
            if line.startswith(b"DATA"):
                reply("354 go on")
                lines = iter(self.rfile.readline, b".\r\n")
                text = b"".join(each.removeprefix(b".") for each in lines)
                self.server.received.append(
                    (recipients, email.message_from_bytes(text, policy=email.policy.default)))
            reply("221 bye" if line.startswith(b"QUIT") else "250 ok")


class BeatHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.received.append(self.path)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *args):
        pass


class EmailTest(ActingTest):
    def serve(self, handler, scheme):
        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler)
        server.daemon_threads = True
        server.received, server.commands, server.refusals = [], [], []
        server.url = f"{scheme}://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server

    def test_an_alert_is_mailed_once_the_server_takes_it_and_its_text_stays_text(self):
        server = self.serve(MailHandler, "smtp")
        server.refusals.append("451 later")
        self.env["NANWATCH_SMTP"] = server.url
        name = "é\r\nBcc: x@example.org\r\n.\r\n"
        self.write("train.log", fake_trainer.batches(0, 20))
        daemon = self.start(NANWATCH, "watch", "train.log", "--run", name, *ANY_PORT,
                            "--email", "a@example.org", "--email", "b@example.org")
        self.until(lambda: "reading icefall" in daemon.said())
        self.diverge(count=1)
        recipients, message = self.until(lambda: server.received)[0]
        self.assertEqual(recipients, ["<a@example.org>", "<b@example.org>"])
        self.assertEqual((message["From"], message["Bcc"]), ("nanwatch <a@example.org>", None))
        self.assertIn("diverged at epoch 1, batch 20", message["Subject"])
        self.assertRegex(message.get_content(), r"(?s)^é.*first NaN: .*loss=nan.*train.log:41")
        self.assertIn("email: SMTP reply 451; will try again", daemon.said())

    def test_a_password_is_not_sent_in_the_clear_or_printed(self):
        server = self.serve(MailHandler, "smtp")
        done = self.nanwatch("check", "--send-test", "--email", "a@example.org", "--smtp",
                             server.url.replace("//", "//me:sesame@"), status=2)
        self.assertIn("no STARTTLS", done.stdout)
        self.assertNotIn("sesame", done.stdout + done.stderr)
        self.assertFalse([line for line in server.commands if line.startswith((b"AUTH", b"MAIL"))])

    def test_a_mistake_names_its_cause(self):
        for flags, cause in [(["--email", "a@example.org"], "needs a mail server"),
                             (["--email", "A <a@example.org>"], "is not an address"),
                             (["--email", "a@example.org", "--smtp", "relay"], "not an smtp://"),
                             (["--heartbeat", "soon"], "not an http://")]:
            with self.subTest(flags):
                self.assertIn(cause, self.nanwatch("check", *flags, status=2).stderr)

    def test_the_heartbeat_is_repeated_while_the_watcher_lives(self):
        server = self.serve(BeatHandler, "http")
        daemon = self.watch("--heartbeat", server.url + "/alive", "--heartbeat-every", "1")
        self.until(lambda: len(server.received) >= 2)
        self.assertEqual(set(server.received), {"/alive"})
        self.assertEqual(daemon.end(), 0)
