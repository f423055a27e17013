"""The trusted host: a thin HTTP shell that keeps keys, so that others can use them without holding them.

docs/service.md is the manual.
"""
