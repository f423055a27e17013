"""The mark itself, as docs/mark-format.md fixes it. Changing a number here makes released marks unreadable."""
