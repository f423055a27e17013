"""Folders and ledgers at scale. Each figure is the ratio of two measurements from one run."""
