# Jacobi rotations between two blocks of WIDTH rows.
#
# The angles come from the rows' small Gram matrix, which is rotated on both sides as they are
# found. The rows themselves are then read once, and take all the rotations in registers.
# Round r pairs row i with row i ^ r: the rounds below WIDTH stay within the blocks.
from libc.math cimport sqrt

from discrim._kernels.simd.rows_table cimport Rows, Turns, Visit
from discrim._kernels.simd.vector cimport (
    WIDTH, ZERO, bits, load, select, splat, store, total, transpose, vec
)

cdef enum:
    PAIR = 2 * WIDTH  # Rows in a visit.


cdef inline vec root(vec x) noexcept nogil:
    cdef double[8] lanes
    cdef int i
    store(lanes, x)
    for i in range(WIDTH):
        lanes[i] = sqrt(lanes[i])
    return load(lanes)


cdef inline vec flipped(vec source, int flip) noexcept nogil:
    """Lane i takes lane i ^ flip. One shuffle, if `flip` is a constant."""
    cdef vec result = ZERO
    cdef int i
    for i in range(WIDTH):
        (<double*>&result)[i] = (<double*>&source)[i ^ flip % WIDTH]
    return result


cdef inline bint any_lane(bits mask) noexcept nogil:
    return total(select(mask, splat(1), ZERO)) > 0


cdef inline vec tangent(vec own, vec other, vec product, vec tie) noexcept nogil:
    """The smaller t for which x + t y and y - t x are orthogonal, from x.x, y.y and x.y."""
    cdef vec unit = splat(1) / (own + other)
    cdef vec gap = (own - other) * unit, twice = 2.0 * product * unit
    cdef vec radius = root(gap * gap + twice * twice)
    return twice / (gap + select(<bits>(gap == ZERO), tie, select(
        <bits>(gap > ZERO), splat(1), splat(-1)
    )) * radius)


cdef inline void rotate_gram(
    double* gram, const double* cosines, const double* sines, int r, int flip
) noexcept nogil:
    """Rotate both sides. `flip` is r % WIDTH as a constant."""
    cdef vec[2][2] mixed
    cdef int across = r & WIDTH, i, side, half
    cdef double* line
    for i in range(PAIR):
        if i < i ^ r:
            for side in range(2):
                line = gram + (i ^ r * side) * PAIR
                for half in range(2):
                    mixed[side][half] = (
                        load(cosines + half * WIDTH) * load(line + half * WIDTH)
                        + load(sines + half * WIDTH)
                        * flipped(load(line + (half * WIDTH ^ across)), flip)
                    )
            for side in range(2):
                for half in range(2):
                    store(
                        gram + (i ^ r * side) * PAIR + half * WIDTH,
                        cosines[i] * mixed[side][half]
                        + sines[i ^ r * side] * mixed[1 - side][half],
                    )


cdef bint plan_round(Visit* visit, double* gram, int r) noexcept nogil:
    """Find the rotations of round r, and apply them to the Gram matrix. Return whether any."""
    cdef double[16] own, other, products, ties, cosines, sines, other_scales
    cdef vec a, b, c, t, secant, versine, shrink, slight = splat(visit.slight * visit.slight)
    cdef vec[2] overlaps  # Squared cosines between the rows.
    cdef Turns* turns = &visit.turns
    cdef bits[2] wanted
    cdef int i, half, j
    for i in range(PAIR):
        own[i], other[i] = gram[i * (PAIR + 1)], gram[(i ^ r) * (PAIR + 1)]
        products[i] = gram[min(i, i ^ r) * PAIR + max(i, i ^ r)]
        ties[i] = 1 if i < i ^ r else -1
        other_scales[i] = 1 - turns.shrinks[i ^ r]
    for half in range(2):
        j = half * WIDTH
        a, b, c = load(own + j), load(other + j), load(products + j)
        overlaps[half] = (c / a) * (c / b)
        wanted[half] = (
            <bits>(overlaps[half] > splat(visit.tolerance * visit.tolerance))
            & <bits>(a > splat(visit.negligible)) & <bits>(b > splat(visit.negligible))
        )
        store(turns.factors[r] + j, ZERO)
    if not any_lane(wanted[0] | wanted[1]):
        return False

    for half in range(2):
        j = half * WIDTH
        t = tangent(load(own + j), load(other + j), load(products + j), load(ties + j))
        t = select(wanted[half], t, ZERO)
        if not visit.unsettled:
            visit.unsettled = any_lane(wanted[half] & <bits>(t * t + overlaps[half] > slight))
        secant, shrink = root(1.0 + t * t), load(turns.shrinks + j)
        versine = t * t / (secant + (1.0 + t * t))
        store(cosines + j, 1.0 - versine)
        store(sines + j, t - t * versine)
        store(turns.factors[r] + j, t * (load(other_scales + j) / (1.0 - shrink)))
        store(turns.shrinks + j, shrink + versine * (1.0 - shrink))
    i = r % WIDTH
    if i == 0:
        rotate_gram(gram, cosines, sines, r, 0)
    elif i == 1:
        rotate_gram(gram, cosines, sines, r, 1)
    elif i == 2:
        rotate_gram(gram, cosines, sines, r, 2)
    elif i == 3:
        rotate_gram(gram, cosines, sines, r, 3)
    elif i == 4:
        rotate_gram(gram, cosines, sines, r, 4)
    elif i == 5:
        rotate_gram(gram, cosines, sines, r, 5)
    elif i == 6:
        rotate_gram(gram, cosines, sines, r, 6)
    else:
        rotate_gram(gram, cosines, sines, r, 7)
    return True


