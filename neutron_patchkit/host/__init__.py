"""A live host: the journal of what we changed, its files, and its package manager and services."""
