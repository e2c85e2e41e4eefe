"""`discrim.LDA` and `discrim.QDA`, as they are, inside scikit-learn."""

import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs, correlated
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_wine
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
    cross_validate,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from discrim import LDA, QDA, InvalidParameterError, Shrinkage

pytestmark = pytest.mark.filterwarnings("ignore::discrim.ThinDataWarning")

X, y = correlated([60, 45, 75], 4)
FOLDS = list(StratifiedKFold(3).split(X, y))

kinds = pytest.mark.parametrize("kind", [LDA, QDA])


def by_hand(model, labels, measure):
    return [measure(model.fit(X[a], labels[a]), X[b], labels[b]) for a, b in FOLDS]


@kinds
@pytest.mark.parametrize("priors", [None, "uniform", [1, 2, 3], {0: 1, 1: 2, 2: 3}])
def test_clone(kind, priors):
    model = kind(shrinkage="oas", priors=priors).fit(X, y)
    twin = clone(model)
    assert type(twin) is kind
    assert is_classifier(twin)
    assert twin.get_params() == model.get_params()
    check_is_fitted(model)
    with pytest.raises(NotFittedError):
        check_is_fitted(twin)
    assert_array_equal(twin.fit(X, y).predict_log_proba(X), model.predict_log_proba(X))


@kinds
def test_as_the_last_step_of_a_pipeline(kind):
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    pipeline = make_pipeline(StandardScaler(), kind())
    pipeline.fit(X, y, **{f"{kind.__name__.lower()}__sample_weight": weights})
    expected = kind().fit(X, y, weights)
    assert_allclose(pipeline.predict_proba(X), expected.predict_proba(X), atol=1e-12)
    assert pipeline.score(X, y) == expected.score(X, y)
    assert kind.__name__ in pipeline._repr_html_()


def test_as_a_transformer_in_a_pipeline():
    frame = pd.DataFrame(X, columns=list("abcd"))
    pipeline = make_pipeline(LDA(1), KNeighborsClassifier()).fit(frame, y)
    coordinates = LDA(1).fit_transform(X, y)
    expected = KNeighborsClassifier().fit(coordinates, y).predict(coordinates)
    assert_array_equal(pipeline.predict(frame), expected)
    assert pipeline[:-1].get_feature_names_out().tolist() == ["LD1"]


@kinds
@pytest.mark.parametrize(
    ("scoring", "measure"),
    [
        (None, lambda model, X, y: np.mean(model.predict(X) == y)),
        ("neg_log_loss", lambda model, X, y: -log_loss(y, model.predict_proba(X))),
        ("roc_auc_ovr", lambda m, X, y: roc_auc_score(y, m.predict_proba(X), multi_class="ovr")),
    ],
)
def test_cross_val_score(kind, scoring, measure):
    found = cross_val_score(kind(), X, y, cv=3, scoring=scoring, error_score="raise")
    assert_allclose(found, by_hand(kind(), y, measure))


@kinds
@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: make_pipeline(StandardScaler(), m)])
@pytest.mark.parametrize("labels", [y == 0, np.where(y == 0, "yes", "no")], ids=["bool", "text"])
def test_two_class_roc_auc(kind, wrap, labels):
    found = cross_val_score(wrap(kind()), X, labels, cv=FOLDS, scoring="roc_auc")
    expected = by_hand(kind(), labels, lambda m, X, y: roc_auc_score(y, m.predict_proba(X)[:, 1]))
    assert_allclose(found, expected)


@pytest.mark.parametrize(
    ("kind", "grid"),
    [
        (LDA, {"shrinkage": [None, 0.9, "auto", Shrinkage.OAS()], "solver": ["svd", "lsqr"]}),
        (QDA, {"pooling": [0, 0.5, 1], "shrinkage": [None, 0.9]}),
    ],
)
def test_grid_search(kind, grid):
    search = GridSearchCV(kind(), grid, cv=3, error_score="raise").fit(X, y)
    expected = [
        np.mean(by_hand(kind(**parameters), y, kind.score))
        for parameters in search.cv_results_["params"]
    ]
    assert_allclose(search.cv_results_["mean_test_score"], expected)
    assert_array_equal(search.predict(X), kind(**search.best_params_).fit(X, y).predict(X))


