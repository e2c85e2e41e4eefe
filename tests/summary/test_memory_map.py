"""A memory-mapped array is read in place."""

import tracemalloc

import numpy as np
import pytest

from discrim import LDA, QDA, ClassStatistics


@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f4", "C"), ("f8", "F")])
@pytest.mark.parametrize("model", [LDA(), LDA(shrinkage="auto"), QDA()], ids=repr)
def test_fit_and_prediction_make_no_copy(model, dtype, order, blobs, tmp_path):
    X, y = blobs(30_000, 90, condition=1)
    X = X.astype(dtype, order=order)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    expected = model.fit(X, y).predict_proba(X)

    tracemalloc.start()  # NumPy reports its allocations to it.
    try:
        ClassStatistics().update(mapped, y)
        model.fit(mapped, y).predict(mapped)
        proba = model.predict_proba(mapped)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 4
    np.testing.assert_array_equal(proba, expected)


@pytest.mark.parametrize("n", [30, 600])
@pytest.mark.parametrize("solver", ["svd", "lsqr"])
def test_a_model_does_not_read_the_file_later(n, solver, blobs, tmp_path):
    X, y = blobs(n, 40)
    mapped = np.memmap(tmp_path / "X.bin", X.dtype, "w+", shape=X.shape)
    mapped[:] = X
    model, expected = (LDA(solver=solver, shrinkage=0.1).fit(rows, y) for rows in (mapped, X))
    mapped[:] = np.nan
    np.testing.assert_array_equal(model.transform(X), expected.transform(X))
    np.testing.assert_array_equal(model.covariance_, expected.covariance_)
