"""The vector loops under the symmetric eigendecomposition."""
from cpython.pycapsule cimport PyCapsule_New

from discrim._kernels.simd.spectral_table cimport Spectral

include "reduction.pxi"

cdef Spectral loops = Spectral(
    update_and_multiply=update_and_multiply,
)
table = PyCapsule_New(&loops, NULL, NULL)
