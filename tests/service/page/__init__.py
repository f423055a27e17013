"""A package, so that Playwright and its event loop stop when these tests end."""
