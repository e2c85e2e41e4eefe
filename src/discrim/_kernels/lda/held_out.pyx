"""Held-out scores of rows along a path of shrinkage amounts."""
