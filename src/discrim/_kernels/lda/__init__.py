"""The loops that are particular to discriminant analysis."""
