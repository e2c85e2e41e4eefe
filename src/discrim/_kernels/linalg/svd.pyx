"""The singular value decomposition, by one-sided Jacobi after a pivoted QR factorisation.

Drmač and Veselić, SIAM J. Matrix Anal. Appl. 29(4), 2008. The matrix, transposed if it is wide,
is Q R up to permutations. Rotations J make the rows of R orthogonal, J R = diag(values) W, so the
short singular vectors are the rows of W and the long ones are those of J Q'.
"""
cimport numpy as cnp
from libc.math cimport frexp, ldexp, sqrt
from libc.string cimport memcpy, memset

from discrim._kernels.runtime.arrays cimport data_of, doubles, extent, new_matrix, new_vector
from discrim._kernels.runtime.dispatch cimport load_table
from discrim._kernels.linalg.householder cimport (
    LAST_TO_FIRST, Reflectors, apply_reflectors, make_reflector
)
from discrim._kernels.linalg.matmul cimport UPPER, WHOLE, gemm
from discrim._kernels.runtime.pool cimport (
    NO_MEMORY, OK, Status, allocate, ceil_div, check, release, round_up, run_tasks, stride_for
)
from discrim._kernels.simd.products_table cimport Products
from discrim._kernels.simd.rows_table cimport (
    SIDE, RowLoops, Rows, Visit, row, some, take
)

from discrim.errors import NotConvergedError

cnp.import_array()

cdef const Products* products = <const Products*>load_table("products")
cdef const RowLoops* loops = <const RowLoops*>load_table("rows")

cdef enum:
    MAX_SWEEPS = 60
    TOP = 420  # The largest entry is scaled to 2^TOP, which leaves room for small squares.

# A row with a smaller sum of squares, 1e-271 of the largest entry in length, counts as zero.
cdef double NEGLIGIBLE = 2.0 ** -960

include "qr.pxi"
include "jacobi.pxi"

cdef struct Decomposition:
    Rows matrix
    double* values
    Rows short_vectors, long_vectors  # `first` is NULL if they are not wanted.
    Py_ssize_t max_sweeps
    bint converged


