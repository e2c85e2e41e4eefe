"""Compare two builds over a sweep of shapes, solvers, shrinkages and interfaces.

    OLD/bin/python tests/release/same_results.py record old.pickle
    NEW/bin/python tests/release/same_results.py record new.pickle
    python tests/release/same_results.py compare old.pickle new.pickle [PATTERN TO LEAVE OUT]

Run it on a change that should not alter any result. Errors and warnings count as results.
"""

import itertools
import pickle
import re
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np

TOLERANCE = 1e-12
METHODS = ["predict", "predict_proba", "predict_log_proba", "mahalanobis", "transform"]
VALUES = ["means_", "priors_", "covariance_", "rank_", "scalings_", "log_det_"]
SCORES = ["decision_function", "coef_", "intercept_"]


def data_sets():
    rng = np.random.default_rng(0)
    for n, p, classes in [(90, 1, 2), (300, 7, 3), (50, 30, 2), (24, 70, 4), (400, 5, 40)]:
        y = np.arange(n) % classes
        X = (rng.normal(size=(n, p)) + rng.normal(size=(classes, p))[y] / 2) * rng.lognormal(size=p)
        X += X[:, :1]
        yield f"{n}x{p}", X, y, None
        if p in (7, 70):
            yield f"{n}x{p} weighted", X, y, rng.integers(4, size=n) + (np.arange(n) < 12)
            yield f"{n}x{p} redundant", np.c_[X, X[:, 0] - X[:, 1], np.ones(n)], y, None
            yield f"{n}x{p} leaky", np.c_[X, y], y, None
            yield f"{n}x{p} float32", (X + 100).astype(np.float32), y, None
            yield f"{n}x{p} copies", np.tile(X, (3, 1)), np.tile(y, 3), None


def models():
    from discrim import LDA, QDA, Shrinkage
    from discrim.sklearn import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

    shrinkages = ["adaptive", None, 0.2, Shrinkage.Manual(0.01, "diagonal"), "auto", "oas", "cv"]
    for solver, shrinkage in itertools.product(["svd", "eigen", "lsqr"], shrinkages):
        yield partial(LDA, solver=solver, shrinkage=shrinkage)
        yield partial(LinearDiscriminantAnalysis, solver=solver, shrinkage=shrinkage)
    for shrinkage in shrinkages:
        yield partial(LDA, shrinkage=shrinkage, ridge=0.01, priors="uniform", unbiased=False)
        yield partial(LDA, shrinkage=shrinkage, pca_components=4)
        for pooling in (0.0, 0.4):
            yield partial(QDA, shrinkage=shrinkage, pooling=pooling)
            yield partial(QuadraticDiscriminantAnalysis, shrinkage=shrinkage, reg_param=pooling)
    for solver, shrinkage in itertools.product(["svd", "eigen"], [None, 0.2, "auto"]):
        options = {"priors": [0.2, 0.3, 0.5], "store_covariance": True}
        yield partial(LinearDiscriminantAnalysis, solver=solver, shrinkage=shrinkage, **options)


def by_fit(model, X, y, weights):
    return model.fit(X, y, weights)


def by_stream(model, X, y, weights):
    for part in np.array_split(np.arange(len(y)), 5):
        model.partial_fit(
            X[part], y[part], sample_weight=None if weights is None else weights[part]
        )
    return model


def by_pickle(model, X, y, weights):
    return pickle.loads(pickle.dumps(model.fit(X, y, weights)))


def by_sparse(model, X, y, weights):
    from scipy.sparse import csr_array

    return model.fit(csr_array(X), y, weights)


def by_file(model, X, y, weights):
    with tempfile.TemporaryDirectory() as folder:
        model.fit(X, y, weights).save_to_path(f"{folder}/model", resumable=True)
        return model.load_from_path(f"{folder}/model")


def by_dask(model, X, y, weights):
    import dask.array

    import discrim.dask

    with dask.config.set(scheduler="sync"):
        return discrim.dask.fit(model, dask.array.from_array(X, (len(X) // 3, -1)), y, weights)


def attempt(results, key, call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value = call()
        except (ValueError, ArithmeticError) as error:
            value, results[key] = None, type(error).__name__
    results[f"{key} warnings"] = " ".join(sorted({w.category.__name__ for w in caught}))
    return value


def answers(model, X):
    is_adapter = not hasattr(model, "mahalanobis")
    found = {"predict": model.predict(X)}
    for name in METHODS + VALUES + SCORES * is_adapter:
        if hasattr(model, name):
            value = getattr(model, name)
            found[name] = np.asarray(value(X) if callable(value) else value)
    return found


def record(path):
    from discrim.stats import report, stepwise

    results = {}
    for name, X, y, weights in data_sets():
        for make in models():
            label, core = (
                f"{name} {make.func.__name__} {make.keywords}",
                len(make.func.__name__) == 3,
            )
            ways = [by_fit, by_stream, by_pickle, by_sparse] + [by_file, by_dask] * core
            for way in ways:
                key = f"{label} {way.__name__}"
                call = lambda: answers(way(make(), X, y, weights), X[:9] * 0.9)  # noqa: B023, E731
                for what, value in (attempt(results, key, call) or {}).items():
                    results[f"{key} {what}"] = value
            if core and len(y) <= 90:
                call = partial(make().leave_one_out, X, y, weights)
                if result := attempt(results, f"{label} leave_one_out", call):
                    results[f"{label} leave_one_out"] = result.proba
        for tables in (report, stepwise):
            if result := attempt(
                results, f"{name} {tables.__name__}", partial(tables, X, y, weights)
            ):
                results[f"{name} {tables.__name__}"] = result.to_text()
    Path(path).write_bytes(pickle.dumps(results))


def gap(old, new):
    if type(old) is not type(new) or np.shape(old) != np.shape(new):
        return np.inf
    if isinstance(old, str) or old.dtype.kind != "f":
        return 0.0 if np.array_equal(old, new) else np.inf
    return np.abs(old - new).max(initial=0.0) / max(1.0, np.abs(old).max(initial=0.0))


def compare(first, second, left_out="^$"):
    old, new = (pickle.loads(Path(path).read_bytes()) for path in (first, second))
    keys = sorted(key for key in old.keys() | new.keys() if not re.search(left_out, key))
    gaps = {key: gap(old.get(key), new.get(key)) for key in keys}
    differ = [key for key in keys if not gaps[key] <= TOLERANCE]
    for key in differ:
        print(f"{gaps[key]:.1e} {key}")
    print(f"{len(differ):,} of {len(keys):,} results differ; largest gap {max(gaps.values()):.1e}")
    sys.exit(bool(differ))


if __name__ == "__main__":
    {"record": record, "compare": compare}[sys.argv[1]](*sys.argv[2:])
