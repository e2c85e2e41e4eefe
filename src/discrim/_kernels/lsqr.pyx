"""LSQR: minimise |b - A x|² + damp² |x|² (Paige and Saunders, ACM TOMS 8(1), 1982).

The names are the paper's. Each right-hand side has its own recurrence, and they share only the
products with A. Each is solved for b / |b|, and no quantity is squared unless that is safe, so
the units of A and b do not matter.
"""
cimport numpy as cnp
from cpython.ref cimport PyObject
from libc.math cimport fabs, hypot, sqrt
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from discrim._kernels.arrays cimport (
    data_of, doubles, extent, new_matrix, new_vector, zero_matrix
)
from discrim._kernels.dispatch cimport load_table
from discrim._kernels.matmul cimport WHOLE, gemm
from discrim._kernels.pool cimport (
    NO_MEMORY, OK, Status, allocate, ceil_div, check, poll, round_up, run_tasks
)
from discrim._kernels.simd.products_table cimport MAX_WIDTH, Products
from discrim._kernels.simd.rows_table cimport RowLoops, Rows, row, some, stride_for, take

cnp.import_array()

cdef const Products* products = <const Products*>load_table("products")
cdef const RowLoops* loops = <const RowLoops*>load_table("rows")

cdef enum:
    FEW = 32              # Up to this many systems share one pass over a matrix. More use gemm.
    BAND = 32             # The most rows of the matrix that a pass holds in cache.
    BAND_DOUBLES = 2048   # Half of the first cache.
    SMALL_MATRIX = 16384  # Entries of a matrix that is worth copying, to align its rows.
    MAX_PARTS = 8
    PASS_WORK = 40000     # Entries of the matrix, times systems, that pay for a task.
    UPDATE_WORK = 8000    # Entries of the vectors that pay for a task.

cdef enum Stop:
    RUNNING = -1
    ZERO_SOLVES  # The rest are numbered as in the paper's code and scipy.
    SOLVED
    LEAST_SQUARES
    ILL_CONDITIONED
    SOLVED_TO_ROUNDING
    LEAST_SQUARES_TO_ROUNDING
    SINGULAR_TO_ROUNDING
    CAPPED

cdef struct System:
    double* x
    double* u
    double* v
    double* w
    double* z  # The latest product with A or A'.
    double alpha, beta, rho_bar, phi_bar, w_norm
    double z_gain  # A'u = z_gain * z
    double b_norm, a_norm, d_norm, x_norm, r_norm, ar_norm, damped_norm
    double c2, s2, zeta, zeta_norm  # The rotations on the right that estimate |x|.
    Py_ssize_t iterations
    Stop stop

cdef struct Solver:
    Py_ssize_t m, n
    double damp, atol, btol, conlim
    Py_ssize_t max_iterations

    PyObject* operator  # NULL for a matrix.
    Rows matrix
    Rows tail           # The matrix's last rows, padded: a pass reads whole vectors.

    System** running    # The system of each row of u, v and z.
    Rows u, v, z        # Padded with zeros, except z.
    double* partials    # For each part of a pass but the first: its share of z.
    Py_ssize_t parts, band
    bint advancing      # The pass updates u before it multiplies by A'.

    void (*update)(Solver* solver, System* system) noexcept nogil
    Py_ssize_t update_share


# Norms that neither overflow nor underflow.

cdef inline bint is_safe(double squares) noexcept nogil:
    return 1e-280 < squares < 1e280


cdef inline double length(double a, double b) noexcept nogil:
    cdef double squares = a * a + b * b
    return sqrt(squares) if is_safe(squares) else hypot(a, b)


cdef double normalise(double* x, Py_ssize_t n, double squares) noexcept nogil:
    """Scale x, whose plain sum of squares is given, to length 1. Return the length it had."""
    cdef double scale = 1, norm
    if not is_safe(squares):
        scale = 2.0 ** 600 if squares < 1 else 2.0 ** -600
        squares = loops.mix(0, x, scale, x, n)
    norm = sqrt(squares)
    if norm > 0:
        loops.mix(0, x, 1 / norm, x, n)
    return norm / scale


# Products with the operator.

