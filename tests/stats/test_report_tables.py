"""Class summaries, costs, the casewise table, Mardia's tests and the frames."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import discrim
from discrim import LDA
from discrim.stats import report, typicality

LEVELS = ["low", "mid", "high"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("sizes", [(30, 45, 25), (30, 1, 4), (2, 3, 2)])
def test_means_and_deviations(gaussians, sizes, form):
    X, y = gaussians(sizes)
    frames, by_class = report(form(X), y).to_frames(), pd.DataFrame(X).groupby(y)
    assert_allclose(frames["means"], by_class.mean().T)
    assert_allclose(frames["deviations"], by_class.std().T)


def test_deviations_take_weights_and_any_units(gaussians):
    X, y = gaussians()
    weights, units = np.arange(len(y)) % 3, np.array([1e-170, 1e170, 1, 1, 1])
    expected = pd.DataFrame(X.repeat(weights, 0)).groupby(y.repeat(weights)).std()
    assert_allclose(report(X * units, y, weights).deviations, expected * units)


def test_error_is_weighted_by_the_priors(gaussians):
    X, y = gaussians((200, 200), apart=0.4)
    r = report(X, y, priors=[0.98, 0.02])
    predicted = LDA(shrinkage=None, priors=[0.98, 0.02]).fit(X, y).predict(X)
    for name, labels in ("resubstitution", predicted), ("leave_one_out", r.leave_one_out.labels):
        expected = 0.98 * labels[y == 0].mean() + 0.02 * (1 - labels[y == 1]).mean()
        assert_allclose(r.errors[name], [(labels != y).mean(), expected, expected])
        assert r.errors[name].error_rate > 10 * expected
        assert f"Error weighted by the priors: {expected:.2%}." in str(r)
    assert "weighted by the priors" not in str(report(X, y))


def test_costs_steer_every_prediction(gaussians):
    X, y = gaussians(apart=0.4)
    costs = np.array([[0, 1, 2], [1, 0, 1], [9, 7, 0]])
    r = report(X, y, costs=pd.DataFrame(costs).loc[[2, 0, 1], [1, 2, 0]])
    model = LDA(shrinkage=None, costs=costs).fit(X, y)
    predicted = model.predict(X)
    assert (predicted != report(X, y).casewise.predicted).any()
    assert_array_equal(r.costs, costs)
    assert_array_equal(r.casewise.predicted, predicted)
    assert_array_equal(r.resubstitution.confusion, pd.crosstab(y, predicted))
    assert_array_equal(r.leave_one_out.labels, model.leave_one_out(X, y).labels)
    assert r.errors["resubstitution"].expected_cost == pytest.approx(costs[y, predicted].mean())
    assert f"Expected cost of a row: {costs[y, predicted].mean():.4g}." in str(r)
    with pytest.raises(discrim.InvalidParameterError, match="costs"):
        report(X, y, costs=[[0, 1], [1, 0]], leave_one_out=False)


def test_casewise_typicality_leaves_the_row_out(gaussians):
    X, y = gaussians()
    cases, model = report(X, y).casewise, LDA(shrinkage=None).fit(X, y)
    assert_allclose(cases.proba, model.predict_proba(X))
    assert_allclose(cases.squared_distance, model.mahalanobis(X)[np.arange(len(y)), y])
    for i in 0, 40, 99:
        without = typicality(model, np.delete(X, i, 0), np.delete(y, i), X[[i]], method="F")
        assert cases.typicality[i] == pytest.approx(without[0, y[i]], rel=1e-9)


def test_slipped_decimal_point_is_named_by_its_index(gaussians):
    X, y = gaussians()
    X[57, 2] += 30
    frame = pd.DataFrame(X, index=[f"crab {i}" for i in range(len(y))])
    r = report(frame, y, np.arange(len(y)) > 4)
    assert_array_equal(r.casewise.rows, np.arange(5, len(y)))
    assert r.to_frames()["casewise"].typicality.idxmin() == "crab 57"
    assert str(r).split("Least typical rows")[1].splitlines()[3].startswith("crab 57 ")


@pytest.mark.parametrize("p", [3, 12])  # Skewness has one route for p² < n, and another for more.
def test_mardia_is_the_definition(gaussians, p):
    X, y = gaussians(p=p)
    X, n = np.exp(X / 3), len(y)
    residuals = X - pd.DataFrame(X).groupby(y).transform("mean").to_numpy()
    g = residuals @ np.linalg.inv(residuals.T @ residuals / n) @ residuals.T
    chi2, df = (g**3).sum() / (6 * n), p * (p + 1) * (p + 2) / 6
    found = report(X, y).mardia
    expected = (g**3).mean(), chi2, df, stats.chi2.sf(chi2, df), (g.diagonal() ** 2).mean()
    assert_allclose(found[:5], expected, rtol=1e-9)
    assert found.kurtosis_p_value == pytest.approx(2 * stats.norm.sf(abs(found.z)))


def test_kurtosis_is_standard_on_normal_classes(gaussians):
    draws = (gaussians([20] * 5, p=10, seed=seed) for seed in range(300))
    z = [report(X, y, leave_one_out=False, casewise=False).mardia.z for X, y in draws]
    assert abs(np.mean(z)) < 0.2  # The large-sample formula is out by 0.7.
    assert 0.85 < np.std(z) < 1.15


def test_costly_tables_are_asked_for_on_large_data(gaussians):
    X, y = gaussians((3000, 3000), p=80)
    r = report(X, y, leave_one_out=False)
    assert (r.casewise, r.mardia) == (None, None)
    assert "casewise=True" in r.absent["casewise"]
    tracemalloc.start()
    r = report(X, y, leave_one_out=False, casewise=True, mardia=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(y) ** 2 / 4
    assert len(r.casewise.rows) == len(y)
    assert r.mardia.skewness_p_value > 0.001
    assert set(report(X[::9], y[::9], casewise=False, mardia=False).absent) == {
        "casewise",
        "mardia",
    }


def test_deviations_of_large_data_are_given_where_they_are_free(gaussians):
    assert report(*gaussians((3000, 3000)), leave_one_out=False).deviations is not None
    X, y = gaussians((3000, 3000, 3))
    r = report(X, y, leave_one_out=False)
    assert "deviations=True" in str(r)
    assert "deviations" not in r.to_frames()
    asked = report(X, y, leave_one_out=False, deviations=True)
    assert_allclose(asked.deviations, pd.DataFrame(X).groupby(y).std())


def test_tables_follow_the_levels_and_arrays_the_classes(gaussians):
    X, y = gaussians(apart=0.5)
    costs = np.array([[0, 1, 2], [1, 0, 1], [3, 2, 0]])
    options = {"priors": [1, 2, 3], "costs": costs}
    numbered = report(X, np.array(["1low", "2mid", "3high"])[y], **options)
    options = {"priors": pd.Series([1, 2, 3], LEVELS), "costs": pd.DataFrame(costs, LEVELS, LEVELS)}
    r = report(X, pd.Categorical.from_codes(y, LEVELS), **options)
    assert r.classes.tolist() == ["high", "low", "mid"]
    assert r.counts.tolist() == [25, 30, 45]

    def words(text):
        return [word for word in text.split() if set(word) != {"-"}]

    expected = str(numbered)
    for k, level in enumerate(LEVELS):
        expected = expected.replace(f"{k + 1}{level}", level)
    assert words(str(r)) == words(expected)
    frames = r.to_frames()
    assert frames["leave_one_out"].index.tolist() == frames["means"].columns.tolist() == LEVELS
    for name, frame in numbered.to_frames().items():
        assert_allclose(frames[name].select_dtypes("number"), frame.select_dtypes("number"))


def test_frames_hold_the_arrays_by_label(gaussians):
    X, y = gaussians()
    r = report(X, y, feature_names=list("abcde"))
    frames, functions = r.to_frames(), r.classification_functions
    assert frames["raw"].loc["(constant)", "LD2"] == r.coefficients.constant[1]
    assert frames["structure"].loc["d", "LD1"] == r.coefficients.structure[3, 0]
    assert frames["axes"].loc["LD2", "p_value"] == r.sequential_tests.p_value[1]
    assert frames["manova"].loc["Roy", "F"] == r.manova["Roy"].F
    assert frames["classification_functions"].loc["b", 2] == functions.coef[2, 1]
    assert frames["casewise"].loc[7, "P(1)"] == r.casewise.proba[7, 1]
    assert not np.shares_memory(frames["structure"].to_numpy(), r.coefficients.structure)
    wide = report(*gaussians((4, 4), p=30)).to_frames()
    assert list(wide) == ["classes", "means", "deviations", "univariate"]


def test_only_the_frames_need_pandas():
    code = (
        "import sys; sys.modules['pandas'] = None; from discrim.stats import report; "
        "r = report([[0], [1], [3], [4], [6], [9]], [0, 0, 0, 1, 1, 1]); print(r); r.to_frames()"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "Class means" in done.stdout
    assert "pandas" in done.stderr.splitlines()[-1]


def test_groups_are_left_out_whole(gaussians):
    X, y = gaussians((10, 10, 10), p=12, apart=0)
    X, y, groups = X.repeat(3, 0), y.repeat(3), np.arange(90) // 3
    X += np.random.default_rng(0).normal(scale=0.1, size=X.shape)
    r = report(X, y, groups=groups)
    expected = LDA(shrinkage=None).leave_one_out(X, y, groups=groups)
    assert_array_equal(r.leave_one_out.proba, expected.proba)
    assert r.leave_one_out.error_rate > report(X, y).leave_one_out.error_rate + 0.2
    assert "whole groups" in str(r)
    assert "without a group" in report(X, y, groups=np.arange(90) < 5).absent["leave_one_out"]
