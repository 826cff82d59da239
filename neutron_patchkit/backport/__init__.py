"""Where a patch comes from, what it depends on, and merging it onto a base."""
