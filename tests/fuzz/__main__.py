import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["neutron_patchkit"]):
    from tests.fuzz import readers

reader = getattr(readers, sys.argv[1])
with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as cache:
    os.environ["XDG_CACHE_HOME"] = cache
    for number, seed in enumerate(readers.SEEDS[reader]):
        Path(corpus, str(number)).write_bytes(seed)
    atheris.Setup(
        [sys.argv[0], corpus, "-max_total_time=60", "-timeout=5", *sys.argv[2:]],
        partial(readers.survives, reader),
    )
    atheris.Fuzz()
