"""Linear discriminant analysis with no BLAS or LAPACK."""

from discrim._threads import threads

__all__ = ["threads"]
