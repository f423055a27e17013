"""Training a secret key network."""
