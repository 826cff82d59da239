"""A quick, seeded run of the fuzz targets. `nox -s fuzz` is the long one."""

import random

import pytest

from tests.fuzz.readers import SEEDS, survives


@pytest.mark.parametrize("reader", SEEDS, ids=lambda reader: reader.__name__)
def test_only_our_own_errors_escape(reader):
    rng = random.Random(0)
    for seed in SEEDS[reader]:
        for _ in range(400):
            data = bytearray(seed)
            for _ in range(rng.randint(1, 4)):
                at, source = rng.randrange(len(data) + 1), rng.randrange(len(seed))
                data[at : at + rng.choice([0, 1, 1, 30])] = rng.choice(
                    [rng.randbytes(1), seed[source : source + 20], b""]
                )
            assert survives(reader, bytes(data))
