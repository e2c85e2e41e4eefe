# One-sided Jacobi (Hestenes, 1958): rotate pairs of rows until all are orthogonal.
#
# Rows form blocks, whose pairs are rotated in registers, and blocks form groups, whose pairs stay
# in cache. Step s of a sweep takes the pairs of groups with i + j = s modulo their number. Those
# are disjoint, so they run in parallel, yet the order is equivalent to the cyclic one by rows
# (Luk and Park, SIAM J. Sci. Stat. Comput. 10(1), 1989).

cdef struct Ranked:
    double squares
    Py_ssize_t origin

cdef struct Jacobi:
    Rows rows             # Zeros fill these up to a whole number of pairs of blocks.
    Py_ssize_t count
    Py_ssize_t measured   # These entries are made orthogonal. The rest record the rotations.
    Py_ssize_t length
    Ranked* ranking       # The rows' sums of squares, in order.
    Rows grams            # Of each block.
    Py_ssize_t group      # Rows in a group.
    Py_ssize_t groups, step
    bint* unsettled       # For each task of a step, since the sweep began.


cdef Status new_jacobi(Jacobi* jacobi, Py_ssize_t count, bint recording) noexcept nogil:
    """Make a square matrix of zeros. Release it with `release(jacobi.rows.first)`."""
    cdef Py_ssize_t width = loops.width, rows = round_up(count, 2 * width), size, i
    jacobi.count, jacobi.measured = count, round_up(count, width)
    jacobi.length = (1 + recording) * jacobi.measured
    size = rows * (stride_for(jacobi.length) + width + 3)
    cdef double* memory = allocate(size)
    if memory == NULL:
        return NO_MEMORY
    memset(memory, 0, size * sizeof(double))
    jacobi.rows = take(&memory, rows, stride_for(jacobi.length))
    jacobi.grams = take(&memory, rows, width)
    jacobi.ranking, jacobi.unsettled = <Ranked*>memory, <bint*>(memory + 2 * rows)
    for i in range(count if recording else 0):
        row(jacobi.rows, i)[jacobi.measured + i] = 1
    jacobi.group = 16 if 48 < count < 256 else 32
    jacobi.groups = ceil_div(rows, jacobi.group)
    return OK


cdef void sort_rows(Jacobi* jacobi) noexcept nogil:
    """Put the longest rows first, which saves about a sweep (de Rijk, 1989)."""
    cdef Ranked* ranking = jacobi.ranking
    cdef Ranked entry
    cdef Py_ssize_t i, place, origin
    # Insertion, because the rows are nearly in order already.
    for i in range(jacobi.count):
        entry = Ranked(products.dot(row(jacobi.rows, i), row(jacobi.rows, i), jacobi.measured), i)
        place = i
        while place > 0 and ranking[place - 1].squares < entry.squares:
            ranking[place] = ranking[place - 1]
            place -= 1
        ranking[place] = entry
    for i in range(jacobi.count):
        origin = ranking[i].origin
        while origin < i:  # An earlier exchange moved that row.
            origin = ranking[origin].origin
        ranking[i].origin = origin
        swap(row(jacobi.rows, i), row(jacobi.rows, origin), jacobi.length, 1)


cdef Status visit_groups(void* job, Py_ssize_t index) noexcept nogil:
    cdef Jacobi* jacobi = <Jacobi*>job
    cdef Py_ssize_t width = loops.width, size = jacobi.group, i, j
    cdef Py_ssize_t one = (jacobi.step // 2 - index + jacobi.groups) % jacobi.groups
    cdef Py_ssize_t other = (jacobi.step - one + jacobi.groups) % jacobi.groups
    cdef Py_ssize_t first = min(one, other) * size, second = max(one, other) * size
    cdef Visit visit
    visit.stride, visit.measured, visit.length = jacobi.rows.stride, jacobi.measured, jacobi.length
    visit.negligible, visit.unsettled = NEGLIGIBLE, False
    # The rounding error of a cosine. Each meets 2 n rotations in a sweep, and one by a slight
    # angle changes it by at most that angle times another cosine.
    visit.tolerance = max(sqrt(jacobi.count), 4.0) * 2.0 ** -53
    visit.slight = visit.tolerance / (2 * jacobi.count)
    for i in range(first // width, ceil_div(min(first + size, jacobi.count), width)):
        for j in range(max(second // width, i + 1), min(second + size, jacobi.rows.count) // width):
            visit.within = j == i ^ 1
            if visit.within or j * width < jacobi.count:
                visit.blocks = [row(jacobi.rows, i * width), row(jacobi.rows, j * width)]
                visit.grams = [row(jacobi.grams, i * width), row(jacobi.grams, j * width)]
                loops.orthogonalise(&visit)
    jacobi.unsettled[index] |= visit.unsettled
    return OK


cdef Status sweep(Jacobi* jacobi, bint* converged) noexcept nogil:
    """Visit every pair. If all rotations were slight, they have left the rows orthogonal."""
    cdef Py_ssize_t width = loops.width, groups = jacobi.groups, i
    cdef Status status
    cdef Rows block
    for i in range(ceil_div(jacobi.count, width)):
        block = some(jacobi.rows, i * width, width)
        loops.inner(&block, &block, jacobi.measured, row(jacobi.grams, i * width), width)
    memset(jacobi.unsettled, 0, groups * sizeof(bint))
    for i in range(groups):
        jacobi.step = i
        status = run_tasks(visit_groups, jacobi, (groups + 2 - i % 2) // 2)
        if status != OK:
            return status
    sort_rows(jacobi)
    converged[0] = True
    for i in range(groups):
        converged[0] &= not jacobi.unsettled[i]
    return OK
