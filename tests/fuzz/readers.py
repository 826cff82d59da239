"""Our own readers, fed arbitrary bytes. Only our own errors may escape."""

import gzip
import hashlib
from contextlib import suppress
from pathlib import Path

from neutron_patchkit.backport.guess import guess_sides
from neutron_patchkit.errors import PatchkitError
from neutron_patchkit.oci.layer import Layer, Wants
from neutron_patchkit.oci.reference import is_image, parse_image
from neutron_patchkit.oci.rootfs import RootFs
from neutron_patchkit.patch.apply import apply_series
from neutron_patchkit.patch.model import File, Package, Series, decode
from neutron_patchkit.patch.series import SeriesLine, parse_patch, parse_series
from neutron_patchkit.urls import redact
from neutron_patchkit.verdict.series import judge_series
from tests.support import FIX, OLD, diff
from tests.support.images import Link, tar


def series(data):
    parse_series(decode(data), "series")


def patch(data):
    parsed = parse_patch(data, SeriesLine("x", is_reversed=len(data) % 2), Path("x"), Package("pkg"))
    whole, base = (
        Series(Package("pkg"), Path(), (parsed,)),
        {"pkg/conf.py": File(OLD.encode()), "pkg/f.py": File(b"a\nb\nc\n")},
    )
    list(map(str, apply_series(whole, base)[1]))
    judge_series(whole, base)
    guess_sides(parsed.commits[0], base)


def reference(data):
    text = decode(data)
    redact(text), is_image(text), str(parse_image(text))


def layer(data):
    only = Layer(
        hashlib.sha256(data).hexdigest(),
        "x",
        lambda: iter([data]),
        Wants(lambda path: len(path) % 2, lambda path: len(path) % 3),
    )
    root = RootFs([only, only])
    for folder in list(only.folders):
        root.header(folder)
        for name, entry in root.listing(folder).items():
            with suppress(PatchkitError):
                [entry.number(field) for field in ("mode", "uid", "gid", "mtime")]
                root.read([f"{folder}/{name}"])


_GIT = (
    "From "
    + "1" * 40
    + " Mon Sep 17 00:00:00 2001\nSubject: x\n\n---\n pkg/conf.py | 1 +\n 1 file changed\n\n"
)
_RENAME = 'diff --git a/pkg/f.py "b/pkg/\\303.py"\nold mode 100644\nnew mode 100755\n'
_RENAME += "rename from pkg/f.py\nrename to pkg/g.py\n"
_TAR = tar({"a/b": "x", "a/l": Link("../a"), "a/l/" + "n" * 120: "y", "h": Link("a/b", b"1"), "a/.wh.c": ""})
SEEDS = {
    series: [b"# x\na.patch -p1 -R # y\r\n"],
    patch: [
        text.encode()
        for text in (
            f"{_GIT}diff --git a/pkg/conf.py b/pkg/conf.py\nindex 1234567..89abcde 100644\n{FIX}-- \n2\n",
            _RENAME + diff(OLD, OLD.replace("return", "yield (\n  1,\n),")),
            "Content-Type: multipart/mixed; boundary=b\n\n--b\n"
            + "Content-Transfer-Encoding: quoted-printable\n\n"
            + FIX
            + "--b--\n",
            diff("a\nb\nc\n", None, "pkg/f.py")
            + diff(None, "def f():\n    pass\n", "pkg/n.py")
            + "\\ No newline\n",
        )
    ],
    reference: [b"docker://a.b:5/c/d:e@sha256:" + b"0" * 64, b"oci:a:b", b"https://u:p@h/x?y"],
    layer: [_TAR.rstrip(b"\0"), gzip.compress(_TAR)],
}


def survives(reader, data):
    with suppress(PatchkitError):
        reader(data)
    return True
