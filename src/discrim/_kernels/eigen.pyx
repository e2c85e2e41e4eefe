"""The symmetric eigendecomposition."""
cimport numpy as cnp
from libc.math cimport fabs, frexp, ldexp

from discrim._kernels.arrays cimport data_of, doubles, extent, new_vector, zero_matrix
from discrim._kernels.dispatch cimport load_table
from discrim._kernels.householder cimport Reflectors, accumulate_reflectors
from discrim._kernels.pool cimport check
from discrim._kernels.simd.products_table cimport Products
from discrim._kernels.simd.spectral_table cimport Spectral

from discrim.errors import NotConvergedError

cnp.import_array()

cdef const Products* products = <const Products*>load_table("products")
cdef const Spectral* loops = <const Spectral*>load_table("spectral")

include "tridiagonal.pxi"
include "ql.pxi"


def eigh(matrix, bint vectors=True, Py_ssize_t sweeps_per_value=30):
    """Return the ascending eigenvalues, and the eigenvectors as rows or None."""
    cdef Py_ssize_t n = extent(matrix, 0), stride = round_up(n, 8), i, j
    cdef const double* source = doubles(matrix, n * n)
    cdef cnp.ndarray work = zero_matrix(stride + 2, stride)
    cdef cnp.ndarray values = new_vector(n, cnp.NPY_DOUBLE)
    cdef cnp.ndarray rows = zero_matrix(n, n) if vectors else None
    cdef double* a = data_of(work)
    cdef double* d = data_of(values)
    cdef double* e = a + stride * stride
    cdef double* z = data_of(rows) if vectors else NULL
    cdef double largest = 0
    cdef int exponent
    cdef bint converged = False
    cdef Status status
    with nogil:
        for i in range(n):
            for j in range(i + 1):
                largest = max(largest, fabs(source[i * n + j]))
        frexp(largest, &exponent)
        for i in range(n):
            for j in range(i + 1):
                a[j * stride + i] = ldexp(source[i * n + j], -exponent)
        status = tridiagonalise(a, n, stride, d, e, e + stride)
        if status == OK and vectors and n:
            z[0] = 1
            status = accumulate_reflectors(
                Reflectors(a + 1, stride, e + stride, n - 1, n - 1), z + n + 1, n - 1, n
            )
        if status == OK:
            converged = diagonalise(d, e, n, z, sweeps_per_value * n)
        for i in range(n):
            d[i] = ldexp(d[i], exponent)
    check(status)
    if not converged:
        raise NotConvergedError(f"the QL iteration took more than {sweeps_per_value * n} sweeps")
    order = values.argsort(kind="stable")
    return values[order], rows[order] if vectors else None
