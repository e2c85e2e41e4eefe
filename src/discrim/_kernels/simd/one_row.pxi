# One row times packed strips, with the bits that the tile gives that row among others.
#
# The tile sums a *run* of the depth at a time, in order, and then adds the runs in order. Alone,
# such a sum waits for each addition in turn, so several runs or strips are summed side by side.
from discrim._kernels.simd.vector cimport WIDTH, ZERO, load, store, vec

cdef enum:
    SIDE_BY_SIDE = 4


cdef void add_runs(
    const double* row, Py_ssize_t runs, Py_ssize_t run, const double* strips, Py_ssize_t count,
    Py_ssize_t stride, double* products,
) noexcept nogil:
    cdef const double* factors[SIDE_BY_SIDE]
    cdef const double* lines[SIDE_BY_SIDE]
    cdef double* targets[SIDE_BY_SIDE]
    cdef vec[SIDE_BY_SIDE] sums
    cdef Py_ssize_t r = 0, s = 0, k
    cdef int i
    while r < runs:
        for i in range(SIDE_BY_SIDE):
            sums[i] = ZERO
            factors[i], lines[i], targets[i] = row, strips, NULL  # Past the end, any will do.
            if r < runs:
                factors[i], lines[i] = row + r * run, strips + s * stride + r * run * WIDTH
                targets[i] = products + s * WIDTH
                s += 1
                if s == count:
                    r, s = r + 1, 0
        for k in range(run):
            for i in range(SIDE_BY_SIDE):
                sums[i] += factors[i][k] * load(lines[i] + k * WIDTH)
        for i in range(SIDE_BY_SIDE):
            if targets[i] != NULL:
                store(targets[i], load(targets[i]) + sums[i])


cdef void one_row(
    const double* row, Py_ssize_t depth, Py_ssize_t run, const double* strips, Py_ssize_t count,
    Py_ssize_t stride, double* products,
) noexcept nogil:
    """products[lane] += the sum over k of row[k] * strips[k, lane], for `count` whole strips."""
    cdef Py_ssize_t whole = depth // run * run
    if count:
        add_runs(row, depth // run, run, strips, count, stride, products)
    if count and whole < depth:
        add_runs(row + whole, 1, depth - whole, strips + whole * WIDTH, count, stride, products)
