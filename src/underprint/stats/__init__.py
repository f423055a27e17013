"""Probability bounds, in natural logarithms so that they never underflow."""