cdef inline void turn(vec* parts, const Turns* turns, int first, int flip) noexcept nogil:
    cdef int r = first + flip, i
    cdef vec[16] before
    if flip < WIDTH and r > 0:
        for i in range(PAIR):
            before[i] = parts[i]
        for i in range(PAIR):
            parts[i] = before[i] + turns.factors[r][i] * before[i ^ r]


cdef inline void rotate_rows(const Visit* visit, const Turns* turns, int first) noexcept nogil:
    """Apply the WIDTH rounds from `first` on. They are spelled out to keep `parts` in registers."""
    cdef vec[16] parts
    cdef double* x = visit.blocks[0]
    cdef double* y = visit.blocks[1]
    cdef Py_ssize_t stride = visit.stride, _j
    cdef int i
    for _j in range(visit.length // WIDTH):
        for i in range(WIDTH):
            parts[i], parts[WIDTH + i] = load(x + i * stride), load(y + i * stride)
        turn(parts, turns, first, 0)
        turn(parts, turns, first, 1)
        turn(parts, turns, first, 2)
        turn(parts, turns, first, 3)
        turn(parts, turns, first, 4)
        turn(parts, turns, first, 5)
        turn(parts, turns, first, 6)
        turn(parts, turns, first, 7)
        for i in range(PAIR):
            parts[i] = parts[i] - turns.shrinks[i] * parts[i]
        for i in range(WIDTH):
            store(x + i * stride, parts[i])
            store(y + i * stride, parts[WIDTH + i])
        x += WIDTH
        y += WIDTH


cdef inline void run_rounds(Visit* visit, double* gram, int first) noexcept nogil:
    cdef bint rotated = False
    cdef int i, r
    for i in range(PAIR):
        visit.turns.shrinks[i] = 0
    for r in range(max(first, 1), first + WIDTH):
        rotated |= plan_round(visit, gram, r)
    if rotated:
        rotate_rows(visit, &visit.turns, first)


cdef void orthogonalise(Visit* visit) noexcept nogil:
    cdef Rows x = Rows(visit.blocks[0], WIDTH, visit.stride)
    cdef Rows y = Rows(visit.blocks[1], WIDTH, visit.stride)
    cdef double[16 * 16] gram
    cdef double* corner = gram + WIDTH * (PAIR + 1)
    cdef vec[8] square
    cdef int i
    inner(&y, &x, visit.measured, gram + WIDTH, PAIR)
    for i in range(WIDTH):
        square[i] = load(gram + i * PAIR + WIDTH)
    transpose(square)
    for i in range(WIDTH):
        store(gram + (WIDTH + i) * PAIR, square[i])
        store(gram + i * PAIR, load(visit.grams[0] + i * WIDTH))
        store(corner + i * PAIR, load(visit.grams[1] + i * WIDTH))

    if visit.within:
        run_rounds(visit, gram, 0)
    run_rounds(visit, gram, WIDTH)
    for i in range(WIDTH):
        store(visit.grams[0] + i * WIDTH, load(gram + i * PAIR))
        store(visit.grams[1] + i * WIDTH, load(corner + i * PAIR))
