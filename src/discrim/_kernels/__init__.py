"""Compiled numerics: one algorithm a file, on the vector loops in `simd`."""
