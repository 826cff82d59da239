"""Small series with known results. Contents are bytes as Latin-1, and null marks a deletion."""

import json
import tarfile
from pathlib import Path

import pytest

from tests.support import snapshot, write

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())


def as_bytes(files):
    return {name: None if text is None else text.encode("latin-1") for name, text in files.items()}


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case(case, patchkit):
    write("tree", as_bytes(case["tree"]))
    write("patches", as_bytes(case["patches"]))
    patchkit(
        "overlay", "tree", "--patches", "patches", "--package", "pkg", "-o", "out.tar", expect=case["exit"]
    )
    assert snapshot("tree") == as_bytes(case["tree"])
    if case["exit"]:
        assert not Path("out.tar").exists()
        return
    with tarfile.open("out.tar") as layer:
        changed = {
            m.name.replace("/.wh.", "/"): None if "/.wh." in m.name else layer.extractfile(m).read()
            for m in layer
        }
    assert changed == as_bytes(case["changed"])
