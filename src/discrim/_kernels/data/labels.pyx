"""Turn labels into class codes in linear time. Sorting them would cost more than a narrow fit."""
cimport numpy as cnp
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from discrim._kernels.runtime.arrays cimport data_of, doubles, elements, extent, new_vector

cnp.import_array()

cdef enum:
    LOWEST = -8  # Small integers are SPAN values from LOWEST up.
    SPAN = 1024
    TALLIES = 2  # Alternating tallies keep a run of one label from waiting on its own count.

ctypedef fused integer:
    int8_t
    int16_t
    int32_t
    int64_t


cdef inline cnp.ndarray new_codes(cnp.npy_intp n):
    return cnp.PyArray_EMPTY(1, &n, cnp.NPY_INT32, 0)


cdef bint tally_few(
    const integer* labels, Py_ssize_t step, Py_ssize_t n, int32_t* codes, Py_ssize_t* tallies
) noexcept nogil:
    """For labels from 0 to 15. Counts in memory wait on each other, so these stay in registers.

    Fifteen labels are counted in fields of four bits, and seventeen such runs in fields of eight.
    """
    cdef uint64_t nibbles, even, odd, label, seen = 0
    cdef Py_ssize_t i = 0, stop, k
    cdef int _run
    while i < n and seen < 16:
        even = odd = 0
        for _run in range(17):
            nibbles, stop = 0, min(i + 15, n)
            while i < stop:
                label = <uint64_t>(<const integer*>(<const char*>labels + i * step))[0]
                codes[i] = <int32_t>label
                nibbles += 1ULL << (4 * label & 63)
                seen |= label
                i += 1
            even += nibbles & 0x0F0F0F0F0F0F0F0FULL
            odd += nibbles >> 4 & 0x0F0F0F0F0F0F0F0FULL
        for k in range(16):
            tallies[(k - LOWEST) * TALLIES] += (odd if k & 1 else even) >> (k // 2 * 8) & 255
    return seen < 16


cdef bint tally(
    const integer* labels, Py_ssize_t step, Py_ssize_t n, int32_t* codes, Py_ssize_t* tallies
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint64_t slot
    if tally_few(labels, step, n, codes, tallies):
        return True
    memset(tallies, 0, (16 - LOWEST) * TALLIES * sizeof(Py_ssize_t))
    for i in range(n):
        slot = <uint64_t>(<const integer*>(<const char*>labels + i * step))[0] - <int64_t>LOWEST
        if slot >= SPAN:
            return False
        codes[i] = <int32_t>slot + LOWEST
        tallies[slot * TALLIES + (i & 1)] += 1
    return True


def encode_small_integers(cnp.ndarray labels):
    """Return the sorted classes, the codes and the counts; or None for any other labels."""
    cdef Py_ssize_t n = extent(labels, 0), step = cnp.PyArray_STRIDE(labels, 0), i, found = 0
    cdef int size = cnp.PyArray_ITEMSIZE(labels)
    cdef const char* data = cnp.PyArray_BYTES(labels)
    cdef Py_ssize_t[SPAN * TALLIES] tallies
    cdef int32_t[SPAN] ranks
    cdef int32_t[SPAN] values
    cdef bint small
    if not (cnp.PyArray_ISINTEGER(labels) and cnp.PyArray_ISBEHAVED_RO(labels)):
        return None
    cdef cnp.ndarray codes = new_codes(n)
    cdef int32_t* code = <int32_t*>cnp.PyArray_DATA(codes)
    memset(tallies, 0, sizeof(tallies))
    with nogil:
        if size == 1:
            small = tally(<const int8_t*>data, step, n, code, tallies)
        elif size == 2:
            small = tally(<const int16_t*>data, step, n, code, tallies)
        elif size == 4:
            small = tally(<const int32_t*>data, step, n, code, tallies)
        else:
            small = tally(<const int64_t*>data, step, n, code, tallies)
    if not small:
        return None

    for i in range(SPAN):
        if tallies[i * TALLIES] or tallies[i * TALLIES + 1]:
            ranks[i], values[found] = found, i + LOWEST
            tallies[found] = tallies[i * TALLIES] + tallies[i * TALLIES + 1]
            found += 1
    if found == 0 or (values[0] < 0 and cnp.PyArray_ISUNSIGNED(labels)):
        return None
    if values[0] != 0 or values[found - 1] != found - 1:
        for i in range(n):
            code[i] = ranks[code[i] - LOWEST]
    cdef cnp.ndarray classes = new_codes(found), counts = new_vector(found, cnp.NPY_INTP)
    memcpy(cnp.PyArray_DATA(classes), values, found * sizeof(int32_t))
    memcpy(cnp.PyArray_DATA(counts), tallies, found * sizeof(Py_ssize_t))
    return cnp.PyArray_Cast(classes, cnp.PyArray_TYPE(labels)), codes, counts


cdef inline uint64_t digest(const char* key, Py_ssize_t size) noexcept nogil:
    """Fibonacci hashing, a word at a time. The high bits are the good ones."""
    cdef uint64_t state = 0, word
    cdef Py_ssize_t i
    for i in range(size // 8):
        memcpy(&word, key + 8 * i, 8)
        state = (state ^ (state >> 32) ^ word ^ (word >> 32)) * 0x9E3779B97F4A7C15ULL
    word = 0
    for i in range(size // 8 * 8, size):
        word = word << 8 | <unsigned char>key[i]
    return (state ^ (state >> 32) ^ word) * 0x9E3779B97F4A7C15ULL


cdef inline Py_ssize_t number_keys(
    const char* data, Py_ssize_t step, Py_ssize_t size, Py_ssize_t n, int32_t* codes,
    Py_ssize_t* firsts, int32_t* slots, int bits,
) noexcept nogil:
    """Number keys by first appearance. Return how many there are, or -1 if the table fills."""
    cdef Py_ssize_t i, slot, found = 0, capacity = <Py_ssize_t>1 << bits
    cdef const char* key
    for i in range(n):
        key = data + i * step
        slot = digest(key, size) >> (64 - bits)
        while slots[slot] and memcmp(key, data + firsts[slots[slot] - 1] * step, size):
            slot = (slot + 1) & (capacity - 1)
        if not slots[slot]:
            if 4 * found == capacity:
                return -1
            firsts[found] = i
            found += 1
            slots[slot] = found
        codes[i] = slots[slot] - 1
    return found


cdef tuple encode_objects(cnp.ndarray labels):
    cdef Py_ssize_t n = extent(labels, 0), step = cnp.PyArray_STRIDE(labels, 0), i
    cdef cnp.ndarray codes = new_codes(n)
    cdef int32_t* code = <int32_t*>cnp.PyArray_DATA(codes)
    cdef dict seen = {}
    cdef list firsts = []
    for i in range(n):
        label = <object>(<void**>(cnp.PyArray_BYTES(labels) + i * step))[0]
        number = seen.get(label)
        if number is None:
            number = seen[label] = len(firsts)
            firsts.append(i)
        code[i] = number
    return cnp.PyArray_FROM_OT(firsts, cnp.NPY_INTP), codes


def encode_distinct(cnp.ndarray labels):
    """Return where each distinct label first appears, and codes that count them in that order."""
    if cnp.PyArray_ISOBJECT(labels):
        return encode_objects(labels)
    cdef Py_ssize_t n = extent(labels, 0), step = cnp.PyArray_STRIDE(labels, 0), found = -1
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(labels)
    cdef const char* data = cnp.PyArray_BYTES(labels)
    cdef cnp.ndarray codes = new_codes(n), firsts, slots
    cdef int32_t* code = <int32_t*>cnp.PyArray_DATA(codes)
    cdef Py_ssize_t* first
    cdef int32_t* slot
    cdef int bits = 7
    while found < 0:
        bits += 3
        firsts = new_vector((<Py_ssize_t>1 << bits) // 4, cnp.NPY_INTP)
        slots = new_vector(<Py_ssize_t>1 << bits, cnp.NPY_INT32)
        first, slot = <Py_ssize_t*>cnp.PyArray_DATA(firsts), <int32_t*>cnp.PyArray_DATA(slots)
        with nogil:
            if size == 8:  # A constant size turns the comparison into one instruction.
                found = number_keys(data, step, 8, n, code, first, slot, bits)
            else:
                found = number_keys(data, step, size, n, code, first, slot, bits)
    return firsts[:found], codes


def recode(codes, mapping, Py_ssize_t classes):
    """Replace each code by mapping[code], in place, and return the counts of the new codes."""
    cdef Py_ssize_t n = len(codes), i
    cdef int32_t* code = <int32_t*>elements(codes, cnp.NPY_INT32, n)
    cdef const int32_t* new = <int32_t*>elements(mapping, cnp.NPY_INT32, len(mapping))
    cdef cnp.ndarray counts = new_vector(classes, cnp.NPY_INTP)
    cdef Py_ssize_t* count = <Py_ssize_t*>cnp.PyArray_DATA(counts)
    with nogil:
        for i in range(n):
            code[i] = new[code[i]]
            count[code[i]] += 1
    return counts


def weigh(codes, weights, Py_ssize_t classes):
    """Return each class's number of rows of positive weight, and its total weight."""
    cdef Py_ssize_t n = len(codes), i
    cdef const int32_t* code = <int32_t*>elements(codes, cnp.NPY_INT32, n)
    cdef const double* weight = doubles(weights, n)
    cdef cnp.ndarray counts = new_vector(classes, cnp.NPY_INTP)
    cdef cnp.ndarray totals = new_vector(classes, cnp.NPY_DOUBLE)
    cdef Py_ssize_t* count = <Py_ssize_t*>cnp.PyArray_DATA(counts)
    cdef double* total = data_of(totals)
    with nogil:
        for i in range(n):
            count[code[i]] += weight[i] > 0
            total[code[i]] += weight[i]
    return counts, totals
