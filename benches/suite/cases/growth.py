"""Our own times at ten times the rows, the columns and the classes."""

from functools import partial

from discrim import LDA

from ..case import Contest
from ..data import blobs, label

TALL = [(100_000, 50, 10), (1_000_000, 50, 10), (100_000, 500, 10), (100_000, 50, 100)]
WIDE = [(100, 10_000, 4), (1000, 10_000, 4), (100, 100_000, 4), (100, 10_000, 40)]


def fit(shape):
    X, y = blobs(*shape)
    return Contest(lambda: LDA().fit(X, y))


def predict(shape):
    X, y = blobs(*shape)
    return Contest(partial(LDA().fit(X, y).predict, X))


CASES = {f"growth: fit {label(*shape)}": partial(fit, shape) for shape in TALL + WIDE}
CASES |= {f"growth: predict {label(*shape)}": partial(predict, shape) for shape in TALL}
