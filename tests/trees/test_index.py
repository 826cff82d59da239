import gzip
import os
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support import NEW, PACKAGE, project, wheel
from tests.support.images import installed, tar
from tests.support.servers import FAULTS, PASSWORD, Reply, Server, free_port

WHEEL = "pkg-1.0-py3-none-any.whl"
OVERLAY = ("overlay", "pypi:pkg==1.0", "-o", "out")
FIXED = {**PACKAGE, "pkg/conf.py": NEW}


@pytest.fixture(autouse=True)
def one_release(index):
    project()
    index.files[WHEEL] = wheel(PACKAGE)


@pytest.mark.parametrize("as_json", [True, False])
def test_a_release_is_downloaded_once(as_json, index, patchkit):
    index.json = as_json
    patchkit(*OVERLAY)
    patchkit(*OVERLAY)
    assert Path("out/pkg/conf.py").read_text() == NEW and len(index.seen("/files/")) == 1


def test_an_index_without_digests_works(index, patchkit):
    index.digests = False
    assert patchkit(*OVERLAY, "--json").json["files"] == ["pkg/conf.py"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_retried_or_reported_and_never_cached(fault, index, patchkit, monkeypatch):
    monkeypatch.setenv("PATCHKIT_TIMEOUT", "0.3")
    index.spoil("/files/", FAULTS[fault], times=5)
    patchkit(*OVERLAY, expect=2)
    assert not Path("out").exists()
    patchkit(*OVERLAY)
    assert Path("out/pkg/conf.py").read_text() == NEW


def test_a_damaged_cache_entry_is_fetched_again(index, patchkit):
    patchkit(*OVERLAY)
    for path in Path(os.environ["XDG_CACHE_HOME"]).glob("*/*/*"):
        path.write_bytes(wheel(FIXED))
    assert patchkit("bump-check", "pypi:pkg==1.0", "--json").json["patches"][0]["verdict"] == "needed"


def test_a_login_stays_with_its_host_and_out_of_messages(index, patchkit, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://me:{PASSWORD}@{index.host}/simple")
    with Server(lambda request: Reply(body=index.files[WHEEL])) as mirror:
        index.spoil("/files/", Reply(302, headers={"Location": f"http://{mirror.host}/x"}))
        patchkit(*OVERLAY)
    assert all("Authorization" in request.headers for request in index.requests)
    assert [request.headers.get("Authorization") for request in mirror.requests] == [None]
    monkeypatch.setenv("PIP_INDEX_URL", f"http://me:{PASSWORD}@127.0.0.1:{free_port()}/simple")
    run = patchkit(*OVERLAY, "--json", expect=2)
    assert "refused" in run.err and PASSWORD not in run.out + run.err


def test_an_unknown_release_lists_those_there_are(patchkit):
    assert "it has 1.0" in patchkit("overlay", "pypi:pkg==1.5", "-o", "out", expect=2).err


@pytest.fixture
def history(index):
    padding = {"pkg/padding.bin": os.urandom(1 << 20)}
    for version, files in {
        "1.0": PACKAGE,
        "1.1": FIXED,
        "2.0": PACKAGE,
        "2.1": FIXED,
        "2.2": FIXED,
        "3.0rc1": FIXED,
    }.items():
        index.files[f"pkg-{version}-py3-none-any.whl"] = wheel(files | padding, version)
    index.files["pkg-3.0.tar.gz"] = gzip.compress(tar(installed(FIXED, "pkg-3.0")))
    index.yanked.add("pkg-2.1-py3-none-any.whl")


@pytest.mark.parametrize("ranges", [True, False])
def test_releases_names_the_first_of_each_series_and_later_gaps(ranges, history, index, patchkit):
    index.ranges = ranges
    table = patchkit("releases", "--json").json
    verdicts = {row["version"]: row["patches"][0]["verdict"] for row in table["releases"]}
    assert verdicts == {
        "1.0": "needed",
        "1.1": "contained",
        "2.0": "needed",
        "2.2": "contained",
        "3.0": "contained",
    }
    assert table["patches"][0]["first_in"] == {"1.x": "1.1", "2.x": "2.2", "3.x": "3.0"}
    assert (table["all_contained_from"], table["lacking_later"]) == ("1.1", ["2.0"])
    assert (index.sent < 400_000) == ranges
    note = "range requests to the index failed, so 4 of 5 releases had to be downloaded whole"
    assert table["notes"] == ([] if ranges else [note])
    index.requests.clear()
    assert "can go from 1.1 (1.x), but not on 2.0" in patchkit("releases").out
    assert not index.seen("/files/")


@pytest.mark.parametrize("status", [501, 404, 416])
@pytest.mark.parametrize("is_redirected", [False, True])
def test_releases_reads_by_ranges_where_suffix_ranges_are_refused(
    status, is_redirected, history, index, patchkit
):
    def refuse_suffixes(request, respond):
        if is_redirected and request.path.endswith(".whl"):
            return Reply(302, headers={"Location": f"{request.path}?stored"})
        if request.headers.get("Range", "").startswith("bytes=-"):
            return Reply(status)
        return respond(replace(request, path=request.path.removesuffix("?stored")))

    index.fault = refuse_suffixes
    table = patchkit("releases", "--json").json
    assert (table["all_contained_from"], table["lacking_later"], table["notes"]) == ("1.1", ["2.0"], [])
    assert index.sent < 400_000


@pytest.mark.parametrize("lacking", ["ranges", "digests"])
@pytest.mark.parametrize("form", [(), ("--format", "markdown")])
def test_releases_says_when_it_downloads_whole_wheels(lacking, form, history, index, patchkit):
    setattr(index, lacking, False)
    run = patchkit("releases", *form)
    assert "4 of 5 releases had to be downloaded whole" in run.out + run.err


def test_releases_starts_at_the_series_of_the_base(history, patchkit):
    project(base="pypi:pkg==2.2")
    assert patchkit("releases", "--format", "markdown").out.count("\n| 2.x") == 2
    assert patchkit("releases", "--json").json["releases"][0]["version"] == "2.0"


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("after", [0, 1])
def test_a_spoiled_range_never_changes_a_verdict(fault, after, history, index, patchkit, monkeypatch):
    monkeypatch.setenv("PATCHKIT_TIMEOUT", "0.3")
    spoil = FAULTS[fault]

    def on_the_nth(request, respond):
        if "pkg-2.2" in request.path and len(index.seen("pkg-2.2")) == after + 1:
            return spoil(respond(request)) if callable(spoil) else spoil
        return None

    index.fault = on_the_nth
    assert patchkit("releases", "--since", "2.2", "--json").json["all_contained_from"] == "2.2"
