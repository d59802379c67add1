"""A chat endpoint on loopback that plays the answers that a test gives it."""

import contextlib
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-made-up-for-tests-0123456789"


@dataclass
class HttpAnswer:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    blanks: int = 0  # sent first, ten a second, as a gateway does to keep the line open


@dataclass
class Request:
    path: str
    key: str
    body: dict
    time: float


def says(content, finish_reason="stop", usage=None, **more):
    choice = {"message": {"role": "assistant", "content": content, **more}, "finish_reason": finish_reason}
    return HttpAnswer({"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 200} | (usage or {})})


def spent(tokens_in, tokens_out, **more):
    return {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, **more}


def error(status, message, headers=None, **more):
    return HttpAnswer({"error": {"message": message, **more}}, status, headers or {})


def fenced(code):
    return f"Here it is.\n\n```python\n{code}```\n"


@contextlib.contextmanager
def serving(*answers):
    """Each answer is an `HttpAnswer`, or a function from the request's body to one. The last is repeated."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with lock:
                answer = server.answers[min(len(server.requests), len(server.answers) - 1)]
                key = self.headers.get("Authorization", "").removeprefix("Bearer ")
                server.requests.append(Request(self.path, key, body, time.monotonic()))
            answer = answer(body) if callable(answer) else answer
            with contextlib.suppress(OSError):  # the client may have hung up
                self.send_response(answer.status)
                for name, value in ({"Content-Type": "application/json"} | answer.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                for _ in range(answer.blanks):
                    self.wfile.write(b" ")
                    time.sleep(0.1)
                self.wfile.write((answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode())

        def log_message(self, *arguments):
            pass

    lock = threading.Lock()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.requests = list(answers), []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
