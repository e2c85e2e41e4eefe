"""The LSQR kernel, against scipy and against direct solutions."""

import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import normal, with_values

import discrim
from discrim._kernels.linalg.lsqr import lsqr
from discrim._types import EPS

NORMS = {
    "matrix_norm": 5,
    "condition": 6,
    "normal_residual_norm": 7,
    "solution_norm": 8,
}


class Operator:
    def __init__(self, matrix):
        self.matrix, self.shape = matrix, matrix.shape

    def forward(self, rows):
        return rows @ self.matrix.T

    def backward(self, rows):
        return rows @ self.matrix


@pytest.fixture(params=[np.asarray, Operator], ids=["matrix", "operator"])
def form(request):
    return request.param


def scipy_lsqr(*arguments, **options):
    return pytest.importorskip("scipy.sparse.linalg").lsqr(*arguments, **options)


def solve(operator, rhs, **options):
    defaults = {"damp": 0.0, "atol": 0.0, "btol": 0.0, "conlim": 0.0, "max_iterations": 5000}
    return lsqr(operator, np.atleast_2d(rhs), **defaults | options)


def assert_close(x, expected, tolerance):
    errors = np.linalg.norm(x - expected, axis=-1)
    assert np.all(errors <= tolerance * np.linalg.norm(expected, axis=-1))


@pytest.mark.parametrize("count", [1, 2, 3, 4, 7, 32, 33, 70])
@pytest.mark.parametrize(
    "shape",
    [(1, 1), (1, 9), (9, 1), (4, 4), (7, 8), (33, 17), (31, 65), (200, 50), (3000, 3), (301, 203)],
)
def test_reaches_the_minimum_norm_solution(form, shape, count):
    matrix = with_values(*shape, np.linspace(1, 3, min(shape)))
    rhs = normal(count, shape[0])
    x, report = solve(form(matrix), rhs)
    expected = np.linalg.lstsq(matrix, rhs.T, rcond=None)[0].T
    assert np.abs(x - expected).max() <= 20 * EPS * np.linalg.norm(rhs, axis=1).max()
    assert set(report["stop"]) <= {1, 2, 4, 5}


def problem(kind):
    full = with_values(120, 60, np.linspace(1, 4, 60))
    singular = with_values(120, 60, np.linspace(1, 4, 45))
    return {
        "consistent": (full, full @ normal(60), {}, 1),
        "least squares": (full, normal(120), {}, 2),
        "underdetermined": (full.T.copy(), normal(60), {}, 1),
        "damped": (full, normal(120), {"damp": 0.7}, 2),
        "singular": (singular, normal(120), {}, 2),
        "singular and consistent": (singular, singular @ normal(60), {}, 1),
        "ill-conditioned": (full, normal(120), {"conlim": 10.0}, 3),
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        "consistent",
        "least squares",
        "underdetermined",
        "damped",
        "singular",
        "singular and consistent",
        "ill-conditioned",
    ],
)
def test_agrees_with_scipy(form, kind):
    matrix, b, options, stop = problem(kind)
    # Stop early: once the vectors lose orthogonality, the estimates depend on rounding.
    options = {"atol": 1e-4, "btol": 1e-4, "conlim": 1e8} | options
    x, report = solve(form(matrix), b, **options)
    expected = scipy_lsqr(matrix, b, **options)
    assert report["stop"] == expected[1] == stop
    assert report["iterations"] == expected[2]
    assert_close(x, expected[0], 1e-12)
    for name, place in NORMS.items():
        assert_allclose(report[name], expected[place], rtol=1e-9, err_msg=name)
    assert_allclose(report["residual_norm"], np.linalg.norm(b - matrix @ x[0]), rtol=1e-9)


@pytest.mark.parametrize(
    ("kind", "stop"),
    [("consistent", 4), ("least squares", 5), ("damped", 5), ("singular", 5)],
)
def test_zero_tolerances_mean_rounding_level(form, kind, stop):
    matrix, b, options, _ = problem(kind)
    x, report = solve(form(matrix), b, **options)
    stacked = np.vstack([matrix, options.get("damp", 0) * np.eye(60)])
    assert report["stop"] == stop
    assert_close(x, np.linalg.lstsq(stacked, np.r_[b, np.zeros(60)], rcond=None)[0], 60 * EPS)


@pytest.mark.parametrize(("size", "rank"), [(4, 1), (4, 3), (10, 5), (64, 60), (200, 20)])
def test_rounding_level_stops_before_the_null_space_grows(form, size, rank):
    matrix, rhs = with_values(size, size, np.linspace(1, 3, rank)), normal(30, size)
    x, _ = solve(form(matrix), rhs)
    assert np.abs(x - rhs @ np.linalg.pinv(matrix, 1e-10).T).max() < 1e-12


