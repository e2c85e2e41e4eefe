"""The scikit-learn adapters, against scikit-learn's own classes."""

from functools import partial

import numpy as np

from .. import data
from ..case import Cases, Contest, Peer

LDA, QDA = "LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"
SOLVERS = {LDA: ["svd", "lsqr", "eigen"], QDA: ["svd", "eigen"]}


def classes_named(name):
    from sklearn import discriminant_analysis

    import discrim.sklearn

    return getattr(discrim.sklearn, name), getattr(discriminant_analysis, name)


def make_data(shape):
    """Iris, or overlapping Gaussian classes of the given (rows, columns, classes)."""
    return data.real(shape) if shape == "iris" else data.blobs(*shape)


FORMS = {
    "float32": lambda X, y: (X.astype(np.float32), y),
    "F order": lambda X, y: (np.asfortranarray(X), y),
    "DataFrame": data.as_frame,
}


def fit(shape, target, name=LDA, form=None, peers=None, **parameters):
    """The peer is scikit-learn's fastest solver, of all or of `peers`, that gives our answers."""
    ours, theirs = classes_named(name)
    X, y = make_data(shape)
    if form:
        X, y = FORMS[form](X, y)

    def agrees(first, second):
        a, b = first.predict_proba(X[:200]), second.predict_proba(X[:200])
        return np.allclose(a, b, rtol=0, atol=1e-3 if form == "float32" else 1e-6)

    calls = {
        solver: lambda solver=solver: theirs(**parameters | {"solver": solver}).fit(X, y)
        for solver in peers or SOLVERS[name]
    }
    peer = Peer("scikit-learn", calls, target, agrees)
    return Contest(lambda: ours(**parameters).fit(X, y), [peer])


def predict_proba(shape, rows, name=LDA):
    X, y = make_data(shape)
    ours, theirs = (
        partial(kind().fit(X, y).predict_proba, X[:rows]) for kind in classes_named(name)
    )
    agrees = partial(np.allclose, rtol=0, atol=1e-9)
    return Contest(ours, [Peer("scikit-learn", {"": theirs}, None, agrees)])


def grid_search(shape):
    from sklearn.model_selection import GridSearchCV

    X, y = make_data(shape)
    grid = {"solver": ["lsqr", "eigen"], "shrinkage": [None, 0.1, 0.5, "auto"]}

    def search(kind):
        return GridSearchCV(kind(), grid, cv=5).fit(X, y).cv_results_["mean_test_score"]

    ours, theirs = (partial(search, kind) for kind in classes_named(LDA))
    return Contest(ours, [Peer("scikit-learn", {"": theirs}, 3, np.allclose)])


def label(shape):
    return shape if shape == "iris" else data.label(*shape)


TALL = (200_000, 100, 10)
FITS = {
    "iris": 3,
    (2_000, 64, 2): 8,
    (1_000_000, 20, 5): 20,
    TALL: 10,
    (50_000, 256, 500): 7,
    (60_000, 784, 10): 3,
    (5_000, 2_000, 10): 4,
}

CASES: Cases = {
    **{f"adapter fit, {label(s)}": partial(fit, s, target) for s, target in FITS.items()},
    **{f"adapter fit, {form}, {label(TALL)}": partial(fit, TALL, 10, form=form) for form in FORMS},
    "adapter fit, 200 × 10,000, 4": partial(fit, (200, 10_000, 4), 8, peers=["svd"]),
    **{
        f"adapter fit, auto, {label(s)}": partial(fit, s, target, solver="lsqr", shrinkage="auto")
        for s, target in {"iris": 3, TALL: 10, (100, 3_000, 4): 300}.items()
    },
    **{
        f"adapter fit, {solver}, {label(s)}": partial(fit, s, target, peers=[solver], solver=solver)
        for solver in ("lsqr", "eigen")
        for s, target in {"iris": 3, (2_000, 64, 2): 2, TALL: 10, (60_000, 784, 10): 2}.items()
    },
    f"adapter fit, priors, {label(TALL)}": partial(
        fit, TALL, 10, solver="lsqr", priors=np.arange(1, 11) / 55, peers=["lsqr", "eigen"]
    ),
    "adapter fit, QDA, iris": partial(fit, "iris", 3, QDA),
    f"adapter fit, QDA, {label(TALL)}": partial(fit, TALL, 6, QDA),
    "adapter predict_proba, one row": partial(predict_proba, "iris", 1),
    f"adapter predict_proba, {label(TALL)}": partial(predict_proba, TALL, None),
    **{
        f"adapter GridSearchCV, {label(s)}": partial(grid_search, s)
        for s in ("iris", (10_000, 64, 5))
    },
}
