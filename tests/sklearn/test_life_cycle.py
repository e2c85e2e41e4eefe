"""The adapters' input, streams, pickles, and place in scikit-learn's machinery."""

import copy
import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from oracle import correlated
from sklearn import discriminant_analysis
from sklearn.base import clone
from sklearn.covariance import OAS
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn_version import QDA_HAS_SOLVERS

import discrim
from discrim.sklearn import LinearDiscriminantAnalysis as Linear
from discrim.sklearn import QuadraticDiscriminantAnalysis as Quadratic

X, y = correlated([60, 45, 75], 4)
FRAME = pd.DataFrame(X, columns=list("abcd"), index=np.arange(len(X))[::-1])
WEIGHTS = np.random.default_rng(0).random(len(y))

kinds = pytest.mark.parametrize("kind", [Linear, Quadratic])
STREAMS = [
    Linear(),
    Linear(solver="lsqr", shrinkage=0.2),
    Linear(solver="eigen", priors=[0.2, 0.3, 0.5]),
    Linear(shrinkage="oas"),
    Quadratic(),
    Quadratic(shrinkage=0.1, reg_param=0.1),
]


def assert_same_posteriors(first, second, rows=X):
    assert_allclose(first.predict_proba(rows), second.predict_proba(rows), rtol=0, atol=1e-10)


@kinds
def test_the_signature_is_scikit_learns(kind):
    def described(cls):
        return [(p.name, p.kind, p.default) for p in inspect.signature(cls).parameters.values()]

    ours = described(kind)
    if kind is Quadratic and not QDA_HAS_SOLVERS:
        ours = [p for p in ours if p[0] not in ("solver", "shrinkage", "covariance_estimator")]
    assert ours == described(getattr(discriminant_analysis, kind.__name__))


@kinds
@pytest.mark.parametrize(
    "parameters",
    [
        {"solver": "qr"},
        {"shrinkage": 1.5},
        {"shrinkage": "some"},
        {"tol": -1},
        {"store_covariance": "yes"},
        {"covariance_estimator": 3},
        {"covariance_estimator": OAS(), "shrinkage": "auto"},
    ],
)
def test_parameters_are_checked_at_fit(kind, parameters):
    model = kind(**parameters)
    with pytest.raises(discrim.InvalidParameterError, match=next(iter(parameters))):
        model.fit(X, y)


@kinds
@pytest.mark.parametrize("error", [NotFittedError, discrim.NotFittedError])
def test_unfitted(kind, error):
    with pytest.raises(error):
        kind().predict(X)
    assert not hasattr(kind(), "means_")


@kinds
def test_a_failed_fit_and_new_parameters_change_no_result(kind):
    model = kind().fit(FRAME, y)
    expected = model.decision_function(FRAME)
    with pytest.raises(discrim.NonFiniteError):
        model.set_params(solver="eigen", shrinkage=0.5).fit(np.where(X > 3, np.nan, X)[:, :2], y)
    assert_array_equal(model.decision_function(FRAME), expected)
    assert model.feature_names_in_.tolist() == list("abcd")


