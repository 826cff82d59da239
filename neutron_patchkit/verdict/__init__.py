"""Whether a base already has a patch. Pure functions; docs/verdicts.md explains the method."""
