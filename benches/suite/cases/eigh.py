"""The symmetric eigendecomposition, against LAPACK's QL and its divide and conquer."""

from functools import partial

import numpy as np

from ..case import Cases, Contest, Peer


def symmetric(n):
    half = np.random.default_rng(0).normal(size=(n, n))
    return half + half.T


def scatter(n, rows):
    data = np.random.default_rng(0).normal(size=(rows, n))
    return data.T @ data


def same_values(ours, theirs):
    return np.allclose(ours, theirs, rtol=0, atol=1e-12 * abs(theirs).max())


def same_spectrum(ours, theirs):
    return same_values(ours[0], theirs[0])


def with_vectors(make, numpy_target=None, dsyev_target=None):
    from scipy.linalg.lapack import dsyev, dsyev_lwork

    from discrim.linalg import eigh

    A = make()
    peers = [Peer("numpy", {"eigh": lambda: np.linalg.eigh(A)}, numpy_target, same_spectrum)]
    if dsyev_target is not None:
        # The default workspace is too small for LAPACK's blocked code.
        call = partial(dsyev, A, lower=1, lwork=int(dsyev_lwork(len(A), lower=1)[0]))
        peers.append(Peer("LAPACK", {"dsyev": call}, dsyev_target, same_spectrum))
    return Contest(lambda: eigh(A), peers)


def values_only(n):
    from discrim.linalg import eigvalsh

    A = symmetric(n)
    peer = Peer("numpy", {"eigvalsh": lambda: np.linalg.eigvalsh(A)}, agrees=same_values)
    return Contest(lambda: eigvalsh(A), [peer])


# The order, and the targets against numpy and against dsyev.
TARGETS = {
    4: (1.2, None),
    16: (1.2, None),
    32: (1.2, None),
    128: (0.8, 2),
    512: (0.8, 3),
    1024: (0.8, 4),
    2000: (None, None),
}

CASES: Cases = {
    **{
        f"eigh, n = {n:,}": partial(with_vectors, partial(symmetric, n), *targets)
        for n, targets in TARGETS.items()
    },
    "eigh, n = 784, rank 200": partial(with_vectors, partial(scatter, 784, 200)),
    "eigvalsh, n = 512": partial(values_only, 512),
}