cdef Status pass_part(void* job, Py_ssize_t index) noexcept nogil:
    cdef Solver* solver = <Solver*>job
    # Every other pass runs backwards, to start on the rows that are still in cache.
    cdef Py_ssize_t part = solver.parts - 1 - index if solver.running[0].iterations % 2 else index
    cdef Py_ssize_t count = solver.u.count, padded = round_up(solver.n, loops.width), k, j
    cdef Py_ssize_t share = round_up(ceil_div(solver.m, solver.parts), MAX_WIDTH)
    cdef Py_ssize_t i = part * share, stop = min(i + share, solver.m)
    cdef Py_ssize_t head = solver.m - solver.tail.count
    cdef double[FEW][BAND] forward
    cdef Rows band, z = solver.z
    cdef double alpha
    cdef double* u
    if part > 0:
        z = Rows(solver.partials + (part - 1) * count * solver.v.stride, count, solver.v.stride)
    for k in range(count):
        memset(row(z, k), 0, padded * sizeof(double))
    while i < stop:
        if i < head:
            band = some(solver.matrix, i, min(solver.band, stop - i, head - i))
        else:
            band = some(solver.tail, i - head, min(solver.band, stop - i))
        if solver.advancing:
            loops.inner(&band, &solver.v, padded, forward[0], BAND)
            for k in range(count):
                u, alpha = row(solver.u, k) + i, solver.running[k].alpha
                for j in range(band.count):
                    u[j] = forward[k][j] - alpha * u[j]
        loops.gather(&band, &z, padded, solver.u.first + i, solver.u.stride)
        i += band.count
    return OK


