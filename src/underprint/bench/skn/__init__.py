"""The SKN paper's experiments, with its published figures beside ours."""
