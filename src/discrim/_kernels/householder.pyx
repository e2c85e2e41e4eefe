"""Householder reflectors, one at a time and in blocks.

Golub and Van Loan, Matrix Computations, section 5.1. A block is applied in its WY form.
"""
from libc.math cimport copysign, fabs, sqrt
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from discrim._kernels.dispatch cimport load_table
from discrim._kernels.matmul cimport WHOLE, gemm
from discrim._kernels.pool cimport NO_MEMORY, OK, Status, allocate, ceil_div, poll
from discrim._kernels.simd.products_table cimport Products

cdef const Products* loops = <const Products*>load_table("products")

cdef enum:
    BLOCK = 48

# A sum of squares between 1 / SAFE and SAFE has lost nothing to underflow or overflow.
cdef double SAFE = 2.0 ** 900
cdef double RESCUE = 2.0 ** 600


cdef inline void scale(double* x, Py_ssize_t n, double factor) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        x[j] *= factor


cdef bint all_zero(const double* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        if x[j] != 0:
            return False
    return True


cdef double make_reflector(double* x, Py_ssize_t n) noexcept nogil:
    cdef double squares, alpha, beta, unit = 1
    if all_zero(x + 1, n - 1):
        return 0
    squares = loops.dot(x, x, n)
    if not 1 / SAFE < squares < SAFE:
        unit = RESCUE if squares > 1 else 1 / RESCUE
        scale(x, n, 1 / unit)
        squares = loops.dot(x, x, n)
    alpha = x[0]
    beta = -copysign(sqrt(squares), alpha)  # The sign that keeps alpha - beta from cancelling.
    scale(x + 1, n - 1, 1 / (alpha - beta))
    x[0] = beta * unit
    return 1 + fabs(alpha / beta)


cdef Reflectors block_at(Reflectors whole, Py_ssize_t first) noexcept nogil:
    return Reflectors(
        whole.rows + first * (whole.stride + 1), whole.stride, whole.taus + first,
        min(BLOCK, whole.count - first), whole.length - first,
    )


cdef void write_wy(Reflectors block, Order order, double* y, double* w) noexcept nogil:
    """Write the block's product as I - y' w, where the rows of y are the vectors."""
    cdef const double* lines[BLOCK + 1]
    cdef double[BLOCK + 1] factors
    cdef Py_ssize_t n = block.length, step, done, i, j
    for i in range(block.count):
        memset(y + i * n, 0, i * sizeof(double))
        y[i * n + i] = 1
        memcpy(y + i * n + i + 1, block.rows + i * block.stride + i + 1, (n - i - 1) * 8)
    memset(w, 0, block.count * n * sizeof(double))

    # The product grows from its right end, by one row of w for each reflector.
    for step in range(block.count):
        i = step if order == LAST_TO_FIRST else block.count - 1 - step
        for done in range(step):
            j = done if order == LAST_TO_FIRST else block.count - 1 - done
            lines[done] = w + j * n
            factors[done] = -block.taus[i] * loops.dot(y + i * n, y + j * n, n)
        lines[step], factors[step] = y + i * n, block.taus[i]
        loops.combine(w + i * n, n, factors, lines, step + 1)


cdef Status apply_block(
    Reflectors block, Order order, double* c, Py_ssize_t rows, Py_ssize_t c_row
) noexcept nogil:
    """c -= (c y') w."""
    cdef Py_ssize_t n = block.length, k = block.count
    cdef double* y = allocate(k * (2 * n + rows))
    if y == NULL:
        return NO_MEMORY
    cdef double* w = y + k * n
    cdef double* shares = w + k * n
    write_wy(block, order, y, w)
    cdef Status status = gemm(rows, k, n, 1, c, c_row, 1, y, 1, n, False, shares, k, WHOLE)
    if status == OK:
        status = gemm(rows, n, k, -1, shares, k, 1, w, n, 1, True, c, c_row, WHOLE)
    free(y)
    return poll() if status == OK else status


cdef Status apply_reflectors(
    Reflectors reflectors, Order order, double* c, Py_ssize_t rows, Py_ssize_t c_row
) noexcept nogil:
    cdef Py_ssize_t blocks = ceil_div(reflectors.count, BLOCK), step, first
    cdef Status status
    for step in range(blocks):
        first = BLOCK * (step if order == FIRST_TO_LAST else blocks - 1 - step)
        status = apply_block(block_at(reflectors, first), order, c + first, rows, c_row)
        if status != OK:
            return status
    return OK


cdef Status accumulate_reflectors(
    Reflectors reflectors, double* c, Py_ssize_t rows, Py_ssize_t c_row
) noexcept nogil:
    cdef Py_ssize_t i, first
    cdef Status status
    for i in range(rows):
        memset(c + i * c_row, 0, reflectors.length * sizeof(double))
        c[i * c_row + i] = 1
    # Going backwards, the rows above a block are still zero in the places that it acts on.
    for i in reversed(range(ceil_div(min(reflectors.count, rows), BLOCK))):
        first = i * BLOCK
        status = apply_block(
            block_at(reflectors, first), LAST_TO_FIRST, c + first * (c_row + 1), rows - first, c_row
        )
        if status != OK:
            return status
    return OK
