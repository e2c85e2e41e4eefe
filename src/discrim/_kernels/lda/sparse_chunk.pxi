# The products of one chunk of sparse rows, a row of the scatter at a time (Gustavson, 1978).
# That row stays in cache, and only one task writes it, so threads cannot change the order of a sum.
from libc.stdint cimport int32_t
from libc.string cimport memset

from discrim._kernels.data.matrix cimport View, root_weight, scale_of, stored_row
from discrim._kernels.runtime.pool cimport NO_MEMORY, OK, Status, allocate, release

cdef extern from * nogil:
    void prefetch "__builtin_prefetch" (const void* address, int write, int locality)

cdef enum:
    BAND = 64       # Rows of the scatter in a task.
    RUN = 256       # Terms summed apart from the total, as in the dense tile, to limit rounding.
    LOOKAHEAD = 12  # Entries between the one being used and the one being fetched.

cdef struct Entry:
    double value    # Scaled and weighted.
    int32_t column
    int32_t row     # Within the chunk.

cdef struct Chunk:
    const Columns* columns
    Py_ssize_t rows
    Py_ssize_t count    # Of the entries.
    Entry* entries      # Of the sparse columns, row by row. The one before the first has no row.
    int32_t* starts     # Column j's places in `entries` are by_column[starts[j]:starts[j + 1]].
    int32_t* by_column
    double* dense       # The dense columns, centred, scaled and weighted, row by row.
    double* scatter


cdef void read_chunk(
    Chunk* chunk, const View* view, Py_ssize_t start, Py_ssize_t room, double* sums
) noexcept nogil:
    """Read as many rows as fit in `room` entries, and add the dense columns' class sums."""
    cdef const double* values = <const double*>view.storage.data
    cdef const int32_t* places = chunk.columns.places
    cdef Py_ssize_t d = chunk.columns.dense_count, count = 0, rows = 0, i, j, k, row, of_class
    cdef Entry* entries = chunk.entries
    cdef double* line = chunk.dense
    cdef double root
    (entries - 1).row = -1
    for i in range(start, view.rows):
        row, root = stored_row(view, i), root_weight(view, i)
        if count + view.row_starts[row + 1] - view.row_starts[row] + (rows + 1) * (d + 1) > room:
            break
        for k in range(d):
            line[k] = 0
        for k in range(view.row_starts[row], view.row_starts[row + 1]):
            j = view.indices[k]
            if places[j] == SPARSE:
                entries[count] = Entry(values[k] * scale_of(view, j) * root, j, rows)
                count += 1
            else:
                line[places[j]] = values[k]
        of_class = view.codes[i] * view.centre_stride
        for k in range(d):
            j = chunk.columns.dense[k]
            line[k] = (line[k] - view.centres[of_class + j]) * scale_of(view, j) * root
            sums[of_class + j] += line[k] * root
        line += d
        rows += 1
    chunk.rows, chunk.count = rows, count


cdef void list_by_column(Chunk* chunk) noexcept nogil:
    """A counting sort. `cursors[j]` runs from where column j starts to where the next one does."""
    cdef int32_t* cursors = chunk.starts + 1
    cdef Py_ssize_t p = chunk.columns.count, j, k
    memset(chunk.starts, 0, (p + 2) * sizeof(int32_t))
    for k in range(chunk.count):
        cursors[chunk.entries[k].column + 1] += 1
    for j in range(p):
        cursors[j + 1] += cursors[j]
    for k in range(chunk.count):
        j = chunk.entries[k].column
        chunk.by_column[cursors[j]] = k
        cursors[j] += 1


cdef void add_sparse_products(
    const Chunk* chunk, const int32_t* places, Py_ssize_t count, double* line
) noexcept nogil:
    """Multiply some entries of one column by themselves, and by those before them in their rows."""
    cdef const Entry* other
    cdef Entry entry
    cdef Py_ssize_t k
    for k in range(count):
        other = chunk.entries + places[k + LOOKAHEAD]
        prefetch(other, 0, 3)
        prefetch(<const void*>(<size_t>other - 64), 0, 3)
        other = chunk.entries + places[k]
        entry = other[0]
        while other.row == entry.row:
            line[other.column] += entry.value * other.value
            other -= 1


cdef void add_dense_products(
    const Chunk* chunk, Py_ssize_t i, const int32_t* places, Py_ssize_t count, double* line
) noexcept nogil:
    """Multiply some entries of column i by the dense columns of their rows."""
    cdef Py_ssize_t p = chunk.columns.count, d = chunk.columns.dense_count, j, k
    cdef const double* rows[RUN]
    cdef double[RUN] values
    for k in range(count):
        values[k] = chunk.entries[places[k]].value
        rows[k] = chunk.dense + chunk.entries[places[k]].row * d
    memset(line, 0, d * sizeof(double))
    loops.combine(line, d, values, rows, count)
    for k in range(d):
        j = chunk.columns.dense[k]
        chunk.scatter[max(i, j) * p + min(i, j)] += line[k]


cdef void add_column(const Chunk* chunk, Py_ssize_t i, double* line) noexcept nogil:
    """`line` is a row of zeros, and is left so. After it is room for the dense columns."""
    cdef Py_ssize_t p = chunk.columns.count, k = chunk.starts[i], stop = chunk.starts[i + 1]
    cdef Py_ssize_t waiting = 0, count, j
    cdef double* total = chunk.scatter + i * p
    while k < stop:
        count = min(<Py_ssize_t>RUN, stop - k)
        add_sparse_products(chunk, chunk.by_column + k, count, line)
        if chunk.columns.dense_count:
            add_dense_products(chunk, i, chunk.by_column + k, count, line + p)
        k += count
        waiting += count
        if k == stop or 8 * waiting > i:  # A long row is not worth a pass for every run.
            for j in range(i + 1):
                total[j] += line[j]
                line[j] = 0
            waiting = 0


cdef Status add_band(void* job, Py_ssize_t index) noexcept nogil:
    cdef const Chunk* chunk = <Chunk*>job
    cdef Py_ssize_t p = chunk.columns.count, stop = p - index * BAND, i  # The longest rows first.
    cdef double* line = allocate(p + chunk.columns.dense_count)
    if line == NULL:
        return NO_MEMORY
    memset(line, 0, stop * sizeof(double))
    for i in range(max(stop - BAND, 0), stop):
        add_column(chunk, i, line)
    release(line)
    return OK
