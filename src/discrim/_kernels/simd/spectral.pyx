"""The vector loops under the symmetric eigendecomposition."""
from cpython.pycapsule cimport PyCapsule_New

from discrim._kernels.simd.spectral_table cimport Spectral
from discrim._kernels.simd.vector cimport WIDTH

include "reduction.pxi"
include "waves.pxi"

cdef Spectral loops = Spectral(
    wave_sweeps=wave_side(),
    strip_columns=wave_side() * WIDTH,
    update_and_multiply=update_and_multiply,
    apply_wave=apply_wave,
    scale_rows=scale_rows,
)
table = PyCapsule_New(&loops, NULL, NULL)
