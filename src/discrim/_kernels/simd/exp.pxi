# The exponential of a vector.
from discrim._kernels.simd.vector cimport ZERO, bits, select, splat, vec


cdef inline vec exp_nonpositive(vec x) noexcept nogil:
    """exp(x) for x <= 0, as 2^n exp(r) with |r| <= ln(2) / 2 (Cody and Waite, 1980)."""
    # Adding this leaves n in the low bits, as the biased exponent of 2^(n + 64).
    cdef double rounder = 6755399441055744.0 + 1023 + 64
    cdef bits vanishes = <bits>(x < splat(-746.0))
    cdef vec rounded, n, r, r2, even, odd
    x = select(vanishes, ZERO, x)  # Underflow is slow on some processors.
    rounded = x * 1.4426950408889634 + rounder
    n = rounded - rounder
    r = (x - n * 6.93147180369123816490e-01) - n * 1.90821492927058770002e-10
    r2 = r * r
    # Taylor's series to r^13, in two chains. The next term is under 5e-18.
    even = (r2 * (1.0 / 479001600) + 1.0 / 3628800) * r2 + 1.0 / 40320
    even = ((even * r2 + 1.0 / 720) * r2 + 1.0 / 24) * r2 + 0.5
    odd = (r2 * (1.0 / 6227020800.0) + 1.0 / 39916800) * r2 + 1.0 / 362880
    odd = ((odd * r2 + 1.0 / 5040) * r2 + 1.0 / 120) * r2 + 1.0 / 6
    r = ((odd * r + even) * r2 + r) + 1.0
    # The last factor, 2^-64, rounds subnormal results correctly.
    return select(vanishes, ZERO, r * <vec>(<bits>rounded << 52) * 5.421010862427522e-20)
