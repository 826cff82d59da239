"""Upstream's git history, and three-way merges. All use of git is here."""
