"""An OpenAI-compatible server on loopback whose answers and failures the test dictates."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def case_of(body):
    """The JSON that the first message holds."""
    return json.loads(body["messages"][0]["content"][-1]["text"].split("\n")[1])


def right_answer(body):
    case = case_of(body)
    return {
        "evidence": "The block is in view.",
        "condition": "The block has arrived.",
        "decision": case["right_decision"],
        "next_stage": case["right_next_stage"],
    }


def completion(content, finish_reason="stop", usage=None, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": usage}, {}


def failure(status, message, headers=(), **error):
    return status, {"error": {"message": message, **error}}, dict(headers)


class Endpoint(ThreadingHTTPServer):
    """`behave(body)` gives an answer, a `completion` or `failure`, an HTTP status, raw bytes, or
    None to hang."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.behave, self.models = right_answer, ["big-vlm"]
        self.requests, self.keys = [], set()
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(200, {"object": "list", "data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.keys.add(key := self.headers["Authorization"])
        outcome = self.server.behave(body)
        if outcome is None:
            self.server.closing.wait()
        elif isinstance(outcome, tuple):
            self.send(*outcome)
        elif isinstance(outcome, int):
            self.send(*failure(outcome, f"no luck with {key}", {"Retry-After": "0.01"}))
        elif isinstance(outcome, bytes):
            self.send(200, outcome)
        else:
            text = f"<think>{{hmm}}</think>```json\n{json.dumps(outcome)}\n```"
            self.send(200, {"choices": [{"message": {"role": "assistant", "content": text}}]})

    def send(self, status, content, headers=()):
        raw = isinstance(content, bytes)
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Type", "text/html" if raw else "application/json")
            for name, value in dict(headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content if raw else json.dumps(content).encode())

    def log_message(self, *_):
        pass
