"""`underprint bench show`: result files as Markdown."""
