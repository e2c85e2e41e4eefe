"""Find rows that nearly repeat others, such as several scans of one sample."""
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from discrim._kernels.data.matrix cimport BY_ROWS, SPARSE_ROWS, DataMatrix, View, stored_row
from discrim._kernels.data.pack cimport read_row
from discrim._kernels.runtime.arrays cimport data_of, doubles, elements, new_matrix, new_vector
from discrim._kernels.runtime.dispatch cimport load_table
from discrim._kernels.simd.search_table cimport SearchLoops

cnp.import_array()

cdef const SearchLoops* loops = <const SearchLoops*>load_table("search")

cdef enum:
    BINADES = 64  # Squared distances are told apart from 2^-63 of the largest.


cdef inline const double* row_of(const View* view, Py_ssize_t row, double* buffer) noexcept nogil:
    if (
        view.layout == BY_ROWS and view.storage.kind == cnp.NPY_DOUBLE and view.storage.step == 8
        and view.storage.aligned and not view.storage.swapped
    ):
        return <const double*>(view.storage.data + stored_row(view, row) * view.line_stride)
    read_row(view, row, buffer)
    return buffer


cdef inline int binade(double value) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, &value, 8)
    return word >> 52


cdef double below_gap(const double* distances, Py_ssize_t n, double gap, double share) noexcept nogil:
    """The largest distance, among the nearest `share`, that is under `gap` times the next; or 0.

    Such a gap spans whole binades, so the least and largest of each binade show it with no sort.
    """
    cdef double[BINADES] least, largest
    cdef Py_ssize_t[BINADES] counts
    cdef Py_ssize_t i, seen = 0, others = 0
    cdef int b, top = 0
    cdef double previous = 0, found = 0
    for b in range(BINADES):
        least[b], largest[b], counts[b] = INFINITY, 0, 0
    for i in range(n):
        top = max(top, binade(distances[i]))
    for i in range(n):
        if distances[i] > 0:  # Exact copies are counted elsewhere.
            b = max(0, binade(distances[i]) - top + BINADES - 1)
            least[b], largest[b] = min(least[b], distances[i]), max(largest[b], distances[i])
            counts[b] += 1
            others += 1
    for b in range(BINADES):
        if counts[b]:
            if seen + 1 > share * (others + 1) * (1 + 1e-9):  # The probe counts too.
                break
            if previous < gap * least[b]:
                found = previous
            previous, seen = largest[b], seen + counts[b]
    return found


def link_near_copies(
    DataMatrix matrix, codes, weights, spread, Py_ssize_t probes, double gap, double share,
    Py_ssize_t step, bint label,
):
    """Return the share of the probed rows that have near-copies, the mean of one over the size of
    a probe's set, and each row's leader if `label`.

    The near-copies of a row are those of its class that lie below a gap in its squared distances,
    with columns divided by `spread`. The probes are evenly spaced. They are compared with every
    `step`th row, and never with rows of no weight. To label, probe every row with a step of 1.
    """
    cdef const View* view = &matrix.view
    cdef Py_ssize_t n = view.rows, p = view.columns, probe, i, j, count, linked = 0, tried = 0
    cdef const int32_t* code = <int32_t*>elements(codes, cnp.NPY_INT32, n)
    cdef const double* weight = doubles(weights, n)
    cdef const double* size = doubles(spread, p)
    cdef cnp.ndarray memory = new_matrix(1, 3 * p + 2 * (n // step + 1))
    cdef cnp.ndarray leaders = new_vector(n, cnp.NPY_INTP) if label else None
    cdef Py_ssize_t* leader = <Py_ssize_t*>cnp.PyArray_DATA(leaders) if label else NULL
    cdef double* scales = data_of(memory)
    cdef double* distances = scales + 3 * p
    cdef Py_ssize_t* members = <Py_ssize_t*>(distances + n // step + 1)
    cdef const double* own
    cdef double reach, rarity = 0
    cdef Py_ssize_t near
    for j in range(p):
        scales[j] = 1 / size[j] if size[j] > 1e-300 else 0
    for i in range(n if label else 0):
        leader[i] = -1
    probes = min(probes, n)
    for probe in range(probes):
        i = <Py_ssize_t>((probe + 0.5) * n / probes)
        while weight != NULL and weight[i] == 0 and not label:
            i = (i + 1) % n
        tried += 1
        if label and leader[i] >= 0:
            linked += 1
            continue
        with nogil:
            count, own = 0, row_of(view, i, scales + p)
            j = i % step
            while j < n:
                members[count] = j
                count += code[j] == code[i] and (weight == NULL or weight[j] > 0)
                j += step
            for j in range(count):
                distances[j] = loops.scaled_distance(own, row_of(view, members[j], scales + 2 * p), scales, p)
            reach = below_gap(distances, count, gap, share)
            linked += reach > 0
            near = 0
            for j in range(count):
                near += distances[j] <= reach
            rarity += 1.0 / max(near, 1)
            if label:
                leader[i] = i
                for j in range(count):
                    if distances[j] <= reach and leader[members[j]] < 0:
                        leader[members[j]] = i
        PyErr_CheckSignals()
    return linked / <double>max(tried, 1), rarity / max(tried, 1), leaders


def extremes(DataMatrix matrix, weights):
    """Return the least and the largest entry of each column, over the rows of positive weight."""
    cdef const View* view = &matrix.view
    cdef Py_ssize_t p = view.columns, rows = 0, i, j, k
    cdef const double* weight = doubles(weights, view.rows)
    cdef cnp.ndarray result = new_matrix(2, p), spare = new_vector(p, cnp.NPY_DOUBLE)
    cdef double* low = data_of(result)
    cdef double* high = low + p
    cdef double* buffer = data_of(spare)  # For sparse rows, it counts each column's entries.
    cdef double value
    with nogil:
        for j in range(p):
            low[j], high[j] = INFINITY, -INFINITY
        for i in range(view.rows):
            if weight != NULL and weight[i] == 0:
                continue
            rows += 1
            if view.layout != SPARSE_ROWS:
                loops.widen_range(row_of(view, i, buffer), low, high, p)
                continue
            for k in range(view.row_starts[stored_row(view, i)], view.row_starts[stored_row(view, i) + 1]):
                j, value = view.indices[k], (<const double*>view.storage.data)[k]
                low[j], high[j], buffer[j] = min(low[j], value), max(high[j], value), buffer[j] + 1
        for j in range(p if view.layout == SPARSE_ROWS else 0):
            if buffer[j] < rows:
                low[j], high[j] = min(low[j], 0.0), max(high[j], 0.0)
    return result
