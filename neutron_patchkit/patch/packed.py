"""Patches as Gerrit offers them for download: in base64, or as the one file of a zip."""

import re
from io import BytesIO

from .. import limits
from ..errors import PatchkitError

_BASE64 = re.compile(rb"(?:\xef\xbb\xbf)?\s*((?:RnJvbS|ZGlmZi)[A-Za-z0-9+/=\s]*)")  # "From " or "diff "


def unpacked(data: bytes, where: object) -> bytes:
    """Return the patch inside a download. Anything else is returned as it is."""
    if data.startswith(b"PK\x03\x04"):
        return _unzipped(data, where)
    if encoded := _BASE64.fullmatch(data):
        import base64

        try:
            return base64.b64decode(encoded[1])
        except ValueError:
            raise PatchkitError("the base64 is damaged or cut short", where=where) from None
    return data


def _unzipped(data: bytes, where: object) -> bytes:
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            members = archive.infolist()
            if len(members) != 1:
                raise PatchkitError(f"the zip holds {len(members)} files, not one patch", where=where)
            # Python inflates the other methods without a bound.
            if members[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise PatchkitError(
                    "the zip's compression is not deflate", where=where, hint="unzip it first"
                )
            limits.check_size(members[0].file_size, limits.PATCH_BYTES, where)
            with archive.open(members[0]) as stream:
                return stream.read(limits.PATCH_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise PatchkitError(f"the zip is damaged: {error}", where=where) from None
