"""The report on awkward data: right values, or none with the reason."""

import pickle
from dataclasses import fields

import mpmath
import numpy as np
import pytest
from hard_cases import CASES
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import discrim
from discrim.stats import report


def invariants(r):
    """What depends on the space that the features span, and not on the features."""
    return np.concatenate(
        [
            r.eigenvalues,
            *r.sequential_tests,
            *r.manova.values(),
            np.abs(r.centroids).ravel(),
            r.distances.F.ravel(),
            r.box_m,
            r.mardia,
            r.resubstitution.confusion.ravel(),
        ]
    )


def assert_accounted_for(r):
    """Whatever is missing has a reason, and nothing that is shown is NaN."""
    missing = {field.name for field in fields(r) if getattr(r, field.name) is None}
    missing -= {"levels", "costs", "row_labels"}  # These describe the input, and are no tables.
    assert missing == {name for name in r.absent if "[" not in name}
    assert "nan" not in r.to_text(max_rows=None).split()


@pytest.mark.parametrize("scales", [[1e-9, 1, 1e9, 3, 1e4], [1e-170, 1e170, 1, 1e200, 1e-200]])
def test_units_do_not_matter(gaussians, scales):
    X, y = gaussians()
    plain, scaled = report(X, y), report(X * scales, y)
    assert_allclose(invariants(scaled), invariants(plain), rtol=1e-9)
    assert_allclose(scaled.coefficients[2:], plain.coefficients[2:], rtol=1e-9)
    assert_allclose(scaled.univariate.F, plain.univariate.F, rtol=1e-12)
    assert_array_equal(scaled.leave_one_out.confusion, plain.leave_one_out.confusion)


def test_offsets_do_not_matter(gaussians):
    X, y = gaussians()
    X = np.round(X * 1024) / 1024  # So that the offset adds exactly.
    plain, shifted = report(X, y), report(X + 2.0**32, y)
    assert_allclose(invariants(shifted), invariants(plain), rtol=1e-9)
    assert_allclose(shifted.coefficients[2:], plain.coefficients[2:], rtol=1e-9)
    assert_allclose(shifted.univariate.F, plain.univariate.F, rtol=1e-12)


@pytest.mark.parametrize("extra", [2, 30, 200])
def test_redundant_columns_add_no_degrees_of_freedom(gaussians, extra):
    X, y = gaussians()
    mixes = X @ np.random.default_rng(1).normal(size=(5, extra))
    padded = np.column_stack([X, mixes, np.full(len(X), 0.1)])
    plain, r = report(X, y), report(padded, y)
    assert r.rank == 5
    assert_allclose(invariants(r), invariants(plain), rtol=1e-8)
    assert_allclose(np.abs(r.coefficients.structure[:5]), np.abs(plain.coefficients.structure))
    assert_array_equal(r.leave_one_out.confusion, plain.leave_one_out.confusion)
    assert_array_equal(np.flatnonzero(r.univariate.constant), [5 + extra])
    assert "Tests use the rank, 5" in str(r)
    assert f"Constant, and ignored: x{5 + extra}." in str(r)
    assert_accounted_for(r)


def test_float32_rounding_is_not_a_dimension(gaussians):
    X, y = gaussians()
    X = X.astype(np.float32)
    r = report(np.column_stack([X, X[:, 0] + X[:, 1]]), y)
    assert r.rank == 5
    assert_allclose(r.eigenvalues, report(X, y).eigenvalues, rtol=1e-6)


def test_weights_are_counts(gaussians):
    X, y = gaussians()
    weights = np.random.default_rng(2).integers(0, 4, len(y))
    weighted, copied = report(X, y, weights), report(X.repeat(weights, 0), y.repeat(weights))
    assert_allclose(invariants(weighted), invariants(copied), rtol=1e-9)
    assert_allclose(weighted.coefficients[2:], copied.coefficients[2:], rtol=1e-9)
    assert_allclose(weighted.between_scatter, copied.between_scatter, rtol=1e-12)
    assert_array_equal(weighted.counts, copied.counts)


def test_weights_that_leave_too_few_degrees_of_freedom(gaussians):
    X, y = gaussians()
    r = report(X, y, np.full(len(y), 0.05))
    assert r.absent["manova"].startswith("2 degrees of freedom")
    assert_accounted_for(r)


def test_sparse_rows_give_the_same_report(gaussians):
    X, y = gaussians()
    X[X < 0] = 0
    assert_allclose(invariants(report(sparse.csr_array(X), y)), invariants(report(X, y)), 1e-9)


def test_one_feature_is_an_analysis_of_variance(gaussians):
    X, y = gaussians(p=1)
    expected = stats.f_oneway(*(X[y == k, 0] for k in range(3)))
    for test in report(X, y).manova.values():
        assert_allclose(test[1:], [expected.statistic, 2, 97, expected.pvalue], rtol=1e-10)


def test_two_classes_have_one_exact_test(gaussians):
    r = report(*gaussians((20, 30), apart=0.3))
    hotelling = r.distances.F[0, 1], 5, 44, r.distances.p_value[0, 1]
    assert_allclose([test[1:] for test in r.manova.values()], [hotelling] * 4, rtol=1e-10)


