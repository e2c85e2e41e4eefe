"""Invert a covariance by the route that suits its shape, and find what its null space holds."""

from discrim._solve.route import factor

__all__ = ["factor"]
