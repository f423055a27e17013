"""Benchmarks: the papers' tables, and the figures in the docs."""
