"""The instant key: a secret network drawn from 32 random bytes. docs/mark-format.md specifies it."""
