"""The vector loops under LSQR and the singular value decomposition."""
from cpython.pycapsule cimport PyCapsule_New

from discrim._kernels.simd.rows_table cimport RowLoops
from discrim._kernels.simd.vector cimport WIDTH

include "thin.pxi"
include "jacobi.pxi"

cdef RowLoops loops = RowLoops(
    width=WIDTH,
    inner=inner,
    gather=gather,
    both_ways=both_ways,
    mix=mix,
    peak=peak,
    orthogonalise=orthogonalise,
)
table = PyCapsule_New(&loops, NULL, NULL)
