# Carry the QL iteration's rotations to the eigenvectors.
#
# The rotations of many sweeps are saved and applied in waves (Van Zee, van de Geijn and
# Quintana-Ortí, ACM TOMS 40(3), 2014), to strips of columns that stay in cache. Each is a fast
# Givens rotation: its cosine goes into a scale for each row, which halves the arithmetic. Rounding
# is relative, so a small scale costs no accuracy. One task computes the next batch of sweeps while
# the others apply this one.
from libc.math cimport copysign, fabs
from libc.string cimport memcpy, memset

from discrim._kernels.runtime.pool cimport (
    NO_MEMORY, OK, Status, allocate, ceil_div, release, run_tasks
)
from discrim._kernels.simd.spectral_table cimport MAX_WAVE, Shear, Wave

cdef enum:
    BATCH_WAVES = 8
    THREADED_ROWS = 80  # Smaller matrices lose by handing strips to another core.

# A sweep multiplies a scale by two cosines, so these bounds keep every shear and row finite.
# Raising a cosine to the first changes its rotation by far less than rounding does.
cdef double LEAST_COSINE = 2.0 ** -150
cdef double LEAST_SCALE = 2.0 ** -500

cdef struct Batch:
    Wave[BATCH_WAVES] waves
    Py_ssize_t count
    double* scales   # What each row must be multiplied by after the waves.
    Py_ssize_t top   # The rows that the waves touch.
    Py_ssize_t end

cdef struct Strips:
    # An n by n matrix cut into strips of columns, with MAX_WAVE rows of zeros around each.
    double* memory
    Py_ssize_t n

cdef struct Pipeline:
    Iteration* ql
    Rotation* rotations
    Strips strips
    Batch* ready
    Batch* next


cdef inline Py_ssize_t strip_count(Py_ssize_t n) noexcept nogil:
    return ceil_div(n, loops.strip_columns)


cdef inline Py_ssize_t strips_size(Py_ssize_t n) noexcept nogil:
    return strip_count(n) * (n + 2 * MAX_WAVE) * loops.strip_columns


cdef inline double* strip_row(Strips strips, Py_ssize_t strip, Py_ssize_t row) noexcept nogil:
    row += strip * (strips.n + 2 * MAX_WAVE) + MAX_WAVE
    return strips.memory + row * loops.strip_columns


cdef inline Py_ssize_t columns_of(Strips strips, Py_ssize_t strip) noexcept nogil:
    return min(loops.strip_columns, strips.n - strip * loops.strip_columns)


cdef void pack_strips(Strips strips, const double* rows, const Py_ssize_t* origins) noexcept nogil:
    """Row i of the strips is rows[origins[i]]."""
    cdef Py_ssize_t n = strips.n, width = loops.strip_columns, strip, i
    for strip in range(strip_count(n)):
        memset(strip_row(strips, strip, -MAX_WAVE), 0, (n + 2 * MAX_WAVE) * width * sizeof(double))
        for i in range(n):
            memcpy(
                strip_row(strips, strip, i), rows + origins[i] * n + strip * width,
                columns_of(strips, strip) * sizeof(double),
            )


cdef void unpack_row(Strips strips, Py_ssize_t i, double* row) noexcept nogil:
    cdef Py_ssize_t strip
    for strip in range(strip_count(strips.n)):
        memcpy(
            row + strip * loops.strip_columns, strip_row(strips, strip, i),
            columns_of(strips, strip) * sizeof(double),
        )


