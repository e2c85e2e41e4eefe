"""A whole fit on sparse rows, against scipy's bare product of them."""

from functools import partial

import numpy as np

from discrim import LDA

from ..case import Contest, Peer
from ..data import label


def contest(shape, density, target, offset_columns=0):
    from scipy import sparse

    n, p, classes = shape
    rng = np.random.default_rng(0)
    X = sparse.random(n, p - offset_columns, density, "csr", random_state=rng)
    if offset_columns:
        X = sparse.hstack([X, sparse.csr_matrix(rng.normal(1e6, 1, (n, offset_columns)))], "csr")
    fit = partial(LDA(shrinkage=None).fit, X, rng.permutation(n) % classes)
    return Contest(fit, [Peer("scipy X.T @ X", {"": lambda: X.T @ X}, target)])


SHAPE = (200_000, 2_000, 10)
CASES = {
    f"fit {label(*SHAPE)}, sparse at 0.5%": partial(contest, SHAPE, 0.005, 1),
    f"fit {label(*SHAPE)}, sparse at 0.5%, 10 dense columns": partial(
        contest, SHAPE, 0.005, None, 10
    ),
}
