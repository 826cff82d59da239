import io
import random
import tarfile

import pytest

from neutron_patchkit.errors import PatchkitError
from neutron_patchkit.oci.tar import Walk
from tests.support.images import Folder, Link, tar


def in_pieces(data, rng):
    while data:
        size = rng.choice([1, 100, 512, 5000, 100_000])
        yield data[:size]
        data = data[size:]


@pytest.mark.parametrize("seed", range(30))
def test_the_walk_agrees_with_tarfile(seed):
    rng = random.Random(seed)
    format = rng.choice([tarfile.PAX_FORMAT, tarfile.GNU_FORMAT, tarfile.USTAR_FORMAT])
    is_roomy = format != tarfile.USTAR_FORMAT

    def name():
        parts = [
            rng.choice(["a", "\u00e9", "x" * 30, "b c"]) for _ in range(rng.randint(1, 12 if is_roomy else 4))
        ]
        return "/".join(parts)

    def content():
        data = rng.randbytes(rng.choice([0, 1, 511, 512, 513, 20_000]))
        return rng.choice(
            [data, data, Folder(0o2750, 2**30 if is_roomy else 7), Link(name() if is_roomy else "t")]
        )

    data = tar([(name(), content()) for _ in range(40)], format)
    walk = Walk(in_pieces(data, rng), "x")
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        for (path, entry), member in zip(walk, archive, strict=True):
            ours = (
                path,
                entry.link,
                entry.size,
                entry.number("mode"),
                entry.number("uid"),
                entry.kind == "folder",
            )
            assert ours == (
                member.name,
                member.linkname,
                member.size,
                member.mode,
                member.uid,
                member.isdir(),
            )
            if member.isfile() and rng.random() < 0.5:
                assert walk.content(entry.size) == archive.extractfile(member).read()


@pytest.mark.parametrize("size", [100, 600, 3000])
def test_a_tar_cut_short_is_an_error(size):
    with pytest.raises(PatchkitError):
        list(Walk(iter([tar({"a": bytes(5000)})[:size]]), "x"))
