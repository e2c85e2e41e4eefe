# For each candidate's held-out scores: the temperature of least log-loss, and its Brier score.

cdef enum:
    MOST_STEPS = 60

cdef double REACH = 162755  # e^12: how far beta may lie from one over a typical margin.

cdef struct Contest:
    const double* scores  # (candidates, classes, rows).
    Scores shared         # All but the strips and the scratch.
    double worst_miss
    Py_ssize_t candidates
    Py_ssize_t per_task
    double* betas
    double* briers


cdef double weighted_quantile(double* pairs, Py_ssize_t n, double wanted) noexcept nogil:
    """The least value up to which the weights reach `wanted`. It reorders the pairs."""
    cdef double pivot, below, equal
    cdef Py_ssize_t i, less, more
    while True:
        pivot, below, equal, i, less, more = pairs[n // 2 * 2], 0, 0, 0, 0, n
        while i < more:
            if pairs[2 * i] > pivot:
                more -= 1
                swap_pairs(pairs, i, more)
                continue
            if pairs[2 * i] < pivot:
                below += pairs[2 * i + 1]
                swap_pairs(pairs, i, less)
                less += 1
            else:
                equal += pairs[2 * i + 1]
            i += 1
        if less and wanted <= below:
            n = less
        elif wanted <= below + equal or more == n:
            return pivot
        else:
            pairs, n, wanted = pairs + 2 * more, n - more, wanted - below - equal


cdef inline void swap_pairs(double* pairs, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    pairs[2 * a], pairs[2 * b] = pairs[2 * b], pairs[2 * a]
    pairs[2 * a + 1], pairs[2 * b + 1] = pairs[2 * b + 1], pairs[2 * a + 1]


cdef bint pack_scores(
    const double* given, const Scores* scores, double* strips, double* margins
) noexcept nogil:
    """Also find by how much each row's own class wins or loses. Return whether all is finite."""
    cdef Py_ssize_t width = loops.width, rows = scores.rows, classes = scores.classes, i, k, code
    cdef double rival, best, probe = 0
    cdef double* lane
    for i in range(rows):
        code, rival = <Py_ssize_t>scores.codes[i], -INFINITY
        lane = strips + i // width * width * classes + i % width
        for k in range(classes):
            if k != code:
                rival = max(rival, given[k * rows + i])
        margins[i], best = given[code * rows + i] - rival, max(given[code * rows + i], rival)
        for k in range(classes):
            lane[k * width] = given[k * rows + i] - best
            probe += lane[k * width]
    return probe > -1e100


cdef double least_loss(
    const Scores* scores, const double* damping, double wanted, double typical
) noexcept nogil:
    """Find the beta at which the mean score is `wanted`, by Newton's method inside a bracket."""
    cdef double least = 1 / (REACH * typical), low = least, high = REACH / typical
    cdef double beta = 1 / typical, step
    cdef Totals totals
    cdef int _step
    for _step in range(MOST_STEPS):
        totals = loops.posterior_totals(scores, beta, damping)
        if totals.mean < wanted:
            low = beta
        else:
            high = beta
        step = (wanted - totals.mean) / totals.variance
        if totals.mean < wanted < 0 and totals.mean < 2 * wanted:
            # Where few rows are missed the mean decays exponentially, so aim by its logarithm.
            step = log(wanted / totals.mean) * totals.mean / totals.variance
        if fabs(step) < 1e-5 * beta:
            return beta + step
        if high <= low * (1 + 1e-9):
            break
        if low < beta + step < high:
            beta += step
        else:  # Scores that say nothing end at the least beta, so try that before bisecting.
            beta = least if step < 0 and low == least else sqrt(low * high)
            least = 0 if beta == least else least
    return beta


cdef void judge_one(const Contest* contest, Py_ssize_t index, double* memory) noexcept nogil:
    cdef Scores scores = contest.shared
    cdef Py_ssize_t rows = scores.rows, lanes = round_up(rows, loops.width), i
    cdef double* margins = memory + lanes * scores.classes
    cdef double* damping = margins + lanes
    cdef double* pairs = damping + lanes
    cdef double weight = 0, squares = 0, wanted = 0, least = INFINITY, most = 0, median, typical
    scores.strips, scores.scratch = memory, pairs + 2 * lanes
    contest.betas[index], contest.briers[index] = 1, INFINITY
    if not pack_scores(contest.scores + index * scores.classes * rows, &scores, memory, margins):
        return
    for i in range(rows):
        pairs[2 * i], pairs[2 * i + 1] = fabs(margins[i]), scores.weights[i]
        least, most = min(least, fabs(margins[i])), max(most, fabs(margins[i]))
        weight += scores.weights[i]
        squares += scores.weights[i] * scores.weights[i]
    if most > 1e-12:  # Otherwise the scores are rounding, and a temperature must not blow it up.
        # Just under the shares, so that rounding does not decide between rows of equal weight.
        median = max(weighted_quantile(pairs, rows, 0.499999999 * weight), 1e-6 * most)
        typical = max(weighted_quantile(pairs, rows, 0.249999999 * weight), 1e-3 * median)
        for i in range(rows):
            # One wild row must not flatten every probability, so a miss counts only so far.
            damping[i] = 1 / max(1.0, -margins[i] / (contest.worst_miss * median))
            wanted += scores.weights[i] * damping[i] * min(margins[i], 0.0)
        # One imagined miss, by the least margin, keeps beta finite when no row was missed.
        wanted -= squares / weight * max(least, 1e-3 * typical)
        contest.betas[index] = least_loss(&scores, damping, wanted, typical)
    contest.briers[index] = (
        loops.posterior_totals(&scores, contest.betas[index], NULL).brier / weight
    )


cdef Status judge_some(void* job, Py_ssize_t task) noexcept nogil:
    cdef const Contest* contest = <Contest*>job
    cdef Py_ssize_t classes = contest.shared.classes
    cdef Py_ssize_t lanes = round_up(contest.shared.rows, loops.width)
    cdef Py_ssize_t size = lanes * (classes + 4) + classes * loops.width, index
    cdef double* memory = allocate(size)
    if memory == NULL:
        return NO_MEMORY
    memset(memory, 0, size * sizeof(double))
    cdef Py_ssize_t first = task * contest.per_task
    for index in range(first, min(first + contest.per_task, contest.candidates)):
        judge_one(contest, index, memory)
    release(memory)
    return OK


def judge(scores, codes, weights, log_priors, double worst_miss):
    """Return, for each candidate, one over its best temperature, and its mean Brier score there.

    `scores` is (candidates, classes, rows), without the priors. Scores that are not finite get
    an infinite Brier score. A miss counts for at most `worst_miss` times the median margin.
    """
    cdef Py_ssize_t count = extent(scores, 0), classes = extent(scores, 1)
    cdef Py_ssize_t rows = extent(scores, 2), i
    cdef const int32_t* code = checked_codes(codes, rows, classes)
    cdef const double* weight = doubles(weights, rows)
    cdef cnp.ndarray lanes = zero_matrix(2, round_up(rows, loops.width))
    cdef cnp.ndarray result = new_matrix(2, count)
    cdef double* padded = data_of(lanes)
    cdef Contest contest = Contest(
        doubles(scores, count * classes * rows),
        Scores(
            NULL, rows, classes, doubles(log_priors, classes), padded, padded + extent(lanes, 1),
            NULL,
        ),
        worst_miss, count, ceil_div(TASK_SCORES, max(classes * rows, 1)),
        data_of(result), data_of(result) + count,
    )
    cdef Status status
    for i in range(rows):
        padded[i], padded[extent(lanes, 1) + i] = 1.0 if weight == NULL else weight[i], code[i]
    with nogil:
        status = run_tasks(judge_some, &contest, ceil_div(count, contest.per_task))
    check(status)
    return result[0], result[1]
