"""Files, the cache and locks."""
