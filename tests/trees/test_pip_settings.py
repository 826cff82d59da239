import os
import sys
from pathlib import Path

import pytest

from neutron_patchkit.trees import pip_settings
from tests.support import NEW, PACKAGE, project, wheel, write
from tests.support.servers import PASSWORD, Index, Reply, Server

OVERLAY = ("overlay", "pypi:pkg==1.0", "-o", "out")
WEAKEST_FIRST = ["xdg/pip/pip.conf", "home/.pip/pip.conf", "config/pip/pip.conf", "venv/pip.conf"]
USER = WEAKEST_FIRST[2]


@pytest.fixture(autouse=True)
def own_files(index, monkeypatch, tmp_path):
    """Only the config files in the test's folder count, and no variable names the index."""
    project()
    index.files["pkg-1.0-py3-none-any.whl"] = wheel(PACKAGE)
    for name, folder in {"XDG_CONFIG_DIRS": "xdg", "HOME": "home", "XDG_CONFIG_HOME": "config"}.items():
        monkeypatch.setenv(name, str(tmp_path / folder))
    monkeypatch.delenv("PIP_CONFIG_FILE")
    monkeypatch.delenv("PIP_INDEX_URL")
    every = pip_settings._config_files

    def inside_the_test():
        with monkeypatch.context() as patch:
            patch.setattr(sys, "prefix", str(tmp_path / "venv"))
            return [path for path in every() if path != "/etc/pip.conf"]

    monkeypatch.setattr(pip_settings, "_config_files", inside_the_test)


def configure(*lines):
    write(".", {USER: "\n".join(["[global]", *lines, ""])})


def indexes():
    return [index.value for index in pip_settings.read_pip_settings("http://default").indexes]


def test_each_source_wins_over_those_before_it(monkeypatch):
    assert indexes() == ["http://default"]
    monkeypatch.setenv("PIP_CONFIG_FILE", "named.conf")
    for path in [*WEAKEST_FIRST, "named.conf"]:
        write(".", {path: f"[global]\nindex-url = http://{path}\n"})
        assert indexes() == [f"http://{path}"]
    monkeypatch.setenv("PIP_INDEX_URL", "")
    assert indexes() == ["http://named.conf"]
    monkeypatch.setenv("PIP_INDEX_URL", "http://variable")
    assert indexes() == ["http://variable"]


@pytest.mark.parametrize(("named", "expected"), [(os.devnull, "default"), ("empty.conf", "global")])
def test_a_named_file_replaces_the_users_and_devnull_replaces_all(named, expected, monkeypatch):
    write(".", {WEAKEST_FIRST[0]: "[global]\nindex-url = http://global\n", "empty.conf": ""})
    configure("index-url = http://user")
    monkeypatch.setenv("PIP_CONFIG_FILE", named)
    assert indexes() == [f"http://{expected}"]


def test_a_commands_section_wins_over_a_later_files_global_one():
    write(".", {WEAKEST_FIRST[0]: "[install]\nindex_url = http://install\n[list]\nindex-url = http://list\n"})
    configure("index-url = http://user", "extra-index-url =", "  http://a", "  http://b")
    assert indexes() == ["http://install", "http://a", "http://b"]


def test_a_mirror_is_used_from_a_file_with_a_bom_and_crlf(index, patchkit):
    write(".", {USER: f"\ufeff[global]\r\nindex-url = http://{index.host}/simple \r\n"})
    patchkit(*OVERLAY)
    assert Path("out/pkg/conf.py").read_text() == NEW


def test_extra_indexes_add_releases_and_each_keeps_its_login(index, patchkit):
    with Index() as extra, Server(lambda request: Reply(404)) as empty:
        extra.files = {f"pkg-{each}-py2-none-any.whl": wheel(PACKAGE, each) for each in ("1.0", "2.0")}
        configure(
            f"index-url = http://{index.host}/simple",
            f"extra-index-url = http://{empty.host} http://me:{PASSWORD}@{extra.host}/simple",
        )
        run = patchkit("releases", "--json")
    assert [row["version"] for row in run.json["releases"]] == ["1.0", "2.0"]
    assert extra.seen("pkg-2.0") and index.seen("pkg-1.0") and not extra.seen("pkg-1.0")
    assert all("Authorization" in request.headers for request in extra.requests)
    assert not any("Authorization" in request.headers for request in index.requests + empty.requests)


def test_an_extra_index_in_a_local_folder_is_passed_over():
    configure("index-url = http://mirror.example/", "extra-index-url = file:///wheels /more")
    assert indexes() == ["http://mirror.example/"]


def test_a_refusing_mirror_is_not_passed_over(index, patchkit):
    with Server(lambda request: Reply(401)) as mirror:
        configure(
            f"index-url = http://me:{PASSWORD}@{mirror.host}", f"extra-index-url = http://{index.host}/simple"
        )
        run = patchkit(*OVERLAY, expect=2)
    assert "401" in run.err and PASSWORD not in run.err and not index.requests


def test_the_proxy_is_used(index, patchkit):
    with Server(lambda request: Reply(404)) as proxy:
        configure(f"index-url = http://{index.host}/simple", f"proxy = http://{proxy.host}")
        assert "no project pkg" in patchkit(*OVERLAY, expect=2).err
    assert [request.path for request in proxy.requests] == [f"http://{index.host}/simple/pkg/"]


def test_the_cert_may_be_in_the_home_folder():
    configure("cert = ~/ca.pem")
    assert pip_settings.read_pip_settings("http://default").cert == os.path.abspath("home/ca.pem")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("no-index = yes", "no package index"),
        ("no-index = perhaps", "true or false"),
        (f"extra-index-url = me:{PASSWORD}@mirror/simple", "https://"),
        (f"{PASSWORD}", "not a valid pip config file"),
    ],
)
def test_unusable_settings_are_named_without_their_text(line, cause, index, patchkit):
    configure(f"index-url = http://{index.host}/simple", line)
    run = patchkit(*OVERLAY, "--json", expect=2)
    assert cause in run.err and USER in run.err and PASSWORD not in run.out + run.err
    assert not index.requests