@pytest.mark.parametrize("n", [*range(1, 70, 3), 1000])
def test_one_right_hand_side_at_every_width(n):
    matrix, b = normal(2 * n + 201, n), normal(2 * n + 201)
    x, _ = solve(matrix, b, max_iterations=4)
    assert_close(x, scipy_lsqr(matrix, b, atol=0, btol=0, iter_lim=4)[0], 1e-13)


def test_each_right_hand_side_stops_by_itself(form):
    matrix = np.diag(np.linspace(1, 2, 50))
    rhs = np.tril(np.ones((51, 50)), -1)[np.random.default_rng(0).permutation(51)]
    x, report = solve(form(matrix), rhs, atol=1e-9, btol=1e-9)
    assert len(set(report["iterations"])) > 8
    for k, b in enumerate(rhs):
        alone, its_report = solve(form(matrix), b, atol=1e-9, btol=1e-9)
        assert_close(x[k], alone[0], 1e-13)
        assert report["iterations"][k] == its_report["iterations"]


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("damp", [0, 0.5])
@pytest.mark.parametrize(
    ("a", "b"),
    [(1e200, 1), (1e-200, 1), (1, 1e200), (1, 1e-200), (1e300, 1e300), (1e-300, 1e-300), (1e90, 1)],
)
def test_units_do_not_matter(form, a, b, damp, count):
    matrix, rhs = normal(40, 11), normal(count, 40)
    expected, plain = solve(matrix, rhs, damp=damp)
    x, report = solve(form(a * matrix), b * rhs, damp=a * damp)
    assert_close(x / (b / a), expected, 40 * EPS)
    assert_allclose(report["residual_norm"] / b, plain["residual_norm"], rtol=1e-12)
    assert_allclose(report["solution_norm"] / (b / a), plain["solution_norm"], rtol=1e-12)


@pytest.mark.parametrize("shape", [(5, 3), (0, 3), (5, 0)])
def test_zero_matrix(form, shape):
    x, report = solve(form(np.zeros(shape)), np.ones((2, shape[0])))
    assert_array_equal(x, np.zeros((2, shape[1])))
    assert_array_equal(report["stop"], 0)
    assert_allclose(report["residual_norm"], np.sqrt(shape[0]))


def test_zero_or_no_right_hand_side(form):
    x, report = solve(form(normal(5, 3)), np.zeros(5))
    assert not x.any()
    assert not any(values.any() for values in report.values())
    assert solve(form(normal(5, 3)), np.zeros((0, 5)))[0].shape == (0, 3)


@pytest.mark.parametrize("cap", [0, 1000])
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("place", [(0, 0), (17, 3), (49, 19)])
def test_a_non_finite_entry_shows_at_once(place, value, cap):
    matrix = normal(50, 20)
    matrix[place] = value
    for b in (normal(50), np.zeros(50), np.eye(50)[5]):
        _, report = solve(matrix, b, atol=1e-8, conlim=1e8, max_iterations=cap)
        assert report["iterations"] <= 1
        assert not np.isfinite(report["normal_residual_norm"])


def test_exact_breakdown(form):
    x, report = solve(form(2 * np.eye(6)), np.eye(6))
    assert_array_equal(x, np.eye(6) / 2)
    assert_array_equal(report["iterations"], 1)


@pytest.mark.parametrize("cap", [0, 1, 5])
def test_the_cap_is_reported(form, cap):
    _, report = solve(form(normal(30, 20)), normal(2, 30), max_iterations=cap)
    assert_array_equal(report["stop"], 7)
    assert_array_equal(report["iterations"], cap)


@pytest.mark.parametrize("count", [1, 5, 20, 100])
def test_threads_do_not_change_the_bits_or_the_inputs(count):
    matrix, rhs = normal(1500, 301), normal(count, 1500)
    results = set()
    for threads in range(1, 9):
        with discrim.threads(threads):
            x, report = solve(matrix, rhs, max_iterations=6)
        results.add(x.tobytes() + b"".join(values.tobytes() for values in report.values()))
    assert len(results) == 1
    assert_array_equal(matrix, normal(1500, 301))
    assert_array_equal(rhs, normal(count, 1500))
    assert_close(x[0], scipy_lsqr(matrix, rhs[0], iter_lim=6)[0], 1e-13)


@pytest.mark.parametrize("method", ["forward", "backward"])
def test_a_faulty_operator_raises(method):
    operator = Operator(normal(5, 3))
    setattr(operator, method, lambda rows: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        solve(operator, normal(5))
    for result in (None, np.zeros((1, 4)), np.zeros((1, 5), np.float32)):
        setattr(operator, method, lambda rows, result=result: result)
        with pytest.raises(TypeError):
            solve(operator, normal(5))


def test_a_signal_interrupts():
    matrix, rhs = normal(1200, 1200), normal(200, 1200)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        with pytest.raises(KeyboardInterrupt):
            solve(matrix, rhs)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
