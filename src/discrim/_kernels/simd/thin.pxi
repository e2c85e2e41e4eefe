# Products of a few rows with a few others, without packing.
from libc.math cimport fabs

from discrim._kernels.simd.rows_table cimport NARROW, SIDE, Rows, row, some
from discrim._kernels.simd.vector cimport (
    HIGH_LANES, LOW_LANES, WIDTH, ZERO, bits, load, magnitude, prefetch, select, shuffle, store,
    total, vec,
)


cdef inline int tile_rows() noexcept nogil:
    """Rows of y in a tile. AVX-512 has 32 registers, and the others can count on 16."""
    return 4 if WIDTH == 8 else 2


cdef inline bint waits_for_memory(int ys) noexcept nogil:
    """Then `inner` fetches the even rows of the next band and `gather` the odd ones."""
    return ys < tile_rows()


cdef inline double* lanes(vec* vector) noexcept nogil:
    return <double*>vector


cdef inline vec flipped(vec source, int flip) noexcept nogil:
    """Lane i takes lane i ^ flip. One shuffle, if `flip` is a constant."""
    cdef vec result = ZERO
    cdef int i
    for i in range(WIDTH):
        lanes(&result)[i] = lanes(&source)[i ^ flip % WIDTH]
    return result


cdef inline vec fold(vec a, vec b) noexcept nogil:
    """Add the halves of a into the even lanes, and those of b into the odd ones."""
    return shuffle(a, b, LOW_LANES) + shuffle(a, b, HIGH_LANES)


cdef inline void store_totals(double* target, const vec* sums) noexcept nogil:
    """target[i] = total(sums[i]) for four vectors, which share their shuffles."""
    cdef vec totals
    cdef int i
    if WIDTH == 2:
        store(target, fold(sums[0], sums[1]))
        store(target + 2, fold(sums[2], sums[3]))
        return
    totals = fold(fold(sums[0], sums[2]), fold(sums[1], sums[3]))
    if WIDTH == 8:
        totals += flipped(totals, 4)
    for i in range(SIDE):
        target[i] = lanes(&totals)[i]


