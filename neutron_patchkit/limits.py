"""Sizes past which input is refused. All are far above real use; docs/limits.md lists them."""

from .errors import PatchkitError

MIB = 1 << 20
GIB = 1 << 30

PATCH_BYTES = 32 * MIB
FILE_BYTES = 64 * MIB
DOCUMENT_BYTES = 4 * MIB
INDEX_PAGE_BYTES = 64 * MIB
DOWNLOAD_BYTES = 2 * GIB
HELD_BYTES = 512 * MIB
EXPANDED_BYTES = 16 * GIB
ARCHIVE_ENTRIES = 500_000
CACHE_BYTES = 4 * GIB
PATH_LENGTH = 4096
INDEX_NESTING = 4
MANIFESTS = 256
LINK_HOPS = 40
YAML_NESTING = 100


def check_size(size: int, limit: int, where: object) -> None:
    if size > limit:
        raise PatchkitError(f"larger than the limit of {limit // MIB} MiB", where=where)


def check_count(count: int, limit: int, what: str, where: object) -> None:
    if count > limit:
        raise PatchkitError(f"over the limit of {limit:,} {what}", where=where)