@kinds
@pytest.mark.parametrize("frame", [FRAME, pl.DataFrame(X, schema=list("abcd"))], ids=type)
def test_frames(kind, frame):
    labels = np.array(["x", "y", "z"])[y]
    model = kind().fit(frame, pd.Series(labels))
    assert_array_equal(model.predict(frame), kind().fit(X, labels).predict(X))
    assert model.score(frame, labels) == np.mean(model.predict(frame) == labels)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("dcba")])
    with pytest.warns(UserWarning, match="valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(pd.DataFrame(X), y), "feature_names_in_")


def test_bad_frames():
    with pytest.raises(discrim.InvalidInputError, match="column 'b'"):
        Linear().fit(FRAME.assign(b="text"), y)
    with pytest.raises(TypeError, match="string names"):
        Linear().fit(FRAME.rename(columns={"a": 0}), y)


@pytest.mark.parametrize("model", STREAMS, ids=str)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_a_stream_matches_one_fit(model, weights, first):
    order = np.concatenate([np.arange(40), 40 + np.argsort(y[40:])])
    cuts = [40, 41, 41, 70, 150] if first == "fit" else [1, 2, 2, 9, 40, 150]
    stream = clone(model)
    for index, chunk in enumerate(np.split(order, cuts)):
        method = getattr(stream, "partial_fit" if index else first)
        method(X[chunk], y[chunk], sample_weight=None if weights is None else weights[chunk])
        if index:
            stream = pickle.loads(pickle.dumps(stream))
    assert_same_posteriors(stream, clone(model).fit(X, y, weights))


@kinds
def test_a_stream_solves_only_when_asked(kind):
    model = kind().partial_fit(X[y == 0], y[y == 0], classes=[0, 1, 2])
    assert (model.classes_.tolist(), model.n_features_in_) == ([0], 4)
    with pytest.raises(discrim.InvalidInputError, match="one class"):
        model.predict(X)
    assert model.partial_fit(X[y == 1], y[y == 1]).predict_proba(X).shape == (len(X), 2)
    assert_same_posteriors(model.partial_fit(X[y == 2], y[y == 2]), kind().fit(X, y))


@kinds
def test_a_bad_chunk_changes_nothing(kind):
    model = kind().partial_fit(X, y)
    with pytest.raises(discrim.NonFiniteError):
        model.partial_fit(np.where(X > 3, np.nan, X), y)
    with pytest.raises(ValueError, match="3 features"):
        model.partial_fit(X[:, :3], y)
    with pytest.raises(discrim.InvalidInputError, match=r"\[3\] are not among"):
        model.partial_fit(X, y + 1, classes=[0, 1, 2])
    assert_same_posteriors(model, kind().fit(X, y))


@kinds
@pytest.mark.parametrize("rule", [{"shrinkage": "auto"}, {"covariance_estimator": OAS()}])
def test_rules_that_need_the_rows(kind, rule):
    wide, labels = correlated([12, 15], 20)
    thin = kind(**rule).partial_fit(wide[:9], labels[:9]).partial_fit(wide[9:], labels[9:])
    assert_same_posteriors(thin, kind(**rule).fit(wide, labels), wide)

    tall = kind(**rule).partial_fit(X, y)
    with pytest.raises(discrim.InvalidInputError, match='shrinkage="oas"'):
        tall.predict(X)
    tall.set_params(shrinkage="oas", covariance_estimator=None).partial_fit([], [])
    assert_same_posteriors(tall, kind(shrinkage="oas").fit(X, y))


@pytest.mark.parametrize(
    "model",
    [Linear(), Linear("lsqr", 0.1), Linear("eigen", "auto"), Quadratic(reg_param=0.1)],
    ids=str,
)
@pytest.mark.parametrize("p", [4, 25, 100])
def test_a_fit_keeps_no_row_in_its_pickle_and_none_of_the_users_memory(model, p):
    rows, labels = correlated([12, 18, 15], p)
    given = rows.copy()
    model, expected = clone(model).fit(given, labels), clone(model).fit(rows, labels)
    given[:] = np.nan
    blob = pickle.dumps(model)
    assert not any(value.tobytes() in blob for value in rows.ravel())
    loaded = pickle.loads(blob)
    assert_array_equal(loaded.predict_proba(rows), model.predict_proba(rows))
    assert_allclose(loaded.decision_function(rows), expected.decision_function(rows))
    if isinstance(model, Linear):
        assert_allclose(loaded.transform(rows), expected.transform(rows))


@kinds
def test_copies_go_their_own_way(kind):
    model = kind().fit(X[:90], y[:90])
    for twin in (copy.copy(model), copy.deepcopy(model)):
        assert_same_posteriors(twin.partial_fit(X[90:], y[90:]), kind().fit(X, y))
    assert_same_posteriors(model, kind().fit(X[:90], y[:90]))


@kinds
def test_a_pickle_made_after_fit_cannot_continue(kind):
    loaded = pickle.loads(pickle.dumps(kind().fit(X, y)))
    with pytest.raises(discrim.InvalidInputError, match="begin with partial_fit"):
        loaded.partial_fit(X, y)


@pytest.mark.parametrize(
    ("model", "matrices"),
    [
        (Linear(), 0),
        (Linear(shrinkage="auto"), 0),
        (Linear(priors=[0.2, 0.8], store_covariance=True), 1),
        (Linear("lsqr", "auto"), 2),  # The covariance and its whitening.
        (Linear("eigen", priors=[0.2, 0.8]), 2),
        (Quadratic(), 4),
    ],
    ids=str,
)
def test_a_pickle_made_after_fit_holds_no_scatter(model, matrices):
    rows, labels = correlated([300, 300], 60)
    model = clone(model).fit(rows, labels)
    blob = pickle.dumps(model)
    assert len(blob) < (matrices + 0.5) * 60 * 60 * 8
    loaded = pickle.loads(blob)
    for name in ("coef_", "scalings_", "covariance_", "explained_variance_ratio_"):
        assert_array_equal(getattr(loaded, name, 0), getattr(model, name, 0))


class Inheriting(Linear):
    pass


@pytest.mark.parametrize("kind", [Linear, Inheriting])
@pytest.mark.parametrize("solver", ["svd", "lsqr", "eigen"])
def test_set_output(kind, solver):
    model = clone(kind(solver=solver).set_output(transform="pandas"))
    for result in (model.fit_transform(FRAME, y), model.transform(FRAME)):
        assert result.columns.tolist() == [f"{kind.__name__.lower()}{j}" for j in range(2)]
        assert result.index.equals(FRAME.index)
        assert_allclose(result, Linear(solver=solver).fit_transform(X, y))
    pipeline = make_pipeline(StandardScaler(), kind()).set_output(transform="polars")
    assert isinstance(pipeline.fit(FRAME, y).transform(FRAME), pl.DataFrame)


@kinds
def test_metadata_routing(kind):
    train, test = np.arange(120), np.arange(120, len(y))
    expected = kind().fit(X[train], y[train], WEIGHTS[train])
    with sklearn.config_context(enable_metadata_routing=True):
        model = kind().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        model.set_partial_fit_request(sample_weight=True, classes=True)
        result = cross_validate(
            model, X, y, cv=[(train, test)], params={"sample_weight": WEIGHTS},
            return_estimator=True,
        )  # fmt: skip
        pipeline = make_pipeline(model).fit(X[train], y[train], sample_weight=WEIGHTS[train])
        assert_same_posteriors(pipeline, expected)
        with pytest.raises(sklearn.exceptions.UnsetMetadataPassedError):
            make_pipeline(kind()).fit(X, y, sample_weight=WEIGHTS)
    assert_same_posteriors(result["estimator"][0], expected)
    right = expected.predict(X[test]) == y[test]
    assert result["test_score"][0] == pytest.approx(np.average(right, weights=WEIGHTS[test]))


def test_searches_and_selectors_agree_with_scikit_learn():
    theirs = discriminant_analysis.LinearDiscriminantAnalysis
    grid = {"shrinkage": [None, 0.5, "auto"], "solver": ["lsqr", "eigen"]}
    for scoring in (None, "roc_auc"):
        found, expected = (
            GridSearchCV(kind(), grid, scoring=scoring, cv=3).fit(X, y == 0).cv_results_
            for kind in (Linear, theirs)
        )
        assert_allclose(found["mean_test_score"], expected["mean_test_score"])
    assert_array_equal(RFE(Linear()).fit(X, y).ranking_, RFE(theirs()).fit(X, y).ranking_)


@kinds
def test_the_notebook_view(kind):
    for model in (kind(), kind().fit(X, y)):
        assert kind.__name__ in model._repr_html_()


@pytest.mark.parametrize("kind", [Linear, Quadratic, discrim.LDA, discrim.QDA])
@pytest.mark.parametrize("collect", [set, iter, dict.fromkeys, np.array, pl.Series])
def test_classes_may_be_any_collection(kind, collect):
    assert kind().partial_fit(X, y, classes=collect([0, 1, 2])).classes_.tolist() == [0, 1, 2]
    with pytest.raises(discrim.InvalidInputError, match=r"\[2\] are not among"):
        kind().partial_fit(X, y, classes=collect([0, 1]))
    with pytest.raises(discrim.InvalidInputError, match="must hold labels"):
        kind().partial_fit(X, y, classes=[[0, 1], [2]])
