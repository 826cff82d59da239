"""Benchmarks. They time things beside their peers and print the figures; none is a test."""