cdef int load_scaled(Rows matrix, Rows columns) noexcept nogil:
    """Copy the matrix's longer lines, times 2^exponent. Return the exponent."""
    cdef Py_ssize_t m = matrix.count, n = matrix.stride, band, i, j
    cdef int exponent
    frexp(matrix.first[loops.peak(matrix.first, m * n)], &exponent)
    exponent = TOP - exponent
    # One factor could overflow.
    cdef double a = ldexp(1, exponent // 2), b = ldexp(1, exponent - exponent // 2)
    if m < n:
        for i in range(m):
            for j in range(n):
                row(columns, i)[j] = row(matrix, i)[j] * a * b
    else:
        for band in range(0, m, 32):
            for j in range(n):
                for i in range(band, min(band + 32, m)):
                    row(columns, j)[i] = row(matrix, i)[j] * a * b
    return exponent


cdef Status complete(Rows basis, Py_ssize_t known, Rows scratch) noexcept nogil:
    """Fill a square matrix with rows orthonormal to its first `known` rows."""
    cdef Py_ssize_t k = basis.count, i
    cdef QR qr
    cdef Status status = new_qr(&qr, known, k)
    if status != OK:
        return status
    qr.r = scratch
    for i in range(k):
        memset(row(scratch, i), 0, k * sizeof(double))
        if i < known:
            memcpy(row(qr.columns, i), row(basis, i), k * sizeof(double))
        else:
            row(scratch, i)[i] = 1
    status = factor(&qr)
    if status == OK:
        status = multiply_by_q(&qr, some(scratch, known, k - known), k, some(basis, known, k))
    release(qr.columns.first)
    return status


cdef Status form_short_vectors(Decomposition* result, const QR* qr, Rows rows) noexcept nogil:
    cdef Rows vectors = result.short_vectors
    cdef Py_ssize_t k = vectors.count, known = 0, j
    cdef Status status = OK
    while known < k and result.values[known] > 0:
        for j in range(k):
            row(vectors, known)[j] = row(rows, known)[j] / result.values[known]
        known += 1
    if known < k:
        status = complete(vectors, known, rows)
    undo_swaps(vectors, qr.column_swaps, qr.rank)
    return status


cdef Status form_long_vectors(Rows vectors, const QR* qr, const Jacobi* jacobi) noexcept nogil:
    cdef Py_ssize_t k = vectors.count, i
    cdef Rows rotations = Rows(jacobi.rows.first + jacobi.measured, k, jacobi.rows.stride)
    cdef double* x
    for i in range(k):  # Undo the drift in length that rounding has caused.
        x = row(rotations, i)
        loops.mix(0, x, 1 / sqrt(products.dot(x, x, k)), x, k)
    return multiply_by_q(qr, rotations, k, vectors)


cdef Status diagonalise(Decomposition* result, QR* qr, Jacobi* jacobi) noexcept nogil:
    cdef int exponent = load_scaled(result.matrix, qr.columns)
    cdef Py_ssize_t sweeps = 0, i
    qr.r = jacobi.rows
    cdef Status status = factor(qr)
    while status == OK and not result.converged and sweeps < result.max_sweeps:
        status = sweep(jacobi, &result.converged)
        sweeps += 1
    if not result.converged:
        return status
    for i in range(jacobi.count):
        if jacobi.ranking[i].squares > 2 * NEGLIGIBLE:  # Then it was rotated, rounding or not.
            result.values[i] = sqrt(jacobi.ranking[i].squares)
    if result.short_vectors.first != NULL:
        status = form_short_vectors(result, qr, jacobi.rows)
    if result.long_vectors.first != NULL and status == OK:
        status = form_long_vectors(result.long_vectors, qr, jacobi)
    for i in range(jacobi.count):
        result.values[i] = ldexp(result.values[i], -exponent)
    return status


cdef Status decompose(Decomposition* result) noexcept nogil:
    cdef Py_ssize_t k = result.long_vectors.count
    cdef Jacobi jacobi
    cdef QR qr
    cdef Status status = new_qr(&qr, k, result.long_vectors.stride)
    if status != OK:
        return status
    status = new_jacobi(&jacobi, k, result.long_vectors.first != NULL)
    if status == OK:
        status = diagonalise(result, &qr, &jacobi)
        release(jacobi.rows.first)
    release(qr.columns.first)
    return status


cdef tuple run(cnp.ndarray matrix, bint wants_left, bint wants_right, Py_ssize_t max_sweeps):
    cdef Py_ssize_t m = extent(matrix, 0), n = extent(matrix, 1), k = min(m, n)
    left = new_matrix(k, m) if wants_left else None
    right = new_matrix(k, n) if wants_right else None
    values = new_vector(k, cnp.NPY_DOUBLE)
    cdef Rows left_rows = Rows(doubles(left, k * m), k, m)
    cdef Rows right_rows = Rows(doubles(right, k * n), k, n)
    cdef Decomposition result = Decomposition(
        Rows(doubles(matrix, m * n), m, n), data_of(values),
        right_rows, left_rows, max_sweeps, False,
    )
    cdef Status status
    if m < n:
        result.short_vectors, result.long_vectors = left_rows, right_rows
    if k > 0:
        with nogil:
            status = decompose(&result)
        check(status)
        if not result.converged:
            raise NotConvergedError(f"the Jacobi SVD did not converge in {max_sweeps} sweeps")
    return left, values, right


def svd(cnp.ndarray matrix not None, bint vectors=True, *, Py_ssize_t max_sweeps=MAX_SWEEPS):
    """Return (left, values, right), where matrix = left' diag(values) right.

    The values descend. The rows of `left` and `right` are orthonormal; both are None unless
    `vectors` is true.
    """
    return run(matrix, vectors, vectors, max_sweeps)


def right_svd(cnp.ndarray matrix not None):
    """The (values, right) of `svd`. Unless the matrix is wide, they cost what the values do."""
    return run(matrix, False, True, MAX_SWEEPS)[1:]
