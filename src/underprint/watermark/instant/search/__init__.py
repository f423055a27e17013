"""Finding marks. All of it may be tuned, as long as docs/statistics.md still describes how the tests are counted."""