@kinds
def test_cross_val_predict(kind):
    found = cross_val_predict(kind(), X, y, cv=FOLDS, method="predict_proba")
    for train, test in FOLDS:
        assert_allclose(found[test], kind().fit(X[train], y[train]).predict_proba(X[test]))


@kinds
@pytest.mark.parametrize(
    "wrap",
    [
        CalibratedClassifierCV,
        OneVsRestClassifier,
        lambda model: BaggingClassifier(model, random_state=0),
        lambda model: VotingClassifier([("only", model)], voting="soft"),
        lambda model: StackingClassifier([("only", model)]),
    ],
)
def test_meta_estimators(kind, wrap):
    labels = y == 0
    plain = kind(shrinkage=None).fit(X, labels).predict_proba(X)[:, 1]
    wrapped = wrap(kind(shrinkage=None)).fit(X, labels).predict_proba(X)[:, 1]
    assert np.corrcoef(plain, wrapped)[0, 1] > 0.95


@kinds
def test_joblib_may_map_a_pickle_and_a_clone_keeps_its_one_column(kind, tmp_path):
    model = clone(kind()).fit(X, y == 0)
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert loaded.decision_function(X).shape == (len(X),)
    assert_array_equal(loaded.decision_function(X), model.decision_function(X))


def test_the_core_does_not_import_scikit_learn():
    code = (
        "import sys, discrim\n"
        "for kind in discrim.LDA, discrim.QDA:\n"
        "    kind().fit([[0], [1], [3], [5], [6], [8]], [0, 0, 0, 1, 1, 1]).__sklearn_clone__()\n"
        "print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_routed_weights_reach_the_model(kind):
    X, y = blobs([30, 30], 3, separation=0.3)
    weights = 1 + np.arange(60) % 3
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(kind()).fit(X, y, sample_weight=weights)
        scores = pipeline.score(X, y), pipeline.score(X, y, sample_weight=weights)
    expected = kind().fit(X, y, weights)
    assert np.array_equal(pipeline.predict_proba(X), expected.predict_proba(X))
    assert scores == (expected.score(X, y), expected.score(X, y, weights))


def test_tools_that_read_one_class_are_not_misled_by_the_common_term():
    X, y = load_wine(return_X_y=True)
    assert cross_val_score(CalibratedClassifierCV(LDA()), X, y).mean() > 0.95
    assert cross_val_score(LDA(), X, y, scoring="average_precision").mean() > 0.98
    twin = clone(LDA()).fit(X, y)
    assert np.allclose(twin.decision_function(X), X @ twin.coef_.T + twin.intercept_)

    X, y = blobs([300, 300], 4, separation=0)
    X += np.outer(y, [2, 0, 0, 0]) + np.array([0, 0, 0, 20])
    assert RFE(LDA(), n_features_to_select=1).fit(X, y).get_support(True).tolist() == [0]


@kinds
def test_routed_groups_reach_the_model_only_on_request(kind):
    groups = np.arange(len(y)) // 15
    train, _ = next(GroupKFold(3).split(X, y, groups))

    def first_fit(model):
        options = {"cv": GroupKFold(3), "params": {"groups": groups}, "return_estimator": True}
        return cross_validate(model, X, y, **options)["estimator"][0].predict_proba(X)

    plain = kind().fit(X[train], y[train]).predict_proba(X)
    grouped = kind().fit(X[train], y[train], groups=groups[train]).predict_proba(X)
    assert not np.array_equal(plain, grouped)
    with sklearn.config_context(enable_metadata_routing=True):
        assert_array_equal(first_fit(kind().set_fit_request(groups=True)), grouped)
        assert_array_equal(first_fit(kind()), plain)
        model = kind().set_partial_fit_request(groups="g").set_score_request(sample_weight=False)
        routing = clone(model).get_metadata_routing()
        assert routing.partial_fit.requests["groups"] == "g"
        assert routing.score.requests == {"sample_weight": False}
        for bad in ({"group": True}, {"groups": 1}):
            with pytest.raises(InvalidParameterError):
                model.set_fit_request(**bad)
    with pytest.raises(InvalidParameterError, match="enable_metadata_routing"):
        kind().set_fit_request(groups=True)
