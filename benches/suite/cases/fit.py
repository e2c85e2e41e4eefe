"""Fitting, against scikit-learn's fastest solver that works, and two references."""

from functools import partial

import numpy as np

from discrim import LDA, QDA

from ..case import Contest, Peer
from ..data import as_frame, blobs, label, real, same_labels, unsearched

SOLVERS = ("svd", "lsqr", "eigen")


def scikit_learn(X, y, target, solvers=SOLVERS, share=0.99, **options):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    def fit(solver):
        return LinearDiscriminantAnalysis(solver=solver, **options).fit(X, y)

    calls = {solver: partial(fit, solver) for solver in solvers}
    return Peer("scikit-learn", calls, target, same_labels(X, share))


def by_hand(X, y):
    """Class means, one Z'Z and a Cholesky factor, with no checks."""
    from scipy.linalg import cho_factor, cho_solve
    from scipy.sparse import csc_array

    members = csc_array((np.ones(len(y)), y, np.arange(len(y) + 1)))
    means = members @ X / np.bincount(y)[:, None]
    Z = X - means[y]
    return cho_solve(cho_factor(Z.T @ Z / (len(y) - len(means))), means.T).T


def plain(n, p, classes, target):
    X, y = blobs(n, p, classes)
    # scikit-learn's SVD solver is several times its slowest on large, tall data.
    peers = [scikit_learn(X, y, target, SOLVERS if X.size < 1e6 else SOLVERS[1:])]
    if X.size > 1e5:
        peers.append(
            Peer(
                "numpy by hand",
                {"": lambda: by_hand(X, y)},
                2 if p <= 256 else 1,
                lambda ours, coef: np.allclose(
                    np.diff(ours.coef_, axis=0) if len(coef) > 2 else ours.coef_,
                    np.diff(coef, axis=0),
                ),
            )
        )
    if X.size > 1e6:
        peers.append(Peer("X.T @ X", {"": lambda: X.T @ X}, 0.83 if n >= 50 * p else None))
    return Contest(lambda: LDA(shrinkage=unsearched(X)).fit(X, y), peers)


def with_redundancy(X, y):
    X[:, 5:725:12] = 1.0
    X[:, -10:] = X[:, 100:220:12]
    return X, y


def by_label(X, y):
    order = np.argsort(y)
    return X[order], y[order]


def reshaped(shape, change, target):
    X, y = change(*blobs(*shape))
    return Contest(lambda: LDA().fit(X, y), [scikit_learn(X, y, target, SOLVERS[1:])])


def shrunk(shape, ours, target):
    X, y = blobs(*shape)
    peer = scikit_learn(X, y, target, SOLVERS[1:], share=0.9, shrinkage="auto")
    return Contest(lambda: LDA(shrinkage=ours).fit(X, y), [peer])


def wide():
    X, y = blobs(200, 10_000, 4)
    return Contest(lambda: LDA(shrinkage=None).fit(X, y), [scikit_learn(X, y, 8, ["svd"])])


def same_solver(shape, solver):
    X, y = blobs(*shape)
    return Contest(lambda: LDA(solver=solver).fit(X, y), [scikit_learn(X, y, 2, [solver])])


def on_real_data(name, target, solver=None):
    X, y = real(name)
    peer = scikit_learn(X, y, target, [solver] if solver else SOLVERS)
    return Contest(lambda: LDA(solver=solver or "svd").fit(X, y), [peer])


def with_projection(shape):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    X, y = blobs(*shape)
    calls = {
        solver: lambda s=solver: LinearDiscriminantAnalysis(solver=s).fit_transform(X, y)
        for solver in (["svd"] if shape[0] < shape[1] else ["eigen"])
    }
    return Contest(lambda: LDA(shrinkage=None).fit_transform(X, y), [Peer("scikit-learn", calls)])


def quadratic(change, target):
    from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

    X, y = change(*blobs(*MEDIUM))
    calls = {"eigen": lambda: QuadraticDiscriminantAnalysis(solver="eigen").fit(X, y)}
    return Contest(lambda: QDA().fit(X, y), [Peer("scikit-learn", calls, target, same_labels(X))])


def leave_one_out():
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.model_selection import LeaveOneOut, cross_val_predict

    X, y = blobs(1000, 50, 3)
    peer = Peer(
        "cross_val_predict",
        {"": lambda: cross_val_predict(LinearDiscriminantAnalysis("lsqr"), X, y, cv=LeaveOneOut())},
        1000,
        lambda ours, labels: (ours.labels == labels).mean() > 0.99,
    )
    return Contest(lambda: LDA().leave_one_out(X, y), [peer])


def in_f_order(X, y):
    return np.asfortranarray(X), y


NARROW, MEDIUM, IMAGES = (1_000_000, 20, 5), (200_000, 100, 10), (60_000, 784, 10)
MANY_CLASSES = (50_000, 256, 500)
PLAIN = {
    (150, 4, 3): 15,
    (2000, 64, 2): 8,
    NARROW: 20,
    MEDIUM: 10,
    MANY_CLASSES: 7,
    IMAGES: 3,
    (5000, 2000, 10): 4,
}
FORMS = {
    "float32": (MEDIUM, lambda X, y: (X.astype(np.float32), y), 10),
    "F order": (MEDIUM, in_f_order, 10),
    "data frame, text labels": (MEDIUM, as_frame, 10),
    "60 constant and 10 duplicate columns": (IMAGES, with_redundancy, 2.5),
    "one column": ((999_983, 1, 2), lambda X, y: (X, y), 20),
    "sorted by class": ((777_777, 7, 3), by_label, 20),
    "unequal classes": ((150_001, 93, 7), lambda X, y: (X, y * (np.arange(len(y)) % 50 == 0)), 10),
}

CASES = {f"fit {label(*shape)}": partial(plain, *shape, ratio) for shape, ratio in PLAIN.items()}
CASES |= {
    f"fit {label(*form[0])}, {name}": partial(reshaped, *form) for name, form in FORMS.items()
}
CASES |= {
    f"fit {label(*MEDIUM)}, auto": partial(shrunk, MEDIUM, "auto", 10),
    "fit 200 × 10,000, 4, no shrinkage": wide,
    "fit 100 × 3,000, 4, auto": partial(shrunk, (100, 3000, 4), "auto", 300),
    "fit iris": partial(on_real_data, "iris", 15),
    "fit breast cancer": partial(on_real_data, "breast_cancer", 8),
    "fit digits": partial(on_real_data, "digits", 8),
}
for solver in ("eigen", "lsqr"):
    for shape in [(2000, 64, 2), MANY_CLASSES, (10_000, 784, 10)]:
        CASES[f"fit {label(*shape)}, {solver}"] = partial(same_solver, shape, solver)
CASES |= {
    "fit digits, lsqr": partial(on_real_data, "digits", 2, "lsqr"),
    f"fit_transform {label(*MANY_CLASSES)}": partial(with_projection, MANY_CLASSES),
    "fit_transform 200 × 10,000, 4": partial(with_projection, (200, 10_000, 4)),
    f"QDA fit {label(*MEDIUM)}": partial(quadratic, lambda X, y: (X, y), 6),
    f"QDA fit {label(*MEDIUM)}, F order": partial(quadratic, in_f_order, 6),
    "leave-one-out 1,000 × 50, 3": leave_one_out,
}
