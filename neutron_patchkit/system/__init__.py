"""The machine we run on: its files, cache, programs and network."""
