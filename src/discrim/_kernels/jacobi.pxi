# One-sided Jacobi (Hestenes, 1958): rotate pairs of rows until all are orthogonal.
#
# Rows form blocks, whose pairs are rotated in registers, and blocks form groups, whose pairs stay
# in cache. Step s of a sweep takes the pairs of groups with i + j = s modulo their number. Those
# are disjoint, so they run in parallel, yet the order is equivalent to the cyclic one by rows
# (Luk and Park, SIAM J. Sci. Stat. Comput. 10(1), 1989).

cdef struct Jacobi:
    Rows rows             # A whole number of pairs of blocks.
    Py_ssize_t measured   # These entries are made orthogonal. The rest record the rotations.
    Py_ssize_t length
    double* grams         # Of each block.
    double tolerance
    Py_ssize_t group, groups, step
    Py_ssize_t* rotated   # By each task of a step, since the sweep began.


cdef inline double* gram_of(const Jacobi* jacobi, Py_ssize_t block) noexcept nogil:
    return jacobi.grams + block * loops.width * loops.width


cdef inline double squares_of(const Jacobi* jacobi, Py_ssize_t i) noexcept nogil:
    return jacobi.grams[i * loops.width + i % loops.width]


cdef void measure_blocks(Jacobi* jacobi) noexcept nogil:
    cdef Py_ssize_t width = loops.width, i
    cdef Rows block
    for i in range(jacobi.rows.count // width):
        block = some(jacobi.rows, i * width, width)
        loops.inner(&block, &block, jacobi.measured, gram_of(jacobi, i), width)


cdef Status visit_groups(void* job, Py_ssize_t index) noexcept nogil:
    cdef Jacobi* jacobi = <Jacobi*>job
    cdef Py_ssize_t blocks = jacobi.rows.count // loops.width, size = jacobi.group, i, j
    cdef Py_ssize_t one = (jacobi.step // 2 - index + jacobi.groups) % jacobi.groups
    cdef Py_ssize_t other = (jacobi.step - one + jacobi.groups) % jacobi.groups
    cdef Py_ssize_t first = min(one, other) * size, second = max(one, other) * size
    cdef Visit visit
    visit.stride, visit.measured, visit.length = jacobi.rows.stride, jacobi.measured, jacobi.length
    visit.tolerance, visit.negligible = jacobi.tolerance, NEGLIGIBLE
    for i in range(first, min(first + size, blocks)):
        for j in range(max(second, i + 1), min(second + size, blocks)):
            visit.blocks[0], visit.grams[0] = row(jacobi.rows, i * loops.width), gram_of(jacobi, i)
            visit.blocks[1], visit.grams[1] = row(jacobi.rows, j * loops.width), gram_of(jacobi, j)
            visit.within = j == i ^ 1
            if loops.orthogonalise(&visit):
                jacobi.rotated[index] += 1
    return OK


cdef Status sweep(Jacobi* jacobi, bint* converged) noexcept nogil:
    cdef Py_ssize_t groups = jacobi.groups, step, i
    cdef Status status
    memset(jacobi.rotated, 0, groups * sizeof(Py_ssize_t))
    measure_blocks(jacobi)
    for step in range(groups):
        jacobi.step = step
        status = run_tasks(visit_groups, jacobi, (groups + 2 - step % 2) // 2)
        if status != OK:
            return status
    converged[0] = True
    for i in range(groups):
        converged[0] &= jacobi.rotated[i] == 0
    return OK


cdef Status new_jacobi(
    Jacobi* jacobi, Py_ssize_t count, Py_ssize_t length, bint recording
) noexcept nogil:
    """Make `count` rows of zeros. Release them with `free(jacobi.rows.first)`."""
    cdef Py_ssize_t width = loops.width, rows = round_up(count, 2 * width), size, i
    jacobi.measured = round_up(length, width)
    jacobi.length = jacobi.measured + recording * round_up(count, width)
    size = rows * (stride_for(jacobi.length) + width + 1)
    cdef double* memory = allocate(size)
    if memory == NULL:
        return NO_MEMORY
    memset(memory, 0, size * sizeof(double))
    jacobi.rows = take(&memory, rows, stride_for(jacobi.length))
    jacobi.grams = take(&memory, rows, width).first
    jacobi.rotated = <Py_ssize_t*>memory
    for i in range(count if recording else 0):
        row(jacobi.rows, i)[jacobi.measured + i] = 1
    jacobi.tolerance = max(sqrt(length), 4.0) * 2.0 ** -53
    jacobi.group = (32 if count >= 256 or count <= 32 else 16) // width
    jacobi.groups = ceil_div(rows // width, jacobi.group)
    return OK