cdef inline void inner_tile(
    Rows x, Py_ssize_t first, Rows y, Py_ssize_t length, double* products, Py_ssize_t stride,
    int xs, int ys,
) noexcept nogil:
    cdef vec[4][SIDE] sums
    cdef vec[4] y_part
    cdef vec x_part
    cdef Py_ssize_t j
    cdef int i, k
    for k in range(ys):
        for i in range(xs):
            sums[k][i] = ZERO
    for j in range(length // WIDTH):
        for k in range(ys):
            y_part[k] = load(row(y, k) + j * WIDTH)
        for i in range(xs):
            x_part = load(row(x, first + i) + j * WIDTH)
            if waits_for_memory(ys) and i % 2 == 0:
                prefetch(row(x, x.count + first + i) + j * WIDTH, 0, 2)
            for k in range(ys):
                sums[k][i] += x_part * y_part[k]
    for k in range(ys):
        if xs == SIDE:
            store_totals(products + k * stride + first, sums[k])
        else:
            for i in range(xs):
                products[k * stride + first + i] = total(sums[k][i])


cdef inline void inner_band(
    Rows x, Rows y, Py_ssize_t length, double* products, Py_ssize_t stride, int ys
) noexcept nogil:
    cdef Py_ssize_t i = 0
    while i + SIDE <= x.count:
        inner_tile(x, i, y, length, products, stride, SIDE, ys)
        i += SIDE
    if i + 2 <= x.count:
        inner_tile(x, i, y, length, products, stride, 2, ys)
        i += 2
    if i < x.count:
        inner_tile(x, i, y, length, products, stride, 1, ys)


cdef void inner(
    const Rows* x, const Rows* y, Py_ssize_t length, double* products, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t k = 0
    cdef Rows band
    while k < y.count:
        band = some(y[0], k, tile_rows())
        if band.count == 1:
            inner_band(x[0], band, length, products + k * stride, stride, 1)
        elif band.count == 2 or tile_rows() == 2:
            inner_band(x[0], band, length, products + k * stride, stride, 2)
        elif band.count == 3:
            inner_band(x[0], band, length, products + k * stride, stride, 3)
        else:
            inner_band(x[0], band, length, products + k * stride, stride, 4)
        k += band.count


cdef inline void gather_tile(
    Rows x, Rows y, Py_ssize_t j, const double* factors, Py_ssize_t stride, int ys, int vectors
) noexcept nogil:
    cdef vec[4][SIDE] sums
    cdef vec[SIDE] x_part
    cdef Py_ssize_t i
    cdef int k, v
    for k in range(ys):
        for v in range(vectors):
            sums[k][v] = ZERO
    for i in range(x.count):
        for v in range(vectors):
            x_part[v] = load(row(x, i) + j + v * WIDTH)
            if v * WIDTH % 8 == 0 and (i % 2 or not waits_for_memory(ys)):
                prefetch(row(x, x.count + i) + j + v * WIDTH, 0, 2)
        for k in range(ys):
            for v in range(vectors):
                sums[k][v] += factors[k * stride + i] * x_part[v]
    for k in range(ys):
        for v in range(vectors):
            store(row(y, k) + j + v * WIDTH, load(row(y, k) + j + v * WIDTH) + sums[k][v])


cdef inline void gather_band(
    Rows x, Rows y, Py_ssize_t length, const double* factors, Py_ssize_t stride, int ys
) noexcept nogil:
    cdef Py_ssize_t j = 0
    while j + SIDE * WIDTH <= length:
        gather_tile(x, y, j, factors, stride, ys, SIDE)
        j += SIDE * WIDTH
    if j + 3 * WIDTH == length:
        gather_tile(x, y, j, factors, stride, ys, 3)
    elif j + 2 * WIDTH == length:
        gather_tile(x, y, j, factors, stride, ys, 2)
    elif j < length:
        gather_tile(x, y, j, factors, stride, ys, 1)


cdef void gather(
    const Rows* x, const Rows* y, Py_ssize_t length, const double* factors, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t k = 0
    cdef Rows band
    while k < y.count:
        band = some(y[0], k, tile_rows())
        if band.count == 1:
            gather_band(x[0], band, length, factors + k * stride, stride, 1)
        elif band.count == 2 or tile_rows() == 2:
            gather_band(x[0], band, length, factors + k * stride, stride, 2)
        elif band.count == 3:
            gather_band(x[0], band, length, factors + k * stride, stride, 3)
        else:
            gather_band(x[0], band, length, factors + k * stride, stride, 4)
        k += band.count


cdef inline void both_ways_in(
    Rows x, const double* v, double alpha, double* u, double* z, int vectors
) noexcept nogil:
    cdef vec[NARROW] v_part, sums
    cdef vec[SIDE] partials
    cdef vec subtotal
    cdef double[SIDE] dots
    cdef Py_ssize_t band, i
    cdef int j, b
    for j in range(vectors):
        v_part[j], sums[j] = load(v + j * WIDTH), load(z + j * WIDTH)
    # The second use of a band runs one band behind the first, so it never waits for the totals.
    for band in range(x.count // SIDE + 1):
        i = band * SIDE
        if i < x.count:
            for b in range(SIDE):
                partials[b] = v_part[0] * load(row(x, i + b))
                for j in range(1, vectors):
                    partials[b] += v_part[j] * load(row(x, i + b) + j * WIDTH)
            store_totals(dots, partials)
            for b in range(SIDE):
                dots[b] -= alpha * u[i + b]
            for b in range(SIDE):
                u[i + b] = dots[b]
        if i > 0:
            # A band is summed by itself first. One long chain would round about twice as much.
            for j in range(vectors):
                subtotal = u[i - SIDE] * load(row(x, i - SIDE) + j * WIDTH)
                for b in range(1, SIDE):
                    subtotal += u[i - SIDE + b] * load(row(x, i - SIDE + b) + j * WIDTH)
                sums[j] += subtotal
    for j in range(vectors):
        store(z + j * WIDTH, sums[j])


cdef void both_ways(
    const Rows* x, Py_ssize_t length, const double* v, double alpha, double* u, double* z
) noexcept nogil:
    if length == WIDTH:
        both_ways_in(x[0], v, alpha, u, z, 1)
    elif length == 2 * WIDTH:
        both_ways_in(x[0], v, alpha, u, z, 2)
    elif length == 3 * WIDTH:
        both_ways_in(x[0], v, alpha, u, z, 3)
    elif length == 4 * WIDTH:
        both_ways_in(x[0], v, alpha, u, z, 4)
    elif length == 5 * WIDTH:
        both_ways_in(x[0], v, alpha, u, z, 5)
    elif length == 6 * WIDTH:
        both_ways_in(x[0], v, alpha, u, z, 6)
    elif length == 7 * WIDTH:
        both_ways_in(x[0], v, alpha, u, z, 7)
    elif length == 8 * WIDTH:
        both_ways_in(x[0], v, alpha, u, z, 8)


cdef double mix(double a, const double* x, double b, double* y, Py_ssize_t n) noexcept nogil:
    cdef vec even = ZERO, odd = ZERO, part
    cdef double rest = 0
    cdef Py_ssize_t j
    for j in range(n // WIDTH):
        part = a * load(x + j * WIDTH) + b * load(y + j * WIDTH)
        store(y + j * WIDTH, part)
        even, odd = odd, even + part * part
    for j in range(n // WIDTH * WIDTH, n):
        y[j] = a * x[j] + b * y[j]
        rest += y[j] * y[j]
    return total(even + odd) + rest


cdef inline double largest_of(const double* x, Py_ssize_t n) noexcept nogil:
    cdef vec even = ZERO, odd = ZERO, part
    cdef double largest = 0
    cdef Py_ssize_t j
    for j in range(n // WIDTH):
        part = magnitude(load(x + j * WIDTH))
        even, odd = odd, select(<bits>(part > even), part, even)
    even = select(<bits>(odd > even), odd, even)
    for j in range(WIDTH):
        largest = max(largest, lanes(&even)[j])
    for j in range(n // WIDTH * WIDTH, n):
        largest = max(largest, fabs(x[j]))
    return largest


cdef Py_ssize_t peak(const double* x, Py_ssize_t n) noexcept nogil:
    """Find the best stretch with vectors, then the place in it."""
    cdef Py_ssize_t stretch = 32 * WIDTH, place = 0, j
    cdef double best = 0, largest
    for j in range((n + stretch - 1) // stretch):
        largest = largest_of(x + j * stretch, min(stretch, n - j * stretch))
        if largest > best:
            best, place = largest, j * stretch
    while fabs(x[place]) < best:
        place += 1
    return place
