# Householder tridiagonalisation (Golub and Van Loan, Matrix Computations, section 8.3.1).
#
# Each step's rank-two update is put off until the next step's matrix-vector product, so that
# the two share one pass over the matrix.
from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from discrim._kernels.linalg.householder cimport make_reflector
from discrim._kernels.runtime.pool cimport (
    NO_MEMORY, OK, Status, allocate, release, round_up, run_tasks
)
from discrim._kernels.simd.spectral_table cimport Reduction

cdef enum:
    MAX_SHARES = 8
    SPLIT_SIDE = 224  # The least triangle that pays for passing the vectors between two cores.

cdef struct Pass:
    Reduction step
    Py_ssize_t[MAX_SHARES + 1] bounds  # The rows of each share.
    double* products                   # Each share's y, following `across`.


cdef Status run_share(void* job, Py_ssize_t index) noexcept nogil:
    cdef Pass* work = <Pass*>job
    cdef double* y = work.products + index * work.step.stride
    memset(y, 0, work.step.size * sizeof(double))
    loops.update_and_multiply(&work.step, work.bounds[index], work.bounds[index + 1], y)
    return OK


cdef Py_ssize_t cut_triangle(Pass* work, Py_ssize_t first, Py_ssize_t n) noexcept nogil:
    """Cut the rows from `first` into shares of equal area, and return their number."""
    cdef Py_ssize_t side = n - first, shares = 1, i
    while shares < MAX_SHARES and side * side >= SPLIT_SIDE * SPLIT_SIDE * shares ** 3:
        shares *= 2
    for i in range(shares):
        work.bounds[i] = (n - <Py_ssize_t>(side * sqrt(1 - <double>i / shares))) // 4 * 4
    work.bounds[shares] = round_up(n, 4)
    return shares


cdef Status tridiagonalise(
    double* a, Py_ssize_t n, Py_ssize_t stride, double* d, double* e, double* taus
) noexcept nogil:
    """Reduce the upper triangle of a to the diagonal d and the off-diagonal e.

    a is padded with zeros to a multiple of LINE each way. Its row k is left with reflector k.
    """
    cdef double* scratch = allocate((4 + MAX_SHARES) * stride)
    if scratch == NULL:
        return NO_MEMORY
    cdef double* u = scratch
    cdef double* v = u + stride
    cdef double* w = v + stride
    cdef double* row
    cdef const double* lines[MAX_SHARES + 1]
    cdef double[MAX_SHARES + 1] factors
    cdef Py_ssize_t size = round_up(n, LINE), k, i, shares, edge
    cdef Status status = OK
    cdef Pass work
    cdef double* across = w + stride
    work.products = across + stride
    memset(scratch, 0, 4 * stride * sizeof(double))

    for k in range(n):
        # Bring row k up to date. Zeros in the vectors then keep the pass from changing it.
        row, edge = a + k * stride, k // LINE * LINE
        lines[0], factors[0] = w + edge, -v[k]
        lines[1], factors[1] = v + edge, -w[k]
        products.combine(row + edge, size - edge, factors, lines, 2)
        d[k] = row[k]
        if k == n - 1:
            break
        u[k] = v[k] = w[k] = 0

        # Choose the reflector u that clears it.
        taus[k] = make_reflector(row + k + 1, n - k - 1)
        e[k] = row[k + 1]
        u[k + 1] = 1
        memcpy(u + k + 2, row + k + 2, (n - k - 2) * sizeof(double))

        # Passes alternate in direction, so that each starts on the rows that are still in cache.
        work.step = Reduction(a, stride, size, v, w, u, across, upwards=k % 2)
        shares = cut_triangle(&work, k + 1, n)
        status = run_tasks(run_share, &work, shares)
        if status != OK:
            break

        # With p = tau u a, the next update has v = u and w = p - (tau p u' / 2) u.
        memset(w + edge, 0, (size - edge) * sizeof(double))
        for i in range(shares + 1):
            lines[i], factors[i] = across + i * stride + edge, taus[k]
        products.combine(w + edge, size - edge, factors, lines, shares + 1)
        lines[0] = u + edge
        factors[0] = -0.5 * taus[k] * products.dot(w + edge, u + edge, size - edge)
        products.combine(w + edge, size - edge, factors, lines, 1)
        memset(w + edge, 0, (k + 1 - edge) * sizeof(double))
        u, v = v, u
    release(scratch)
    return status
