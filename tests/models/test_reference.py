"""Agreement with R's MASS and with published tables."""

import numpy as np
import pytest
from oracle import SOLVERS, assert_close, assert_close_up_to_sign
from reference_data import FULL_RANK, WIDE, load, published

from discrim import LDA, QDA, ComputationError, ThinDataWarning


def assert_outcome(proba, block, tolerance):
    assert_close(proba[:50], block["posterior"], tolerance)
    assert_close(proba[block["spread_rows"]], block["posterior_spread"], tolerance)
    assert proba.argmax(axis=1).tolist() == block["class"]


def assert_fit(model, data, block, tolerance):
    assert_outcome(model.predict_proba(data.X), block, tolerance)
    assert (model.predict(data.X) != data.y).sum() == block["errors"]
    if data.X_test is not None:
        assert_outcome(model.predict_proba(data.X_test), block["test"], tolerance)


def options(variant, data):
    priors = np.arange(1, len(data.expected["classes"]) + 1)
    return {"lda": {}, "lda_prior": {"priors": priors}, "lda_mle": {"unbiased": False}}[variant]


def confusion(y, predicted):
    classes = np.unique(y)
    return [[((y == a) & (predicted == b)).sum() for b in classes] for a in classes]


VARIANTS = ["lda", "lda_prior", "lda_mle"]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", FULL_RANK + WIDE)
def test_lda_matches_mass(name, variant, solver):
    data = load(name)
    block, tolerance = data.expected[variant], 1e-6 if name in WIDE or solver == "lsqr" else 1e-8
    model = LDA(solver=solver, shrinkage=None, **options(variant, data)).fit(data.X, data.y)
    assert model.rank_ == data.expected["within_rank"]
    assert_fit(model, data, block, tolerance)
    recorded = len(block["means"][0])  # For wide data, only the first columns.
    assert_close(model.means_[:, :recorded], block["means"], 1e-12)
    assert_close_up_to_sign(model.transform(data.X[:50]), block["scores"], tolerance)
    variances = np.square(block["svd"])
    assert_close(model.explained_variance_ratio_, variances / variances.sum(), tolerance)

    dimensions = range(1, len(block["svd"]) + 1)
    errors = [(model.predict(data.X, n_components=d) != data.y).sum() for d in dimensions]
    assert errors == block["errors_by_dimen"]
    first_axis = model.predict_proba(data.X[:50], n_components=1)
    assert_close(first_axis, block["posterior_dimen1"], tolerance)


@pytest.mark.parametrize("name", FULL_RANK)
def test_other_priors_need_no_refit(name):
    data = load(name)
    model = LDA(shrinkage=None).fit(data.X, data.y)
    proba = model.predict_proba(data.X, **options("lda_prior", data))
    assert_outcome(proba, data.expected["lda_prior"], 1e-8)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", FULL_RANK)
def test_leave_one_out_matches_mass(name, variant):
    data = load(name)
    result = LDA(shrinkage=None, **options(variant, data)).leave_one_out(data.X, data.y)
    for block in filter(None, map(data.expected[variant].get, ["cv", "cv_refit"])):
        assert_outcome(result.proba, block, 1e-8)
        assert result.confusion.tolist() == block["confusion"]
        assert result.error_rate == pytest.approx(block["errors"] / len(data.X))
    assert not result.refitted.any()


@pytest.mark.parametrize("name", WIDE)
def test_wide_leave_one_out_matches_real_refits_in_r(name):
    data = load(name)
    result = LDA(shrinkage=None).leave_one_out(data.X, data.y)
    assert_outcome(result.proba, data.expected["lda"]["cv_refit"], 1e-6)


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("name", ["tissue", "khan", "mayonnaise"])
def test_default_is_accurate_on_wide_data(name, copies):
    data = load(name)
    with pytest.warns(ThinDataWarning):
        model = LDA().fit(np.tile(data.X, (copies, 1)), np.tile(data.y, copies))
    assert model.score(data.X_test, data.y_test) >= 0.95


@pytest.mark.parametrize("name", FULL_RANK + WIDE)
def test_qda_matches_mass(name):
    data, model = load(name), QDA(shrinkage=None)
    block = data.expected["qda"]
    if "error" in block:
        with pytest.raises(ComputationError, match="singular"):
            model.fit(data.X, data.y)
        with pytest.warns(ThinDataWarning):
            assert QDA().fit(data.X, data.y).score(data.X, data.y) > 0.5
        return
    assert_fit(model.fit(data.X, data.y), data, block, 1e-8)
    assert_close(model.log_det_, block["ldet"], 1e-8)
    left_out = model.leave_one_out(data.X, data.y).proba
    for key in {"cv", "cv_refit"} & block.keys():
        assert_outcome(left_out, block[key], 1e-8)


def test_islr_default_tables():
    data, values = load("default"), published()["islr_default"]["values"]
    model = LDA(shrinkage=None).fit(data.X, data.y)
    assert confusion(data.y, model.predict(data.X)) == values["confusion_threshold_0.5"]
    costly = model.predict(data.X, costs=[[0, 1], [4, 0]])
    assert confusion(data.y, costly) == values["confusion_threshold_0.2"]


def test_islr_smarket():
    data, values = load("smarket"), published()["islr_smarket"]["values"]
    lda, qda = LDA(shrinkage=None).fit(data.X, data.y), QDA(shrinkage=None).fit(data.X, data.y)
    assert_close(lda.priors_, values["prior"], 5e-7)
    assert_close(lda.means_, values["means"], 5e-9)
    assert_close_up_to_sign(lda.scalings_[:, 0], values["scaling"], 5e-7)
    assert confusion(data.y_test, lda.predict(data.X_test)) == values["lda_test_confusion"]
    assert confusion(data.y_test, qda.predict(data.X_test)) == values["qda_test_confusion"]


def test_esl_vowel():
    data, table = load("vowel"), published()["esl_vowel_table_4_1"]["values"]
    model = LDA(shrinkage=None).fit(data.X, data.y)
    assert_close(1 - model.score(data.X, data.y), table["lda_train_error"], 5e-8)
    assert_close(1 - model.score(data.X_test, data.y_test), table["lda_test_error"], 5e-8)
    qda = QDA(shrinkage=None).fit(data.X, data.y)
    assert_close(1 - qda.score(data.X, data.y), table["qda_train_error"], 5e-9)
    figure = published()["esl_vowel_figure_4_10"]["values"]
    for key, X, y in [("train", data.X, data.y), ("test", data.X_test, data.y_test)]:
        errors = [(model.predict(X, n_components=d) != y).mean() for d in range(1, 11)]
        assert_close(errors, figure[f"{key}_error_by_dimen"], 5e-8)


def test_sas_and_matlab_on_iris():
    X, y = load("iris")[:2]
    sas = published()["sas_discrim_iris_qda"]["values"]
    qda = QDA(shrinkage=None)
    assert_close(1 - qda.fit(X, y).score(X, y), sas["resubstitution_error"], 5e-5)
    assert_close(qda.leave_one_out(X, y).error_rate, sas["leave_one_out_error"], 5e-5)
    model = LDA(shrinkage=None).fit(X, y)
    errors = published()["matlab_iris"]["values"]["resubstitution_errors"]
    assert (model.predict(X) != y).sum() == errors
    distances = published()["sas_candisc_iris_distances"]["values"]["squared_distance"]
    np.testing.assert_allclose(model.mahalanobis(model.means_), distances, rtol=0, atol=5e-6)
