"""LSQR on a dense least-squares problem, against scipy's."""

from functools import partial

import numpy as np

from ..case import Cases, Contest, Peer

TOLERANCES = {"atol": 1e-10, "btol": 1e-10}


def gaussian(shape, target):
    from scipy.sparse.linalg import lsqr as scipy_lsqr

    from discrim.linalg import lsqr

    rng = np.random.default_rng(0)
    A, b = rng.normal(size=shape), rng.normal(size=shape[0])
    calls = {"lsqr": lambda: scipy_lsqr(A, b, **TOLERANCES)[0]}
    peer = Peer("scipy", calls, target, partial(np.allclose, rtol=0, atol=1e-8))
    return Contest(lambda: lsqr(A, b, **TOLERANCES).x, [peer])


TARGETS = {(200, 50): 10, (4000, 500): 2}

CASES: Cases = {
    f"lsqr, {m:,} × {n:,}": partial(gaussian, (m, n), target) for (m, n), target in TARGETS.items()
}