cdef Status pass_over_matrix(Solver* solver, bint advancing) noexcept nogil:
    """z = A'u. If advancing, first u = A v - alpha u, from the same reading of each row."""
    cdef Py_ssize_t count = solver.u.count, k, part
    cdef const double* shares[MAX_PARTS]
    cdef double[MAX_PARTS] ones
    cdef Status status
    solver.advancing, solver.parts = advancing, 1
    while (
        solver.parts < MAX_PARTS and solver.m >= 2 * BAND * solver.parts * solver.parts
        and solver.m * solver.n * count >= 2 * PASS_WORK * solver.parts * solver.parts
    ):
        solver.parts *= 2
    # Several systems load and store more of z, so they take more rows at a time.
    solver.band = min(max(BAND_DOUBLES // solver.v.stride // 4 * 4, 4 if count == 1 else 16), BAND)
    status = run_tasks(pass_part, solver, solver.parts)
    for k in range(count if solver.parts > 1 and status == OK else 0):
        for part in range(solver.parts - 1):
            ones[part], shares[part] = 1, solver.partials + (part * count + k) * solver.v.stride
        products.combine(row(solver.z, k), solver.n, ones, shares, solver.parts - 1)
    return status


cdef int call_operator(
    object method, Rows source, Py_ssize_t source_size, Rows target, Py_ssize_t target_size
) except -1:
    cdef cnp.ndarray argument = new_matrix(source.count, source_size)
    cdef const double* values
    cdef Py_ssize_t k
    for k in range(source.count):
        memcpy(data_of(argument) + k * source_size, row(source, k), source_size * sizeof(double))
    result = method(argument)
    if result is None:
        raise TypeError("an operator must return an array")
    values = doubles(result, source.count * target_size)
    for k in range(source.count):
        memcpy(row(target, k), values + k * target_size, target_size * sizeof(double))
    return 0


cdef inline int require(Status status) except -1 nogil:
    if status != OK:
        with gil:
            check(status)
    return 0


cdef inline bint takes_one_pass(const Solver* solver) noexcept nogil:
    return solver.operator == NULL and solver.u.count <= FEW


cdef int multiply_forward(Solver* solver) except -1 nogil:
    """z = A v."""
    if solver.operator != NULL:
        with gil:
            return call_operator(
                (<object>solver.operator).forward, solver.v, solver.n, solver.z, solver.m
            )
    return require(gemm(
        solver.v.count, solver.m, solver.n, 1, solver.v.first, solver.v.stride, 1,
        solver.matrix.first, 1, solver.n, False, solver.z.first, solver.z.stride, WHOLE,
    ))


cdef int multiply_backward(Solver* solver) except -1 nogil:
    """z = A'u."""
    cdef Py_ssize_t k
    for k in range(solver.u.count):
        solver.running[k].z_gain = 1
    if solver.operator != NULL:
        with gil:
            return call_operator(
                (<object>solver.operator).backward, solver.u, solver.m, solver.z, solver.n
            )
    if takes_one_pass(solver):
        return require(pass_over_matrix(solver, False))
    return require(gemm(
        solver.u.count, solver.n, solver.m, 1, solver.u.first, solver.u.stride, 1,
        solver.matrix.first, solver.n, 1, False, solver.z.first, solver.z.stride, WHOLE,
    ))


# The recurrence of one system.

cdef void start(Solver* solver, System* s) noexcept nogil:
    """alpha v = A'u, for the first u."""
    s.alpha = normalise(s.v, solver.n, loops.mix(1, s.z, 0, s.v, solver.n))
    memcpy(s.w, s.v, solver.n * sizeof(double))
    s.rho_bar, s.phi_bar, s.w_norm, s.c2 = s.alpha, 1, 1, -1
    s.r_norm, s.ar_norm = 1, s.alpha
    s.stop = ZERO_SOLVES if s.alpha == 0 else CAPPED if solver.max_iterations <= 0 else RUNNING


cdef void next_u(Solver* solver, System* s) noexcept nogil:
    """beta u = A v - alpha u."""
    s.beta = normalise(s.u, solver.m, loops.mix(1, s.z, -s.alpha, s.u, solver.m))


cdef void finish_u(Solver* solver, System* s) noexcept nogil:
    """The same after a pass, which leaves beta u and z = A'(beta u). That z may be out of range."""
    s.beta = normalise(s.u, solver.m, products.dot(s.u, s.u, solver.m))
    s.z_gain = 0
    if is_safe(s.beta * s.beta) and is_safe(products.dot(s.z, s.z, solver.n)):
        s.z_gain = 1 / s.beta


cdef void step(Solver* solver, System* s) noexcept nogil:
    cdef double rho_hat = s.rho_bar, rho, cosine, sine, theta, phi
    cdef Py_ssize_t n = solver.n

    # Finish the bidiagonalisation step: alpha v = A'u - beta v.
    s.a_norm = length(length(s.a_norm, solver.damp), length(s.alpha, s.beta))
    s.alpha = normalise(s.v, n, loops.mix(s.z_gain, s.z, -s.beta, s.v, n))

    # One rotation eliminates the damping, and another the subdiagonal beta.
    if solver.damp > 0:
        rho_hat = length(s.rho_bar, solver.damp)
        s.damped_norm = length(s.damped_norm, solver.damp / rho_hat * s.phi_bar)
        s.phi_bar *= s.rho_bar / rho_hat
    rho = length(rho_hat, s.beta)
    cosine, sine = rho_hat / rho, s.beta / rho
    theta, s.rho_bar = sine * s.alpha, -cosine * s.alpha
    phi, s.phi_bar = cosine * s.phi_bar, sine * s.phi_bar

    # Move x along w, and turn w.
    s.d_norm = length(s.d_norm, s.w_norm / rho)
    loops.mix(phi / rho, s.w, 1, s.x, n)
    s.w_norm = sqrt(loops.mix(1, s.v, -theta / rho, s.w, n))

    s.iterations += 1
    s.r_norm = length(s.phi_bar, s.damped_norm)
    s.ar_norm = s.alpha * fabs(sine * phi)
    estimate_x_norm(s, rho, theta, phi)
    s.stop = reason_to_stop(solver, s)


cdef inline void estimate_x_norm(System* s, double rho, double theta, double phi) noexcept nogil:
    """Section 5.2: a rotation on the right eliminates the superdiagonal theta."""
    cdef double gamma_bar = -s.c2 * rho, rest = phi - s.s2 * rho * s.zeta
    cdef double gamma = length(gamma_bar, theta)
    s.x_norm = length(s.zeta_norm, rest / gamma_bar)
    s.c2, s.s2, s.zeta = gamma_bar / gamma, theta / gamma, rest / gamma
    s.zeta_norm = length(s.zeta_norm, s.zeta)


cdef inline Stop reason_to_stop(const Solver* solver, const System* s) noexcept nogil:
    """The rules of section 6, with |b| = 1."""
    cdef double size = s.a_norm * s.x_norm, condition = s.a_norm * s.d_norm
    cdef double rounding = 2.0 ** -53, slope
    if s.r_norm <= solver.btol + solver.atol * size:
        return SOLVED
    slope = s.ar_norm / s.a_norm / s.r_norm
    if slope <= solver.atol:
        return LEAST_SQUARES
    if 0 < solver.conlim <= condition:
        return ILL_CONDITIONED
    if s.r_norm <= rounding * (1 + size):
        return SOLVED_TO_ROUNDING
    if slope <= rounding:
        return LEAST_SQUARES_TO_ROUNDING
    if condition * rounding >= 1:
        return SINGULAR_TO_ROUNDING
    return CAPPED if s.iterations >= solver.max_iterations else RUNNING


# All systems in step.

cdef Status update_some(void* job, Py_ssize_t index) noexcept nogil:
    cdef Solver* solver = <Solver*>job
    cdef Py_ssize_t first = index * solver.update_share, k
    for k in range(first, min(first + solver.update_share, solver.u.count)):
        solver.update(solver, solver.running[k])
    return OK


cdef int update_all(
    Solver* solver, void (*update)(Solver*, System*) noexcept nogil
) except -1 nogil:
    cdef Py_ssize_t count = solver.u.count
    cdef Py_ssize_t tasks = max(1, min(count * (solver.n + 64) // UPDATE_WORK, MAX_PARTS))
    solver.update, solver.update_share = update, ceil_div(count, tasks)
    return require(run_tasks(update_some, solver, tasks))


cdef void retire(Solver* solver) noexcept nogil:
    """Give the rows of the systems that have stopped to the last ones that have not."""
    cdef Py_ssize_t count = solver.u.count, k
    cdef System* done
    cdef System* last
    for k in reversed(range(count)):
        done = solver.running[k]
        if done.stop != RUNNING:
            count -= 1
            if k < count:
                last = solver.running[k] = solver.running[count]
                last.u = <double*>memcpy(done.u, last.u, solver.m * sizeof(double))
                last.v = <double*>memcpy(done.v, last.v, solver.n * sizeof(double))
                last.z = done.z
    solver.u.count = solver.v.count = solver.z.count = count


cdef int bidiagonalise(Solver* solver) except -1 nogil:
    """Find the next u and beta, and A'u."""
    cdef Py_ssize_t k
    if not takes_one_pass(solver):
        multiply_forward(solver)
        update_all(solver, next_u)
        return multiply_backward(solver)
    require(pass_over_matrix(solver, True))
    update_all(solver, finish_u)
    for k in range(solver.u.count):
        if solver.running[k].z_gain == 0:
            return multiply_backward(solver)
    return 0


cdef int iterate(Solver* solver) except -1 nogil:
    multiply_backward(solver)
    update_all(solver, start)
    retire(solver)
    while solver.u.count > 0:
        bidiagonalise(solver)
        update_all(solver, step)
        retire(solver)
        require(poll())
    return 0


cdef int solve(
    Solver* solver, System* systems, Py_ssize_t count, const double* rhs, double* x
) except -1 nogil:
    cdef Py_ssize_t m = solver.m, n = solver.n, tail = 0, partials = 0, size, k
    cdef Py_ssize_t u_stride = stride_for(m), v_stride = stride_for(n)
    cdef double* memory
    cdef double* unused
    cdef System* s
    cdef Rows w
    if solver.operator == NULL:
        tail = m if m * v_stride <= SMALL_MATRIX else min(m, MAX_WIDTH)
        partials = (MAX_PARTS - 1) * min(count, FEW) if m >= 2 * BAND else 0
    size = count * (u_stride + 2 * v_stride + max(u_stride, v_stride)) + tail * v_stride
    memory = unused = allocate(size + partials * v_stride + count)
    if memory == NULL:
        return require(NO_MEMORY)
    memset(memory, 0, size * sizeof(double))
    solver.u, solver.v = take(&unused, count, u_stride), take(&unused, count, v_stride)
    solver.z, w = take(&unused, count, max(u_stride, v_stride)), take(&unused, count, v_stride)
    solver.tail = take(&unused, tail, v_stride)
    solver.partials = take(&unused, partials, v_stride).first
    solver.running = <System**>unused

    for k in range(tail):
        memcpy(row(solver.tail, k), row(solver.matrix, m - tail + k), n * sizeof(double))
    for k in range(count):
        s = solver.running[k] = &systems[k]
        s.u, s.v, s.w, s.z = row(solver.u, k), row(solver.v, k), row(w, k), row(solver.z, k)
        s.x = x + k * n
        s.b_norm = normalise(s.u, m, loops.mix(1, rhs + k * m, 0, s.u, m))
    try:
        iterate(solver)
    finally:
        free(memory)
    for k in range(count):
        loops.mix(0, systems[k].x, systems[k].b_norm, systems[k].x, n)
    return 0


cdef inline double* column(dict report, str name, Py_ssize_t count, int kind) except NULL:
    report[name] = values = new_vector(count, kind)
    return data_of(values)


cdef dict report_on(const System* systems, Py_ssize_t count, double damp):
    cdef dict report = {}
    cdef Py_ssize_t* stop = <Py_ssize_t*>column(report, "stop", count, cnp.NPY_INTP)
    cdef Py_ssize_t* iterations = <Py_ssize_t*>column(report, "iterations", count, cnp.NPY_INTP)
    cdef double* residual = column(report, "residual_norm", count, cnp.NPY_DOUBLE)
    cdef double* normal_residual = column(report, "normal_residual_norm", count, cnp.NPY_DOUBLE)
    cdef double* matrix = column(report, "matrix_norm", count, cnp.NPY_DOUBLE)
    cdef double* condition = column(report, "condition", count, cnp.NPY_DOUBLE)
    cdef double* solution = column(report, "solution_norm", count, cnp.NPY_DOUBLE)
    cdef const System* s
    cdef double penalty
    cdef Py_ssize_t k
    for k in range(count):
        s = &systems[k]
        penalty = min(damp * s.x_norm, s.r_norm)  # r_norm includes the damping term.
        stop[k], iterations[k] = s.stop, s.iterations
        residual[k] = s.b_norm * (sqrt(s.r_norm - penalty) * sqrt(s.r_norm + penalty))
        normal_residual[k], solution[k] = s.b_norm * s.ar_norm, s.b_norm * s.x_norm
        matrix[k], condition[k] = s.a_norm, s.a_norm * s.d_norm
    return report


def lsqr(
    operator, cnp.ndarray rhs not None, *,
    double damp, double atol, double btol, double conlim, Py_ssize_t max_iterations,
):
    """Solve for each row of `rhs`. Return the solutions as rows, and a dict of arrays about them.

    `operator` is a matrix A, or has a `shape` and the methods `forward` (V -> V A') and
    `backward` (U -> U A). The report's "stop" holds scipy's codes, where 7 is the cap.
    """
    cdef Solver solver
    cdef Py_ssize_t count = extent(rhs, 0)
    solver.damp, solver.atol, solver.btol, solver.conlim = fabs(damp), atol, btol, conlim
    solver.max_iterations = max_iterations
    if cnp.PyArray_Check(operator):
        solver.m, solver.n, solver.operator = extent(operator, 0), extent(operator, 1), NULL
        solver.matrix = Rows(doubles(operator, solver.m * solver.n), solver.m, solver.n)
    else:
        solver.m, solver.n = operator.shape
        solver.operator = <PyObject*>operator
    cdef const double* b = doubles(rhs, count * solver.m)
    cdef cnp.ndarray solutions = zero_matrix(count, solver.n)
    cdef double* x = data_of(solutions)
    cdef System* systems = <System*>calloc(count + 1, sizeof(System))
    if systems == NULL:
        raise MemoryError
    try:
        if count > 0:
            with nogil:
                solve(&solver, systems, count, b, x)
        return solutions, report_on(systems, count, solver.damp)
    finally:
        free(systems)
