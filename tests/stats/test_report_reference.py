"""The report against R, and against the figures that SAS, MATLAB and the textbooks print."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference_data import FULL_RANK, WIDE, load, published

from discrim import LDA
from discrim.stats import report, stepwise

each_set = pytest.mark.parametrize("name", FULL_RANK)


@cache
def report_of(name):
    data = load(name)
    return report(data.X, data.y, feature_names=data.features)


def assert_matches(found, expected):
    expected = np.asarray(expected, float)
    assert np.shape(found) == expected.shape
    assert (np.abs(found - expected) <= 1e-8 * np.maximum(1, np.abs(expected))).all()


def assert_same_tail(found, expected):
    """An absolute tolerance would pass any small p-value."""
    assert_allclose(found, expected, rtol=1e-7, atol=1e-300)


@each_set
def test_canonical_analysis(name):
    r, expected = report_of(name), load(name).expected
    canonical, c = expected["canonical"], r.coefficients
    assert_matches(r.eigenvalues, canonical["eigenvalues"])
    assert_matches(r.canonical_correlations, canonical["correlations"])
    assert_matches(r.sequential_tests.wilks_lambda, canonical["wilks"])
    assert_matches(r.sequential_tests.chi2, canonical["bartlett_chi2"])
    assert_array_equal(r.sequential_tests.df, canonical["bartlett_df"])
    assert_same_tail(r.sequential_tests.p_value, canonical["bartlett_p_value"])

    signs = np.sign((r.centroids * canonical["centroids"]).sum(axis=0))
    assert_matches(r.centroids * signs, canonical["centroids"])
    assert_matches(c.raw * signs, expected["lda"]["scaling"])
    assert_matches((load(name).X[:50] @ c.raw + c.constant) * signs, expected["lda"]["scores"])
    assert_matches(c.standardised * signs, canonical["standardized_within"])
    assert_matches(c.standardised_total * signs, canonical["standardized_total"])
    assert_matches(c.structure * signs, canonical["structure_within"])
    assert_matches(c.structure_total * signs, canonical["structure_total"])


@each_set
def test_significance(name):
    r, expected = report_of(name), load(name).expected
    assert list(r.manova) == list(expected["manova"])
    for test, values in expected["manova"].items():
        assert_matches(r.manova[test][:4], [values[k] for k in ("statistic", "F", "df1", "df2")])
        assert_same_tail(r.manova[test].p_value, values["p_value"])
    statistics = r.wilks_lambda, r.pillai_trace, r.hotelling_lawley_trace, r.roy_root
    assert_matches(statistics, [values["statistic"] for values in expected["manova"].values()])

    assert_matches(r.univariate.wilks_lambda, expected["univariate"]["wilks"])
    assert_matches(r.univariate.F, expected["univariate"]["F"])
    assert_same_tail(r.univariate.p_value, expected["univariate"]["p_value"])
    if "box_m" in expected:
        assert_matches(r.box_m[:3], [expected["box_m"][key] for key in ("M", "chi2", "df")])
        assert_same_tail(r.box_m.p_value, expected["box_m"]["p_value"])
        assert set(r.absent) == ({"casewise", "mardia"} if r.counts.sum() > 5000 else set())
    else:
        assert r.box_m is None
        assert list(r.absent) == ["box_m"]


@each_set
def test_classification(name):
    r, expected = report_of(name), load(name).expected
    functions = expected["classification_functions"]
    assert_matches(r.classification_functions.coef, functions["coef"])
    assert_matches(r.classification_functions.constant, functions["constant"])
    assert_matches(r.distances.squared, expected["mahalanobis_squared"])
    assert_array_equal(r.resubstitution.confusion, expected["lda"]["confusion"])
    assert_array_equal(r.leave_one_out.confusion, expected["lda"]["cv"]["confusion"])


@each_set
def test_priors_move_the_rule_and_not_the_tests(name):
    data = load(name)
    expected = data.expected["lda_prior"]
    r = report(data.X, data.y, priors=expected["prior"])
    assert_array_equal(r.resubstitution.confusion, expected["confusion"])
    assert_array_equal(r.leave_one_out.confusion, expected["cv"]["confusion"])
    coef, constant, log_prior = r.classification_functions
    assert_array_equal((data.X @ coef.T + constant + log_prior).argmax(axis=1), expected["class"])
    assert_array_equal(r.eigenvalues, report_of(name).eigenvalues)


@each_set
def test_forward_selection(name):
    data = load(name)
    expected = data.expected["forward_selection"]
    selection = stepwise(data.X, data.y, method="forward", p_enter=1)
    assert_array_equal(selection.columns, expected["order"])
    assert_matches([step.wilks_lambda for step in selection.steps], expected["wilks"])
    assert_matches([step.F for step in selection.steps], expected["F_to_enter"])


@pytest.mark.parametrize("name", WIDE)
def test_wide_sets_have_univariate_tests_alone(name):
    r = report_of(name)
    assert r.rank == load(name).expected["within_rank"]
    assert r.eigenvalues is None
    assert "too few" in r.absent["eigenvalues"]
    assert np.isfinite(r.univariate.F).all()


def printed(key):
    return published()[key]["values"]


def assert_prints_as(found, expected, decimals):
    assert_allclose(found, expected, rtol=0, atol=0.5 * 10.0**-decimals)


def test_published_iris_tables():
    r, iris = report_of("iris"), load("iris")
    sas = printed("sas_candisc_iris_distances")
    assert_prints_as(r.distances.squared, sas["squared_distance"], 5)
    assert_prints_as(r.distances.F[0, 1], sas["F_setosa_versicolor"], 5)
    assert_prints_as(r.distances.F[1, 2], sas["F_versicolor_virginica"], 5)
    assert [r.distances.df1, r.distances.df2] == sas["df"]
    for feature, value in printed("sas_candisc_iris_r_square").items():
        assert_prints_as(r.univariate.r_squared[r.features.index(feature)], value, 4)
    between = report(iris.X * 10, iris.y).between_scatter
    assert_prints_as(between, printed("sas_stepdisc_iris_between_sscp")["between_sscp"], 5)
    centroids = np.array(printed("sas_iris_centroids")["centroids"])
    assert_prints_as(r.centroids * np.sign(r.centroids[0] * centroids[0]), centroids, 8)
    assert_prints_as(r.box_m.chi2, printed("heplots_iris_box_m")["chi2"], 3)
    assert r.box_m.df == printed("heplots_iris_box_m")["df"]
    errors = 150 - r.resubstitution.confusion.trace()
    assert errors == printed("matlab_iris")["resubstitution_errors"]


def test_fishers_own_coefficients():
    iris, fisher = load("iris"), printed("fisher_1936")
    setosa, versicolor = report(iris.X[:100], iris.y[:100]).classification_functions.coef
    found = (versicolor - setosa) / 98
    assert_allclose(found, fisher["coefficients"], rtol=0, atol=7e-7)
    assert_allclose(found / found[0], fisher["scaled_to_first"], rtol=0, atol=1.1e-4)


def test_published_textbook_tables():
    r, islr = report_of("smarket"), printed("islr_smarket")
    assert_prints_as(r.priors, islr["prior"], 6)
    assert_prints_as(r.means, islr["means"], 8)
    assert_prints_as(-r.coefficients.raw[:, 0], islr["scaling"], 7)
    default = printed("islr_default")["confusion_threshold_0.5"]
    assert_array_equal(report_of("default").resubstitution.confusion, default)
    error = printed("esl_vowel_table_4_1")["lda_train_error"]
    assert_prints_as(report_of("vowel").resubstitution.error_rate, error, 7)


def test_axes_are_those_of_the_model():
    wine = load("wine")
    assert_allclose(report_of("wine").coefficients.raw, LDA().fit(wine.X, wine.y).scalings_, 1e-10)