cdef bint make_shears(
    const Rotation* rotations, Py_ssize_t top, Py_ssize_t end, double* scales, Shear* shears
) noexcept nogil:
    """Split one sweep into shears and scales. Return whether the scales can take another."""
    cdef double lower = scales[end], upper, c, s, least = 1
    cdef Py_ssize_t i
    for i in reversed(range(top, end)):
        c, s, upper = rotations[i].c, rotations[i].s, scales[i]
        if fabs(c) < LEAST_COSINE:
            c = copysign(LEAST_COSINE, c)
        shears[i * MAX_WAVE] = Shear(s * lower / (c * upper), s * upper / (c * lower))
        scales[i + 1] = c * lower
        least = min(least, fabs(c * lower))
        lower = c * upper
    scales[top] = lower
    return min(least, fabs(lower)) > LEAST_SCALE


cdef void clear_shears(Wave* wave, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    memset(wave.shears + first * MAX_WAVE, 0, (last - first) * MAX_WAVE * sizeof(Shear))


cdef void fill_batch(Batch* batch, Iteration* ql, Rotation* rotations) noexcept nogil:
    """Iterate until the batch is full. It is left empty if the iteration has stopped."""
    cdef Py_ssize_t sweeps = 0, place, i
    cdef bint room = True
    cdef Wave* wave = NULL
    batch.count, batch.top, batch.end = 0, ql.top, ql.top
    for i in range(ql.top, ql.n):
        batch.scales[i] = 1
    while room and sweeps < BATCH_WAVES * loops.wave_sweeps and find_block(ql):
        place = sweeps % loops.wave_sweeps
        if place == 0:
            wave = &batch.waves[batch.count]
            batch.count += 1
            wave.top = wave.end = ql.top
            clear_shears(wave, wave.top - MAX_WAVE, wave.end + MAX_WAVE)
        if ql.end > wave.end:  # A wave spans all its sweeps. Their tops never rise.
            clear_shears(wave, wave.end + MAX_WAVE, ql.end + MAX_WAVE)
            wave.end = ql.end
            batch.end = max(batch.end, ql.end)
        sweep(ql, rotations)
        room = make_shears(rotations, ql.top, ql.end, batch.scales, wave.shears + place)
        sweeps += 1


cdef Status run_stage(void* job, Py_ssize_t index) noexcept nogil:
    cdef Pipeline* line = <Pipeline*>job
    cdef const Batch* batch = line.ready
    cdef Py_ssize_t strip = index - 1, i
    if index == 0:
        fill_batch(line.next, line.ql, line.rotations)
        return OK
    for i in range(batch.count):
        loops.apply_wave(
            &batch.waves[i], strip_row(line.strips, strip, 0), columns_of(line.strips, strip)
        )
    loops.scale_rows(
        strip_row(line.strips, strip, batch.top), batch.end + 1 - batch.top,
        batch.scales + batch.top,
    )
    return OK


cdef Status iterate_with_vectors(Iteration* ql, Rotation* rotations, Strips strips) noexcept nogil:
    """Find the eigenvalues, and turn the rows of the strips into their eigenvectors."""
    cdef Py_ssize_t n = ql.n, stages = 1 + strip_count(n), i, j
    cdef Py_ssize_t wave_size = 2 * MAX_WAVE * (n + 2 * MAX_WAVE)
    cdef double* scratch = allocate(2 * (BATCH_WAVES * wave_size + n))
    if scratch == NULL:
        return NO_MEMORY
    cdef Batch[2] batches
    cdef Pipeline line = Pipeline(ql, rotations, strips, &batches[0], &batches[1])
    cdef Status status = OK
    for i in range(2):
        batches[i].scales = scratch + 2 * BATCH_WAVES * wave_size + i * n
        for j in range(BATCH_WAVES):
            batches[i].waves[j].shears = (
                <Shear*>(scratch + (i * BATCH_WAVES + j) * wave_size) + MAX_WAVE * MAX_WAVE
            )

    fill_batch(line.ready, ql, rotations)
    while status == OK and line.ready.count:
        if n >= THREADED_ROWS:
            status = run_tasks(run_stage, &line, stages)
        else:
            for i in range(stages):
                run_stage(&line, i)
        line.ready, line.next = line.next, line.ready
    release(scratch)
    return status
