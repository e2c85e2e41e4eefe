"""Householder reflectors, one at a time and in blocks.

Golub and Van Loan, Matrix Computations, section 5.1. A block is applied in its WY form.
"""
from libc.math cimport copysign, fabs, sqrt
from libc.string cimport memcpy, memset

from discrim._kernels.runtime.dispatch cimport load_table
from discrim._kernels.linalg.matmul cimport LOWER, WHOLE, gemm
from discrim._kernels.runtime.pool cimport (
    NO_MEMORY, OK, Status, allocate, ceil_div, release, round_up, run_tasks, stride_for
)
from discrim._kernels.simd.products_table cimport MAX_WIDTH, Products

cdef const Products* loops = <const Products*>load_table("products")

cdef enum:
    BLOCK = 48              # Reflectors applied at a time.
    BLOCKED_ROWS = 9        # Rows of c that pay for forming a block.
    BAND = 72               # Rows of c that stay in cache between a block's two products.
    THREADED_WORK = 100000  # Multiply-adds of one such product that pay for threads.

cdef struct WY:
    double* y
    double* w

cdef struct Job:
    Reflectors reflectors
    Order order
    Py_ssize_t blocks
    Py_ssize_t step  # The block being applied, in the order of application.
    WY ready, next
    double* c
    Py_ssize_t c_row, rows
    Py_ssize_t top   # The first row that the block changes.
    Py_ssize_t band  # The rows of a task.
    double* shares   # c y'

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


cdef void reflect_singly(
    Reflectors reflectors, Order order, double* c, Py_ssize_t rows, Py_ssize_t c_row,
    bint identity,
) noexcept nogil:
    cdef Py_ssize_t step, i, r, rest
    cdef const double* v
    cdef double* x
    cdef double share
    for step in range(reflectors.count):
        i = step if order == FIRST_TO_LAST else reflectors.count - 1 - step
        v, rest = reflectors.rows + i * reflectors.stride + i + 1, reflectors.length - i - 1
        for r in range(i if identity else 0, rows):
            x = c + r * c_row + i
            share = -reflectors.taus[i] * (x[0] + loops.dot(x + 1, v, rest))
            x[0] += share
            loops.combine(x + 1, rest, &share, &v, 1)


cdef Reflectors block_at(const Job* job, Py_ssize_t step) noexcept nogil:
    cdef Reflectors whole = job.reflectors
    cdef Py_ssize_t first = BLOCK * (step if job.order == FIRST_TO_LAST else job.blocks - 1 - step)
    return Reflectors(
        whole.rows + first * (whole.stride + 1), whole.stride, whole.taus + first,
        min(BLOCK, whole.count - first), whole.length - first,
    )


cdef Status write_wy(Reflectors block, Order order, double* y, double* w) noexcept nogil:
    """Write the block's product as I - y' w, where the rows of y are the vectors."""
    cdef double[BLOCK * BLOCK] overlaps
    cdef const double* lines[BLOCK]
    cdef double[BLOCK] factors
    cdef Py_ssize_t n = block.length, k = block.count, stride = stride_for(n), step, done, i, j
    memset(y, 0, k * stride * sizeof(double))
    memset(w, 0, k * stride * sizeof(double))
    for i in range(k):
        y[i * stride + i] = 1
        memcpy(
            y + i * stride + i + 1, block.rows + i * block.stride + i + 1,
            (n - i - 1) * sizeof(double),
        )
    cdef Status status = gemm(k, k, n, 1, y, stride, 1, y, 1, stride, False, overlaps, k, LOWER)
    if status != OK:
        return status

    # The product grows from its right end, by one row of w for each reflector.
    for step in range(k):
        i = step if order == LAST_TO_FIRST else k - 1 - step
        for done in range(step):
            j = done if order == LAST_TO_FIRST else k - 1 - done
            lines[done] = w + j * stride
            factors[done] = -block.taus[i] * overlaps[max(i, j) * k + min(i, j)]
        lines[step], factors[step] = y + i * stride, block.taus[i]
        loops.combine(w + i * stride, round_up(n, MAX_WIDTH), factors, lines, step + 1)
    return OK


