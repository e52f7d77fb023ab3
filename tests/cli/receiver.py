"""A webhook receiver on loopback. As a program: receiver.py PORT FILE, a line of JSON a post."""

import collections
import http.server
import json
import sys
import threading
import time

Post = collections.namedtuple("Post", "path body status time")


class Receiver:
    """Holds its port from the start, but refuses connections until it is up."""

    def __init__(self, up=True, port=0, on_post=None):
        self.posts = []
        self.replies = []  # (status, headers, text) for the next posts; 200 after that.
        self.answering = threading.Event()  # Cleared, it takes posts but leaves them unanswered.
        self.answering.set()
        self.waiting = 0
        self._thread = None
        receiver = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                arrived = time.monotonic()
                if not receiver.answering.is_set():
                    receiver.waiting += 1
                    receiver.answering.wait()
                    return
                replies = receiver.replies
                status, headers, text = replies.pop(0) if replies else (200, {}, "ok")
                if self.headers["Content-Type"] != "application/json":
                    status = 415
                receiver.posts.append(Post(self.path, json.loads(body), status, arrived))
                if on_post:
                    on_post(receiver.posts[-1])
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(text)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *args):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler, False)
        self._server.server_bind()
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        if up:
            self.come_up()

    def come_up(self):
        self._server.server_activate()
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,))
        self._thread.start()

    def close(self):
        self.answering.set()
        if self._thread:
            self._server.shutdown()
            self._thread.join()
        self._server.server_close()

    def accepted(self):
        return [post.body for post in self.posts if post.status == 200]

    def updates(self, kind):
        return [body for body in self.accepted() if body["update"] == kind]


if __name__ == "__main__":
    with open(sys.argv[2], "a", buffering=1) as file:
        Receiver(port=int(sys.argv[1]),
                 on_post=lambda post: file.write(json.dumps(post.body) + "\n"))
        threading.Event().wait()
