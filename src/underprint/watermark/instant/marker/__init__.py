"""Writing a mark and taking it out again. All of it may be tuned: a reader does not depend on how a mark was made."""
