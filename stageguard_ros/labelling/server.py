"""Serves the labelling page to a browser on this machine, and to nothing else."""

import json
import logging
import threading
from concurrent.futures import Future
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue

from stageguard_ros.audit.findings import Json
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.labelling.page import page_rows
from stageguard_ros.labelling.proposals.proposers import Proposer, Rows
from stageguard_ros.labelling.review import checked_rows
from stageguard_ros.labelling.working_file import FileChangedError, WorkingFile

MAX_REQUEST_BYTES = 16 << 20
_HOST = "127.0.0.1"
_POLL_S = 0.1

_log = logging.getLogger(__name__)


class LabelServer(ThreadingHTTPServer):
    file: WorkingFile

    def __init__(self, port: int = 0) -> None:
        try:
            super().__init__((_HOST, port), _Handler)
        except (OSError, OverflowError) as error:
            raise StageGuardError(
                f"cannot listen on port {port} ({error}); give another --port, or none"
            ) from error
        self.url = f"http://{_HOST}:{self.server_port}/"
        self.file_lock = threading.Lock()
        self._wanted: SimpleQueue[tuple[Rows, Future[Rows]]] = SimpleQueue()

    def serve(self, file: WorkingFile, repropose: Proposer) -> None:
        """Until Ctrl-C or `shutdown`. `repropose` runs in this thread, so that Ctrl-C stops it."""
        self.file = file
        listener = threading.Thread(target=self.serve_forever, args=(_POLL_S,), daemon=True)
        listener.start()
        try:
            while listener.is_alive():
                with suppress(Empty):
                    _answer(repropose, *self._wanted.get(timeout=_POLL_S))
        finally:
            self.shutdown()
            self.file_lock.acquire()  # A save that is under way finishes, and no other starts.

    def save(self, content: bytes, revision: str) -> Json:
        with self.file_lock:
            return {"revision": self.file.save(content, revision)}

    def propose(self, content: bytes) -> Json:
        reviews, _ = self.file.parse(content)
        checked, answer = checked_rows(reviews), Future[Rows]()
        self._wanted.put((checked, answer))
        names = {each.id: each.name for each in reviews if each.id not in checked}
        rows = {names[key]: its for key, its in answer.result().items() if key in names}
        return {"labels": page_rows(rows)}


def _answer(repropose: Proposer, checked: Rows, answer: Future[Rows]) -> None:
    try:
        answer.set_result(repropose(checked))
    except StageGuardError as error:
        answer.set_exception(error)
    except Exception as error:  # The page's unsaved corrections still need the server.
        _log.exception("Proposing failed")
        answer.set_exception(StageGuardError(f"unexpected {error!r}"))


class _Handler(BaseHTTPRequestHandler):
    server: LabelServer
    timeout = 60

    def do_GET(self) -> None:
        if self._is_refused(["/"]):
            return
        try:
            with self.server.file_lock:
                page = self.server.file.page()
        except (StageGuardError, OSError) as error:
            self._refuse(HTTPStatus.CONFLICT, f"{error}\nCorrect the file, then reload this page.")
        else:
            self._send(HTTPStatus.OK, "text/html", page)

    def do_POST(self) -> None:
        if self._is_refused(["/save", "/propose"]) or (content := self._content()) is None:
            return
        try:
            if self.path == "/save":
                reply = self.server.save(content, self.headers.get("If-Match", "").strip('"'))
            else:
                reply = self.server.propose(content)
        except FileChangedError as error:
            fix = "reload this page, which puts your changes on top of the file's"
            self._refuse(HTTPStatus.PRECONDITION_FAILED, f"{error}; {fix}")
        except (StageGuardError, OSError) as error:
            self._refuse(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))
        else:
            self._send(HTTPStatus.OK, "application/json", json.dumps(reply).encode())

    def log_message(self, format: str, *args: object) -> None:
        _log.debug(format, *args)

    def _is_refused(self, paths: list[str]) -> bool:
        """Any site can make a browser send requests here, even under a name of its own."""
        host = self.headers.get("Host")
        own = f"http://{host}"
        origin = self.headers.get("Origin", own if self.command == "GET" else "")
        hosts = [f"{name}:{self.server.server_port}" for name in (_HOST, "localhost")]
        if host not in hosts or origin != own:
            self._refuse(HTTPStatus.FORBIDDEN, f"only the page at {self.server.url} is answered")
        elif self.path not in paths:
            self._refuse(HTTPStatus.NOT_FOUND, f"the page is at {self.server.url}")
        else:
            return False
        return True

    def _content(self) -> bytes | None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "the request does not give its length")
        elif len(length) > 12 or int(length) > MAX_REQUEST_BYTES:
            text = f"the labels are over {MAX_REQUEST_BYTES >> 20} MiB; label fewer --episodes"
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, text)
        elif len(content := self.rfile.read(int(length))) < int(length):
            self._refuse(HTTPStatus.BAD_REQUEST, "the request was cut short; send it again")
        else:
            return content
        return None

    def _refuse(self, status: HTTPStatus, why: str) -> None:
        self._send(status, "text/plain", why.encode(errors="replace"))

    def _send(self, status: HTTPStatus, kind: str, content: bytes) -> None:
        headers = {
            "Content-Type": f"{kind}; charset=utf-8",
            "Content-Length": str(len(content)),
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
            "X-Frame-Options": "DENY",
        }
        with suppress(ConnectionError):  # The tab was closed or reloaded.
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)
