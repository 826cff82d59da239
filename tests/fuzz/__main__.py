import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["neutron_patchkit"]):
    from tests import fuzz

reader = getattr(fuzz, sys.argv[1])
with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as cache:
    os.environ["XDG_CACHE_HOME"] = cache
    for number, seed in enumerate(fuzz.SEEDS[reader]):
        Path(corpus, str(number)).write_bytes(seed)
    atheris.Setup(
        [sys.argv[0], corpus, "-max_total_time=60", "-timeout=5", *sys.argv[2:]],
        partial(fuzz.survives, reader),
    )
    atheris.Fuzz()
