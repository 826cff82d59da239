"""Servers on loopback: a real registry, and scriptable ones for faults."""

import hashlib
import http.client
import json
import re
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import need

USER, PASSWORD = "operator", "s3cret-pw"
HTPASSWD = "operator:$2y$05$pBmiKlTkrkut3zevdommYurcxHwsVoVxhuagF2FLi6odOEWLZJtnC\n"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(is_ready, seconds=60):
    deadline = time.monotonic() + seconds
    while not is_ready():
        assert time.monotonic() < deadline, "it did not come up"
        time.sleep(0.05)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port):
    process = subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        wait_until(lambda: is_listening(port))
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def registry(folder, *, auth=False, tls=None):
    need("docker-registry")
    port = free_port()
    folder.mkdir(exist_ok=True)
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
        "http": {"addr": f"127.0.0.1:{port}", "relativeurls": True, **({"tls": tls} if tls else {})},
    }
    if auth:
        (folder / "htpasswd").write_text(HTPASSWD)
        config["auth"] = {"htpasswd": {"realm": "tests", "path": str(folder / "htpasswd")}}
    (folder / "config.yml").write_text(json.dumps(config))
    with running(["docker-registry", "serve", folder / "config.yml"], port):
        yield f"127.0.0.1:{port}"


@dataclass
class Request:
    method: str
    path: str
    headers: object
    body: bytes


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None
    stall: float = 0


class Server:
    """Answers with `respond`, unless `fault(request, respond)` gives another reply."""

    def __init__(self, respond, tls=None):
        self.requests, self.sent, self.fault = [], 0, lambda request, respond: None
        server = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(self.command, self.path, self.headers, body)
                server.requests.append(request)
                reply = server.fault(request, respond) or respond(request)
                self.close_connection = reply.cut_at is not None
                with suppress(OSError):
                    self.send_response(reply.status)
                    for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    server.sent += len(reply.body)
                    self.wfile.write(b"" if self.command == "HEAD" else reply.body[: reply.cut_at])
                    time.sleep(reply.stall)

            do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

            def log_message(self, *arguments):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self._http.handle_error = lambda *arguments: None
        self.host = f"127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()

    def spoil(self, pattern, spoil, times=1):
        """Change the reply to the first `times` requests that match "METHOD path"."""
        left = [times]

        def fault(request, respond):
            if left[0] and re.search(pattern, f"{request.method} {request.path}"):
                left[0] -= 1
                return spoil(respond(request)) if callable(spoil) else spoil
            return None

        self.fault = fault

    def seen(self, pattern):
        return [each for each in self.requests if re.search(pattern, f"{each.method} {each.path}")]


FAULTS = {
    "stalls": lambda reply: Reply(reply.status, reply.body, reply.headers, cut_at=5, stall=1),
    "cuts the body": lambda reply: Reply(
        reply.status, reply.body, reply.headers, cut_at=len(reply.body) // 2
    ),
    "sends wrong bytes": lambda reply: Reply(
        reply.status, reply.body[:40] + b"?" + reply.body[41:], reply.headers
    ),
    "answers 429": Reply(429),
    "answers 503": Reply(503, headers={"Retry-After": "0"}),
}


def forwarding_to(host):
    def respond(request):
        connection = http.client.HTTPConnection(host)
        headers = {name: value for name, value in request.headers.items() if name != "Authorization"}
        connection.request(request.method, request.path, request.body, headers)
        reply = connection.getresponse()
        answer = Reply(reply.status, reply.read(), dict(reply.getheaders()))
        answer.headers.pop("Transfer-Encoding", None)
        connection.close()
        return answer

    return respond


class Index(Server):
    """A package index for one project."""

    def __init__(self):
        super().__init__(self._respond)
        self.files, self.yanked = {}, set()
        self.ranges = self.digests = self.json = True

    def _respond(self, request):
        if request.path == "/simple/pkg/":
            return self._page()
        data = self.files.get(request.path.removeprefix("/files/"))
        if data is None:
            return Reply(404)
        wanted = re.fullmatch(r"bytes=(\d*)-(\d*)", request.headers.get("Range", ""))
        if not wanted or not self.ranges:
            return Reply(body=data)
        start = int(wanted[1]) if wanted[1] else max(len(data) - int(wanted[2]), 0)
        part = data[start : int(wanted[2]) + 1 if wanted[1] and wanted[2] else None]
        return Reply(206, part, {"Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(data)}"})

    def _page(self):
        hashes = {
            name: {"sha256": hashlib.sha256(data).hexdigest()} if self.digests else {}
            for name, data in self.files.items()
        }
        if not self.json:
            links = [f'<a href="/files/{name}#sha256={hashes[name]["sha256"]}">{name}</a>' for name in hashes]
            return Reply(body="".join(links).encode(), headers={"Content-Type": "text/html"})
        files = [
            {"filename": n, "url": f"/files/{n}", "hashes": h, "yanked": n in self.yanked}
            for n, h in hashes.items()
        ]
        page = json.dumps({"meta": {"api-version": "1.0"}, "name": "pkg", "files": files})
        return Reply(body=page.encode(), headers={"Content-Type": "application/vnd.pypi.simple.v1+json"})
