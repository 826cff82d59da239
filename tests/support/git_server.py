"""Git's own smart HTTP server, on loopback."""

import gzip
import os
import shutil
import subprocess

from .servers import Reply, Server

_GIT = shutil.which("git")


class GitServer(Server):
    """Serves one repository at any /NAME, and counts the packs that it sends."""

    def __init__(self, git_dir, *, filters=True, version_2=True):
        super().__init__(self._respond)
        self._git_dir, self._filters, self._version_2 = git_dir, filters, version_2
        self.packs = 0

    def _respond(self, request):
        path, _, query = request.path.partition("?")
        environment = {
            "PATH": os.defpath,
            "GIT_PROJECT_ROOT": str(self._git_dir),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_CONFIG_PARAMETERS": f"'uploadpack.allowFilter={self._filters}'",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", "") if self._version_2 else "",
            "PATH_INFO": "/" + path.split("/", 2)[2],
            "QUERY_STRING": query,
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        sent = gzip.decompress(request.body) if request.headers.get("Content-Encoding") else request.body
        output = subprocess.run(
            [_GIT, "http-backend"], input=sent, env=environment, capture_output=True
        ).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.packs += b"PACK" in body
        return Reply(int(headers.pop("Status", "200")[:3]), body, headers)
