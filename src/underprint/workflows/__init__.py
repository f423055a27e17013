"""Whole jobs, each written once for the library, the command and the service."""
