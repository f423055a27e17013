"""Trained keys: the secret key networks of Chen et al., ECCV 2024."""
