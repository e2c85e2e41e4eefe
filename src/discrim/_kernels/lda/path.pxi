# Solve with a T + b I, for a tridiagonal T and many pairs (a, b): O(n) for each vector and pair.


cdef class Path:
    """The matrices a[i] T + b[i] I as L D L', where T has `diagonal`, and `beside` next to it."""

    cdef Py_ssize_t n, count
    cdef cnp.ndarray lower, inverse_pivots  # (n, PATH_LANES).
    cdef readonly cnp.ndarray log_dets

    def __init__(self, diagonal, beside, a, b):
        cdef Py_ssize_t n = extent(diagonal, 0), count = extent(a, 0), i, j
        if count > PATH_LANES:
            raise ValueError(f"a path has at most {PATH_LANES} matrices")
        cdef const double* d = doubles(diagonal, n)
        cdef const double* e = doubles(beside, n)
        cdef const double* shares = doubles(a, count)
        cdef const double* added = doubles(b, count)
        self.n, self.count = n, count
        self.lower, self.inverse_pivots = zero_matrix(n, PATH_LANES), zero_matrix(n, PATH_LANES)
        self.log_dets = new_vector(count, cnp.NPY_DOUBLE)
        cdef double* lower = data_of(self.lower)
        cdef double* inverse = data_of(self.inverse_pivots)
        cdef double* log_dets = data_of(self.log_dets)
        cdef double[PATH_LANES] products
        cdef double pivot
        for i in range(count):
            products[i] = 1
        for j in range(n):
            for i in range(count):
                pivot = shares[i] * d[j] + added[i]
                if j:
                    lower[i] = shares[i] * e[j - 1] * inverse[i - PATH_LANES]
                    pivot -= lower[i] * shares[i] * e[j - 1]
                pivot = max(pivot, added[i])  # T is semi-definite, so only rounding gives less.
                inverse[i] = 1 / pivot
                products[i] *= pivot
                if j == n - 1 or not 1e-100 < products[i] < 1e100:
                    log_dets[i] += log(products[i])
                    products[i] = 1
            lower += PATH_LANES
            inverse += PATH_LANES

    def squares(self, points):
        """Return x' M⁻¹ x for each matrix M and each row x, as (matrices, rows)."""
        cdef Py_ssize_t rows = extent(points, 0), i, r
        cdef const double* x = doubles(points, rows * self.n)
        cdef cnp.ndarray result = new_matrix(self.count, rows)
        cdef double* target = data_of(result)
        cdef const double* lower = data_of(self.lower)
        cdef const double* inverse = data_of(self.inverse_pivots)
        cdef double[PATH_LANES] totals
        with nogil:
            for r in range(rows):
                loops.path_squares(x + r * self.n, self.n, lower, inverse, totals)
                for i in range(self.count):
                    target[i * rows + r] = totals[i]
        return result

    def solve(self, points, Py_ssize_t first, Py_ssize_t count):
        """Return M⁻¹ x for `count` matrices from `first` and each row x, as (count × rows, n)."""
        if not 0 <= first <= first + count <= self.count:
            raise IndexError("the path has no such matrices")
        cdef Py_ssize_t rows = extent(points, 0), n = self.n, i, j, r, top
        cdef const double* x = doubles(points, rows * n)
        cdef cnp.ndarray result = new_matrix(count * rows, n)
        cdef double* y = data_of(result)
        cdef const double* lower = data_of(self.lower) + first
        cdef const double* inverse = data_of(self.inverse_pivots) + first
        with nogil:
            # Each step waits for the one before, so a few rows go together to fill the time.
            for i in range(count if n else 0):
                for top in range(0, rows, 4):
                    for r in range(top, min(top + 4, rows)):
                        y[r * n] = x[r * n]
                    for j in range(1, n):
                        for r in range(top, min(top + 4, rows)):
                            y[r * n + j] = x[r * n + j] - lower[j * PATH_LANES] * y[r * n + j - 1]
                    for r in range(top, min(top + 4, rows)):
                        y[r * n + n - 1] *= inverse[(n - 1) * PATH_LANES]
                    for j in range(n - 2, -1, -1):
                        for r in range(top, min(top + 4, rows)):
                            y[r * n + j] = (
                                y[r * n + j] * inverse[j * PATH_LANES]
                                - lower[(j + 1) * PATH_LANES] * y[r * n + j + 1]
                            )
                y += rows * n
                lower += 1
                inverse += 1
        return result
