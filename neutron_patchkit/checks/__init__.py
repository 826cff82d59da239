"""The checks beside patches, and running them in another Python."""
