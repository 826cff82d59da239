"""Writing a small tar, the same bytes for the same members."""

import tarfile
from io import BytesIO

Members = dict[str, tuple[tarfile.TarInfo, bytes]]


def pack(members: Members) -> bytes:
    stream = BytesIO()
    with tarfile.open(fileobj=stream, mode="w", format=tarfile.PAX_FORMAT, encoding="utf-8") as archive:
        for path in sorted(members):
            archive.addfile(members[path][0], BytesIO(members[path][1]))
    return stream.getvalue()
