"""Default fits that search, against peers that do not."""

from functools import partial

import numpy as np

from discrim import LDA, QDA

from ..case import Contest, Peer
from ..data import blobs, label


def against_auto(shape, solver, target):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    X, y = blobs(*shape)
    peer = LinearDiscriminantAnalysis(solver=solver, shrinkage="auto")
    return Contest(
        lambda: LDA().fit(X, y),
        [Peer("scikit-learn", {f"{solver}, auto": lambda: peer.fit(X, y)}, target)],
    )


def quadratic(shape):
    X, y = blobs(*shape)
    return Contest(
        lambda: QDA().fit(X, y), [Peer("our default LDA", {"": lambda: LDA().fit(X, y)}, 0.1)]
    )


def documents(n, p, classes):
    """TF-IDF of documents of about 200 words, drawn by Zipf's law with a tilt for each class."""
    from scipy.sparse import csr_array
    from sklearn.feature_extraction.text import TfidfTransformer

    rng, y = np.random.default_rng(0), np.arange(n) % classes
    rates = np.exp(0.5 * rng.standard_normal((classes, p))) / (np.arange(p) + 3) ** 1.05
    rows = np.arange(n).repeat(rng.lognormal(5.1, 0.6, n).astype(int) + 1)
    words = np.empty(len(rows), int)
    for k, each in enumerate(rates):
        words[y[rows] == k] = rng.choice(p, np.count_nonzero(y[rows] == k), p=each / each.sum())
    return TfidfTransformer().fit_transform(
        csr_array((np.ones(len(rows)), (rows, words)), (n, p))
    ), y


def text(shape):
    from sklearn.linear_model import RidgeClassifier

    X, y = documents(*shape)
    return Contest(
        lambda: LDA().fit(X, y),
        [Peer("RidgeClassifier", {"": lambda: RidgeClassifier().fit(X, y)}, 0.5)],
    )


TEXT = (11_000, 50_000, 20)
THIN = {
    (60, 30, 2): 4,
    (100, 64, 2): 4,
    (300, 200, 2): 4,
    (1000, 768, 10): 4,
    (2000, 1500, 3): 1.5,
    (3000, 2000, 10): 1.5,
    (5000, 2000, 10): 1.5,
}
CASES = {
    f"default fit {label(*shape)}": partial(against_auto, shape, "lsqr", ratio)
    for shape, ratio in THIN.items()
}
CASES |= {
    "default fit 100 × 3,000, 4": partial(against_auto, (100, 3000, 4), "eigen", 600),
    "default QDA fit 800 × 200, 80": partial(quadratic, (800, 200, 80)),
    f"default fit, TF-IDF {label(*TEXT)}": partial(text, TEXT),
    "default fit, TF-IDF 3,000 × 30,000, 4": partial(text, (3000, 30_000, 4)),
}
