"""Training recipes. All but `squares` need the `train` extra."""
