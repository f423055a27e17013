"""`underprint bench gpu`: everything that needs a GPU, as one run that can be done in pieces."""
