"""Data and peers that several families of cases share."""

import numpy as np


def blobs(n, p, classes, shares=None):
    """Correlated Gaussian classes that overlap, in random order."""
    rng = np.random.default_rng(0)
    y = rng.permutation(n) % classes if shares is None else rng.choice(classes, n, p=shares)
    X = rng.standard_normal((n, p))
    X += 0.3 * rng.standard_normal((n, 1))
    X += (2 / np.sqrt(p) * rng.standard_normal((classes, p)))[y]
    return X, y


def unsearched(X):
    """The default, unless it would search: `default.py` has those cases."""
    return "adaptive" if len(X) > 11 * X.shape[1] else None


def real(name):
    from sklearn import datasets

    return getattr(datasets, f"load_{name}")(return_X_y=True)


def as_frame(X, y):
    import pandas as pd

    return pd.DataFrame(X).add_prefix("x"), pd.Series(y).map("class {}".format)


def label(n, p, classes):
    return f"{n:,} × {p:,}, {classes}"


def same_labels(X, share=0.99):
    """Compare fitted models. Peers divide by n, not n - K, which can move a near-tie."""
    return lambda ours, theirs: (ours.predict(X[:2000]) == theirs.predict(X[:2000])).mean() >= share
