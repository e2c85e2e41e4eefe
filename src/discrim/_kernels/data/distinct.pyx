"""Find repeated rows by hashing, and stop as soon as enough of them differ."""
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from discrim._kernels.runtime.arrays cimport data_of, doubles, elements, new_matrix, new_vector
from discrim._kernels.data.pack cimport read_row
from discrim._kernels.data.matrix cimport SPARSE_ROWS, DataMatrix, View, stored_row

cnp.import_array()

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15ULL


cdef inline uint64_t mix(double value, uint64_t column) noexcept:
    cdef uint64_t word
    memcpy(&word, &value, 8)
    word = (word ^ (word >> 32) ^ (column * GOLDEN)) * GOLDEN
    return word ^ (word >> 29) if value != 0 else 0


cdef uint64_t digest(const View* view, Py_ssize_t row, double* buffer) noexcept:
    """A sum over the non-zeros, so that sparse rows need not be expanded."""
    cdef uint64_t total = 0
    cdef Py_ssize_t j
    if view.layout == SPARSE_ROWS:
        row = stored_row(view, row)
        for j in range(view.row_starts[row], view.row_starts[row + 1]):
            total += mix((<const double*>view.storage.data)[j], view.indices[j])
    else:
        read_row(view, row, buffer)
        for j in range(view.columns):
            total += mix(buffer[j], j)
    return total


cdef bint same_rows(const View* view, Py_ssize_t a, Py_ssize_t b, double* buffer) noexcept:
    cdef Py_ssize_t j
    read_row(view, a, buffer)
    read_row(view, b, buffer + view.columns)
    for j in range(view.columns):
        if buffer[j] != buffer[view.columns + j]:
            return False
    return True


def distinct_rows(DataMatrix table, codes, weights, Py_ssize_t limit):
    """Return the first of each set of equal rows in a class, and the sets' total weights.

    Return None once `limit` sets are found. Rows of weight zero do not count.
    """
    cdef const View* view = &table.view
    cdef Py_ssize_t n = view.rows, room = min(n, limit), found = 0, i, slot, other
    cdef Py_ssize_t slot_count = 2 * room + 1
    cdef const int32_t* code = <int32_t*>elements(codes, cnp.NPY_INT32, n)
    cdef const double* weight = doubles(weights, n)
    cdef cnp.ndarray firsts = new_vector(room, cnp.NPY_INTP)
    cdef cnp.ndarray totals = new_vector(room, cnp.NPY_DOUBLE)
    cdef cnp.ndarray memory = new_vector(slot_count + room, cnp.NPY_UINT64)
    cdef cnp.ndarray buffer = new_matrix(2, view.columns)
    cdef Py_ssize_t* first = <Py_ssize_t*>cnp.PyArray_DATA(firsts)
    cdef uint64_t* slots = <uint64_t*>cnp.PyArray_DATA(memory)  # A set's number, from 1.
    cdef uint64_t* keys = slots + slot_count
    cdef uint64_t key
    for i in range(n):
        if weight != NULL and weight[i] == 0:
            continue
        key = digest(view, i, data_of(buffer)) + <uint64_t>code[i] * GOLDEN
        slot = key % slot_count
        while slots[slot]:
            other = slots[slot] - 1
            if (
                keys[other] == key and code[first[other]] == code[i]
                and same_rows(view, first[other], i, data_of(buffer))
            ):
                break
            slot = (slot + 1) % slot_count
        if not slots[slot]:
            if found + 1 >= limit:
                return None
            first[found], keys[found], slots[slot] = i, key, found + 1
            found += 1
        data_of(totals)[slots[slot] - 1] += 1.0 if weight == NULL else weight[i]
        if i % 64 == 63:
            PyErr_CheckSignals()
    return firsts[:found], totals[:found]
