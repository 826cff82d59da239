import json
import os
import socket
from typing import NamedTuple

import pytest

from neutron_patchkit import cli
from neutron_patchkit.net import retry
from tests.support import servers


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def private_machine(request, tmp_path, tmp_path_factory, monkeypatch):
    """A folder, cache and logins of its own, and no network but loopback unless the test is marked."""
    home = tmp_path_factory.mktemp("home")
    for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DOCKER_CONFIG"):
        (home / name).mkdir()
        monkeypatch.setenv(name, str(home / name))
    (home / "DOCKER_CONFIG/config.json").write_text("{}")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{home}/no-daemon")
    for name in (
        "SOURCE_DATE_EPOCH",
        "REGISTRY_AUTH_FILE",
        "PYTHONPATH",
        "GITHUB_REPOSITORY",
        "CI_PROJECT_URL",
    ):
        monkeypatch.delenv(name, raising=False)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "tests")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "tests@localhost")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("KUBECONFIG", str(home / "kubeconfig"))
    monkeypatch.chdir(tmp_path)
    if not request.node.get_closest_marker("index"):
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setattr(retry, "FIRST_PAUSE", 0.001)
        resolve = socket.getaddrinfo

        def loopback_only(host, *rest, **options):
            assert host in ("127.0.0.1", "localhost"), f"a test tried to reach {host}"
            return resolve(host, *rest, **options)

        monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture
def patchkit(capsys):
    def run(*arguments, expect=0):
        capsys.readouterr()
        try:
            code = cli.main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        result = Run(code, *capsys.readouterr())
        assert expect is None or code == expect, result.out + result.err
        return result

    return run


@pytest.fixture(scope="session")
def registry(tmp_path_factory):
    with servers.registry(tmp_path_factory.mktemp("registry")) as host:
        yield host


@pytest.fixture
def repository(registry):
    """A fresh prefix for repositories in the shared registry."""
    return f"{registry}/t{os.urandom(4).hex()}"


@pytest.fixture
def proxy(registry):
    with servers.Server(servers.forwarding_to(registry)) as server:
        yield server


@pytest.fixture
def index(monkeypatch):
    with servers.Index() as server:
        monkeypatch.setenv("PIP_INDEX_URL", f"http://{server.host}/simple")
        yield server
