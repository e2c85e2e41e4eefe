"""Parameters, state and memory."""

import copy
import gc
import inspect
import pickle
import tracemalloc
import warnings
import weakref

import numpy as np
import pytest
from oracle import SOLVERS, blobs

from discrim import LDA, QDA, InvalidParameterError, NotFittedError, Shrinkage, ThinDataWarning

X, y = blobs([20, 20, 20], 3)


@pytest.mark.parametrize(
    "bad",
    [
        {"n_components": 1.5},
        {"n_components": True},
        {"solver": None},
        {"shrinkage": True},
        {"shrinkage": "lw"},
        {"shrinkage": Shrinkage.Manual},
        {"ridge": -1},
        {"ridge": np.inf},
        {"unbiased": "no"},
        {"min_class_size": 0},
        {"pca_components": 0},
    ],
    ids=str,
)
def test_parameters_are_checked_when_set(bad):
    ((name, value),) = bad.items()
    model = LDA()
    for call in (
        lambda: LDA(**bad),
        lambda: model.set_params(priors="uniform", **bad),
        lambda: setattr(model, name, value),
    ):
        with pytest.raises(InvalidParameterError) as caught:
            call()
        assert caught.value.name == name
    assert repr(model) == "LDA()"


def test_repr_shows_what_differs():
    assert repr(LDA(2, solver="eigen", shrinkage=0.5)) == (
        "LDA(n_components=2, solver=DiscriminantSolver.Eigen, "
        "shrinkage=Shrinkage.Manual(0.5, target='identity'))"
    )
    assert len(repr(QDA(priors=np.ones(500)))) < 80
    with pytest.raises(InvalidParameterError, match="reg_param"):
        QDA().set_params(reg_param=0.1)


@pytest.mark.parametrize(
    "name",
    [
        "classes_",
        "priors_",
        "means_",
        "xbar_",
        "scalings_",
        "coef_",
        "intercept_",
        "explained_variance_ratio_",
        "covariance_",
    ],
)
def test_fitted_arrays_are_read_only(name):
    with pytest.raises(NotFittedError):
        getattr(LDA(), name)
    with pytest.raises(ValueError, match="read-only"):
        getattr(LDA().fit(X, y), name)[0] = 0


def test_a_warning_raised_as_an_error_leaves_the_model_as_it_was():
    model = LDA().fit(X, y)
    with warnings.catch_warnings(action="error"), pytest.raises(ThinDataWarning):
        model.fit(*blobs([3, 3], 9))
    assert model.n_features_in_ == 3


def test_copies_are_independent():
    model = LDA().fit(X, y)
    twin = copy.deepcopy(model).set_params(ridge=1.0).partial_fit(X + 1, y)
    assert model.ridge == 0
    assert np.allclose(twin.means_, model.means_ + 0.5)


@pytest.mark.parametrize(
    "model",
    [
        *(LDA(solver=s, shrinkage=0.1) for s in SOLVERS),
        LDA(pca_components=2),
        QDA(shrinkage="auto", pooling=0.1),
    ],
    ids=repr,
)
@pytest.mark.parametrize("p", [3, 100])
def test_a_model_lets_go_of_the_training_data(model, p):
    X, y = blobs([20, 20, 20], p)
    queries = X[:5].copy()
    expected = copy.copy(model).fit(X, y).mahalanobis(queries)
    gc.disable()
    try:
        model.fit(X, y)
        X[:] = 0
        alive = weakref.ref(X)
        del X
        assert alive() is None
    finally:
        gc.enable()
    assert np.array_equal(model.mahalanobis(queries), expected)


def peak_of(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_arrays_that_a_tall_fit_and_a_prediction_make():
    X, y = blobs([20_000] * 3, 100)
    model = LDA()
    assert peak_of(lambda: model.fit(X, y)) < 4 * len(X) + 8 * 8 * 100**2
    assert peak_of(lambda: model.predict(X)) < 1.05 * y.nbytes


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_arrays_that_a_wide_fit_makes(dtype):
    X, y = blobs([50] * 4, 20_000)
    X = X.astype(dtype)
    with pytest.warns(ThinDataWarning):
        assert peak_of(lambda: LDA().fit(X, y)) < 2 * X.nbytes


def test_a_covariance_that_cannot_fit_in_memory_is_refused_at_once():
    huge = np.broadcast_to(np.float32(1), (2_000_010, 1_000_000))
    with pytest.raises(MemoryError, match="1,000,000 × 1,000,000"):
        LDA().fit(huge, np.arange(len(huge)) % 2)
    with pytest.raises(MemoryError, match="does not need"):
        _ = LDA(shrinkage=0.5).fit(*blobs([2, 2], 1_000_000)).covariance_


class Slotted(LDA):
    __slots__ = ("note", "seen_")

    def fit(self, X, y):
        self.seen_ = self.rows_ = len(y)
        return super().fit(X, y)


def test_a_subclass_with_slots_is_copied_and_pickled():
    model = Slotted(1).fit(X, y)
    model.note = "kept"
    for twin in (copy.copy(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert (twin.note, twin.seen_, twin.rows_) == ("kept", 60, 60)
        assert np.array_equal(twin.transform(X), model.transform(X))
        assert twin._lock is not model._lock


def test_a_new_model_keeps_nothing_that_a_subclass_learnt():
    model = Slotted().fit(X, y)
    model.note = "kept"
    for twin in (model.__sklearn_clone__(), model.with_solver("eigen")):
        assert twin.note == "kept"
        assert not hasattr(twin, "seen_")
        assert not hasattr(twin, "rows_")
    assert model.seen_ == model.rows_ == 60


def test_models_do_not_share_their_mappings():
    model = LDA(priors={0: 0.5, 1: 0.5}, costs={0: {0: 0, 1: 1}, 1: {0: 1, 1: 0}})
    for twin in (model.__sklearn_clone__(), copy.copy(model)):
        twin.priors[0] = twin.costs[0][1] = twin.get_params()["costs"][0][1] = 0.9
    assert (model.priors[0], model.costs[0][1]) == (0.5, 1)


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_the_constructor_shows_no_private_class(kind):
    with pytest.raises(TypeError, match=rf"^{kind.__name__}.__init__\(\) got an unexpected"):
        kind(bad=1)
    assert "Parameter" not in str(inspect.signature(kind))
