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
    cdef int i
    for i in range(WIDTH):
        lanes(&x)[i] = sqrt(lanes(&x)[i])
    return x


cdef inline bint any_lane(bits mask) noexcept nogil:
    return total(select(mask, splat(1), ZERO)) > 0


cdef inline int first_of_pair(int pair, int r) noexcept nogil:
    """Number the pairs of round r by their rows that lack r's lowest bit."""
    return pair + (pair & -(r & -r))


cdef inline bint find_angles(
    Visit* visit, vec xx, vec yy, vec xy, vec* tangent, vec* versine
) noexcept nogil:
    """Find the smaller t = tan a that makes x + t y and y - t x orthogonal, and 1 - cos a.

    Each lane is a pair. Return whether any needs a rotation; the others get a = 0.
    """
    cdef bits ordered = <bits>(xx >= yy)
    cdef vec larger = select(ordered, xx, yy), smaller = select(ordered, yy, xx)
    cdef vec ratio = xy / larger  # In this unit no square overflows.
    cdef bits wanted = (
        <bits>(ratio * xy > visit.tolerance * visit.tolerance * smaller)
        & <bits>(smaller > splat(visit.negligible))
    )
    if not any_lane(wanted):
        return False
    cdef vec gap = (larger - smaller) / larger, opposite = 2.0 * select(ordered, ratio, -ratio)
    cdef vec radius = root(gap * gap + opposite * opposite), adjacent = gap + radius
    cdef vec hypotenuse = root(2.0 * radius * adjacent)
    cdef vec t = select(wanted, opposite / adjacent, ZERO), slight = splat(visit.slight)
    tangent[0] = t
    versine[0] = select(wanted, opposite * opposite / (hypotenuse * (hypotenuse + adjacent)), ZERO)
    if not visit.unsettled:
        visit.unsettled = any_lane(
            wanted & (<bits>(t * t > slight) | <bits>(ratio * xy > slight * smaller))
        )
    return True


cdef inline void rotate_gram(
    double* gram, const double* cosines, const double* sines, int r, int flip
) noexcept nogil:
    """Rotate the columns, then the rows. `flip` is r % WIDTH as a constant."""
    cdef vec[2] cosine = [load(cosines), load(cosines + WIDTH)]
    cdef vec[2] sine = [load(sines), load(sines + WIDTH)]
    cdef vec[2] x, y
    cdef int pair, i, half, j
    cdef double* upper
    cdef double* lower
    for pair in range(WIDTH):
        i = first_of_pair(pair, r)
        upper, lower = gram + i * PAIR, gram + (i ^ r) * PAIR
        for half in range(2):
            j = half * WIDTH
            x[half] = cosine[half] * load(upper + j)
            y[half] = cosine[half] * load(lower + j)
            x[half] += sine[half] * flipped(load(upper + (j ^ r & WIDTH)), flip)
            y[half] += sine[half] * flipped(load(lower + (j ^ r & WIDTH)), flip)
        for half in range(2):
            store(upper + half * WIDTH, cosines[i] * x[half] + sines[i] * y[half])
            store(lower + half * WIDTH, cosines[i] * y[half] - sines[i] * x[half])


cdef bint plan_round(Visit* visit, double* gram, int r) noexcept nogil:
    """Find the rotations of round r, and apply them to the Gram matrix. Return whether any."""
    cdef Turns* turns = &visit.turns
    cdef double[16] cosines, sines
    cdef vec xx = ZERO, yy = ZERO, xy = ZERO, x_shrink = ZERO, y_shrink = ZERO, t, versine
    cdef int pair, i
    for pair in range(WIDTH):
        i = first_of_pair(pair, r)
        lanes(&xx)[pair], lanes(&yy)[pair] = gram[i * (PAIR + 1)], gram[(i ^ r) * (PAIR + 1)]
        lanes(&xy)[pair] = gram[i * PAIR + (i ^ r)]
        lanes(&x_shrink)[pair], lanes(&y_shrink)[pair] = turns.shrinks[i], turns.shrinks[i ^ r]
    if not find_angles(visit, xx, yy, xy, &t, &versine):
        store(turns.factors[r], ZERO)
        store(turns.factors[r] + WIDTH, ZERO)
        return False

    cdef vec cosine = 1.0 - versine, sine = t - t * versine
    cdef vec x_factor = t * ((1.0 - y_shrink) / (1.0 - x_shrink))
    cdef vec y_factor = -t * ((1.0 - x_shrink) / (1.0 - y_shrink))
    x_shrink += versine * (1.0 - x_shrink)
    y_shrink += versine * (1.0 - y_shrink)
    for pair in range(WIDTH):
        i = first_of_pair(pair, r)
        cosines[i], cosines[i ^ r] = lanes(&cosine)[pair], lanes(&cosine)[pair]
        sines[i], sines[i ^ r] = lanes(&sine)[pair], -lanes(&sine)[pair]
        turns.factors[r][i] = lanes(&x_factor)[pair]
        turns.factors[r][i ^ r] = lanes(&y_factor)[pair]
        turns.shrinks[i], turns.shrinks[i ^ r] = lanes(&x_shrink)[pair], lanes(&y_shrink)[pair]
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
