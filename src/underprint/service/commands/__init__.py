"""The commands that run and manage a host. `underprint` finds them by name."""
