"""The singular value decomposition, by one-sided Jacobi after a pivoted QR factorisation.

Drmač and Veselić, SIAM J. Matrix Anal. Appl. 29(4), 2008. The matrix, transposed if it is wide,
is Q R up to permutations. Rotations J make the rows of R orthogonal, J R = diag(values) W, so the
short singular vectors are the rows of W and the long ones are those of J Q'.
"""
cimport numpy as cnp
from libc.math cimport frexp, ldexp, sqrt
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from discrim._kernels.arrays cimport data_of, doubles, extent, new_matrix, new_vector
from discrim._kernels.dispatch cimport load_table
from discrim._kernels.householder cimport (
    LAST_TO_FIRST, Reflectors, apply_reflectors, make_reflector
)
from discrim._kernels.pool cimport (
    NO_MEMORY, OK, Status, allocate, ceil_div, check, round_up, run_tasks
)
from discrim._kernels.simd.products_table cimport Products
from discrim._kernels.simd.rows_table cimport RowLoops, Rows, Visit, row, some, stride_for, take

from discrim.errors import NotConvergedError

cnp.import_array()

cdef const Products* products = <const Products*>load_table("products")
cdef const RowLoops* loops = <const RowLoops*>load_table("rows")

# The largest entry is scaled to 2^TOP, which leaves most of the range of squares to small values.
# A row whose squares add up to less than NEGLIGIBLE, 1e-271 of that entry in norm, counts as zero.
cdef enum:
    TOP = 420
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


cdef Status complete(Rows basis, Py_ssize_t known) noexcept nogil:
    """Fill a square matrix with rows orthonormal to its first `known` rows."""
    cdef Rows rest = some(basis, known, basis.count)
    cdef Py_ssize_t i
    cdef QR qr
    cdef Status status = new_qr(&qr, known, basis.count)
    if status != OK:
        return status
    for i in range(known):
        memcpy(row(qr.columns, i), row(basis, i), basis.count * sizeof(double))
    memset(rest.first, 0, rest.count * rest.stride * sizeof(double))
    for i in range(rest.count):
        row(rest, i)[known + i] = 1
    status = factor(&qr)
    if status == OK:
        status = multiply_by_q(&qr, rest)
    free(qr.columns.first)
    return status


cdef Status read_off(Decomposition* result, const QR* qr, Jacobi* jacobi) noexcept nogil:
    """Sort the orthogonal rows by length, and turn them into values and vectors."""
    cdef Rows short_vectors = result.short_vectors, long_vectors = result.long_vectors
    cdef Py_ssize_t k = qr.columns.count, known = 0, i, j, place
    cdef double* squares = qr.squares
    cdef double* source
    cdef double* target
    cdef Status status = OK
    for i in range(qr.rank):
        squares[i] = max(squares_of(jacobi, i), NEGLIGIBLE)  # Zero marks the rows taken.
    if long_vectors.first != NULL:
        memset(long_vectors.first, 0, k * qr.length * sizeof(double))
        for i in range(qr.rank, k):
            row(long_vectors, i)[i] = 1
    for place in range(qr.rank):
        i = loops.peak(squares, qr.rank)
        source = row(jacobi.rows, i)
        if squares[i] > NEGLIGIBLE:
            result.values[place] = sqrt(squares[i])
            known += 1
        squares[i] = 0
        if long_vectors.first != NULL:
            if place < known:
                for j in range(k):
                    row(short_vectors, place)[j] = source[j] / result.values[place]
            source, target = source + jacobi.measured, row(long_vectors, place)
            loops.mix(1 / sqrt(products.dot(source, source, qr.rank)), source, 0, target, qr.rank)
    if long_vectors.first == NULL:
        return OK
    if known < k:
        status = complete(short_vectors, known)
    undo_swaps(short_vectors, qr.column_swaps, qr.rank)
    return multiply_by_q(qr, long_vectors) if status == OK else status


cdef Status diagonalise(Decomposition* result, const QR* qr) noexcept nogil:
    cdef Py_ssize_t k = qr.columns.count, i, j, _sweep
    cdef Jacobi jacobi
    cdef Status status = new_jacobi(&jacobi, qr.rank, k, result.long_vectors.first != NULL)
    if status != OK:
        return status
    for j in range(k):
        for i in range(min(j + 1, qr.rank)):
            row(jacobi.rows, i)[j] = row(qr.columns, j)[i]
    for _sweep in range(result.max_sweeps):
        status = sweep(&jacobi, &result.converged)
        if status != OK or result.converged:
            break
    if result.converged:
        status = read_off(result, qr, &jacobi)
    free(jacobi.rows.first)
    return status


cdef Status decompose(Decomposition* result) noexcept nogil:
    cdef Py_ssize_t k = result.long_vectors.count, i
    cdef int exponent
    cdef QR qr
    cdef Status status = new_qr(&qr, k, result.long_vectors.stride)
    if status != OK:
        return status
    exponent = load_scaled(result.matrix, qr.columns)
    status = factor(&qr)
    if status == OK:
        status = diagonalise(result, &qr)
    for i in range(k):
        result.values[i] = ldexp(result.values[i], -exponent)
    free(qr.columns.first)
    return status


def svd(cnp.ndarray matrix not None, bint vectors=True, *, Py_ssize_t max_sweeps=60):
    """Return (left, values, right), where matrix = left' diag(values) right.

    The values descend. The rows of `left` and `right` are orthonormal; both are None unless
    `vectors` is true.
    """
    cdef Py_ssize_t m = extent(matrix, 0), n = extent(matrix, 1), k = min(m, n)
    cdef cnp.ndarray values = new_vector(k, cnp.NPY_DOUBLE), short_vectors = None
    cdef cnp.ndarray long_vectors = None
    cdef Decomposition result = Decomposition(
        Rows(doubles(matrix, m * n), m, n), data_of(values),
        Rows(NULL, k, k), Rows(NULL, k, max(m, n)), max_sweeps, False,
    )
    cdef Status status
    if vectors:
        short_vectors, long_vectors = new_matrix(k, k), new_matrix(k, max(m, n))
        result.short_vectors.first = data_of(short_vectors)
        result.long_vectors.first = data_of(long_vectors)
    if k > 0:
        with nogil:
            status = decompose(&result)
        check(status)
        if not result.converged:
            raise NotConvergedError(f"the Jacobi SVD did not converge in {max_sweeps} sweeps")
    if m < n:
        return short_vectors, values, long_vectors
    return long_vectors, values, short_vectors