cdef Status prepare_next(Job* job) noexcept nogil:
    if job.step + 1 == job.blocks:
        return OK
    return write_wy(block_at(job, job.step + 1), job.order, job.next.y, job.next.w)


cdef Status run_band(void* argument, Py_ssize_t index) noexcept nogil:
    """c -= (c y') w on one band of rows, while task 0 prepares the next block."""
    cdef Job* job = <Job*>argument
    if index == 0:
        return prepare_next(job)
    cdef Reflectors block = block_at(job, job.step)
    cdef Py_ssize_t n = block.length, k = block.count, stride = stride_for(n)
    cdef Py_ssize_t top = job.top + (index - 1) * job.band, rows = min(job.band, job.rows - top)
    cdef double* c = job.c + top * job.c_row + job.reflectors.length - n
    cdef double* shares = job.shares + top * k
    cdef Status status = gemm(
        rows, k, n, 1, c, job.c_row, 1, job.ready.y, 1, stride, False, shares, k, WHOLE
    )
    if status != OK:
        return status
    return gemm(rows, n, k, -1, shares, k, 1, job.ready.w, stride, 1, True, c, job.c_row, WHOLE)


cdef Status reflect(
    Reflectors reflectors, Order order, double* c, Py_ssize_t rows, Py_ssize_t c_row,
    bint identity,
) noexcept nogil:
    """Apply the reflectors block by block. `identity` promises that c starts as one."""
    cdef Py_ssize_t k = min(BLOCK, reflectors.count), size = k * stride_for(reflectors.length)
    cdef Py_ssize_t n, height
    if k <= 0 or rows < BLOCKED_ROWS:
        reflect_singly(reflectors, order, c, rows, c_row, identity)
        return OK
    cdef double* scratch = allocate(4 * size + rows * k)
    if scratch == NULL:
        return NO_MEMORY
    cdef Job job = Job(
        reflectors=reflectors, order=order, blocks=ceil_div(reflectors.count, BLOCK), step=-1,
        c=c, c_row=c_row, rows=rows, top=0, band=0, shares=scratch + 4 * size,
        ready=WY(scratch, scratch + size), next=WY(scratch + 2 * size, scratch + 3 * size),
    )
    cdef Status status = prepare_next(&job)
    while status == OK and job.step + 1 < job.blocks:
        job.step += 1
        job.ready, job.next = job.next, job.ready
        n = block_at(&job, job.step).length
        # Going backwards, the identity's rows above a block are still zero where it acts.
        job.top = reflectors.length - n if identity else 0
        height = rows - job.top
        if height * n * k < THREADED_WORK:
            job.band = height
            status = run_band(&job, 1)
            if status == OK:
                status = run_band(&job, 0)
        else:
            # An even number of equal bands.
            job.band = round_up(ceil_div(height, 2 * ceil_div(height, 2 * BAND)), MAX_WIDTH)
            status = run_tasks(run_band, &job, 1 + ceil_div(height, job.band))
    release(scratch)
    return status


cdef Status apply_reflectors(
    Reflectors reflectors, Order order, double* c, Py_ssize_t rows, Py_ssize_t c_row
) noexcept nogil:
    return reflect(reflectors, order, c, rows, c_row, False)


cdef Status accumulate_reflectors(
    Reflectors reflectors, double* c, Py_ssize_t rows, Py_ssize_t c_row
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows):
        memset(c + i * c_row, 0, reflectors.length * sizeof(double))
        c[i * c_row + i] = 1
    reflectors.count = min(reflectors.count, rows)  # The others leave these rows alone.
    return reflect(reflectors, LAST_TO_FIRST, c, rows, c_row, True)