@pytest.mark.parametrize("copies", [1, 20])
def test_wide_data_has_univariate_tests_alone(gaussians, copies):
    X, y = gaussians((6, 7, 5), p=40)
    X, y = X.repeat(copies, 0), y.repeat(copies)
    r = report(X, y)
    assert r.absent["eigenvalues"].startswith("15 degrees of freedom")
    assert r.resubstitution is None
    assert_allclose(r.univariate.F, stats.f_oneway(*(X[y == k] for k in range(3))).statistic)
    assert_accounted_for(r)


def test_barely_enough_rows(gaussians):
    r = report(*gaussians((3, 3, 2)))
    assert list(r.manova) == ["Wilks", "Pillai", "Roy"]
    assert set(r.absent) == {"manova['Hotelling-Lawley']", "box_m", "mardia", "leave_one_out"}
    assert_accounted_for(r)


def test_class_of_one_row(gaussians):
    r = report(*gaussians((30, 1, 25)))
    assert r.absent == {"box_m": "class 1 has 1 row(s), and a covariance of rank 5 needs 6"}
    assert r.leave_one_out.confusion[1, 1] == 0


def test_singular_class_has_no_box_test(gaussians):
    X, y = gaussians()
    X[y == 2, 3] = X[y == 2, 4]
    assert report(X, y).absent == {
        "box_m": "the covariance of class 2 is singular: its rank is 4, and the pooled rank is 5"
    }


@pytest.mark.parametrize("leave_one_out", [True, False])
@pytest.mark.parametrize("mix", [0, 1])
def test_separator_leaves_the_confusion_tables(gaussians, mix, leave_one_out):
    X, y = gaussians()
    X = np.column_stack([X, y + mix * X[:, 0]])
    with pytest.warns(discrim.SeparatorWarning) as caught:
        r = report(X, y, leave_one_out=leave_one_out)
    assert len(caught) == 1
    assert "eigenvalue is infinite" in r.absent["wilks_lambda"]
    assert ("columns 0, 5" if mix else "'x5'") in r.absent["wilks_lambda"]
    assert np.isinf(r.univariate.F[5]) == (not mix)
    assert r.resubstitution.error_rate == 0
    assert_accounted_for(r)


def test_nothing_varies():
    r = report(np.ones((8, 2)), [0, 1] * 4)
    assert r.absent["eigenvalues"] == "every column is constant"
    assert_accounted_for(r)


def test_equal_means(gaussians):
    X, _ = gaussians()
    r = report(np.vstack([X, X, X]), np.repeat([0, 1, 2], len(X)))
    assert_array_equal(r.eigenvalues, [0, 0])
    assert (r.wilks_lambda, r.manova["Wilks"].p_value) == (1, 1)
    assert r.box_m.p_value == 1
    assert_accounted_for(r)


def test_leave_one_out_can_be_skipped(gaussians):
    r = report(*gaussians(), leave_one_out=False)
    assert r.leave_one_out is None
    assert list(r.absent) == ["leave_one_out"]


def test_report_survives_pickling(gaussians):
    r = report(*gaussians())
    assert str(pickle.loads(pickle.dumps(r))) == str(r)


def test_bad_input(gaussians):
    X, y = gaussians()
    with pytest.raises(discrim.InvalidInputError, match="one class"):
        report(X, np.zeros(len(y)))
    with pytest.raises(discrim.DimensionMismatchError, match="feature names"):
        report(X, y, feature_names=["a"])
    with pytest.raises(discrim.InvalidParameterError, match="feature_names"):
        report(X, y, feature_names="abcde")
    with pytest.raises(discrim.InvalidParameterError, match="priors"):
        report(X, y, priors=[1, 2])
    X[70, 2] = np.nan
    with pytest.raises(discrim.NonFiniteError, match="row 70, column 2"):
        report(X, y)


def exact_wilks(X, y):
    """Lambda does not depend on units, so scale each column to whole numbers."""
    tops, bottoms = np.frompyfunc(float.as_integer_ratio, 1, 2)(X.astype(float))
    X = tops * (bottoms.max(axis=0) // bottoms)

    def scatter(rows):
        sums = rows.sum(axis=0)
        exact = len(rows) * rows.T.dot(rows) - np.outer(sums, sums)
        return mpmath.matrix(exact.tolist()) / len(rows)

    with mpmath.workdps(60):
        within = sum(scatter(X[y == k]) for k in np.unique(y))
        total = scatter(X)
        units = mpmath.diag([total[j, j] ** -0.5 for j in range(total.rows)])
        return float(mpmath.det(units * within * units) / mpmath.det(units * total * units))


@pytest.mark.filterwarnings("ignore::discrim.SeparatorWarning")
@pytest.mark.parametrize("name", CASES)
def test_hard_cases(name):
    case = CASES[name](0)
    r = report(case.X, case.y)
    assert_accounted_for(r)
    if case.convention in ("separator", "pseudo-inverse"):
        assert r.wilks_lambda is None
    else:
        X = case.X if case.columns is None else case.X[:, list(case.columns)]
        assert r.rank == X.shape[1]
        assert_allclose(r.wilks_lambda, exact_wilks(X, case.y), rtol=max(case.tolerance, 1e-8))
