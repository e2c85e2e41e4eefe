"""The singular value decomposition, against LAPACK's Jacobi and its divide and conquer."""

from functools import partial

import numpy as np

from ..case import Cases, Contest, Peer


def same_values(ours, theirs):
    return np.allclose(ours[1], theirs[1], rtol=0, atol=1e-12 * theirs[1][0])


def jacobi(A):
    from scipy.linalg.lapack import dgejsv

    # joba=0 asks for high relative accuracy on column-graded matrices, which ours gives.
    values, left, right, work, _, _ = dgejsv(A, joba=0)
    return left, values * (work[0] / work[1]), right.T


def gaussian(shape, dgejsv_target):
    from discrim.linalg import svd

    A = np.random.default_rng(0).normal(size=shape)
    call = partial(np.linalg.svd, A, full_matrices=False)
    peers = [Peer("numpy", {"svd": call}, agrees=same_values)]
    if shape[0] >= shape[1]:  # dgejsv takes no wide matrix.
        peers.append(Peer("LAPACK", {"dgejsv": partial(jacobi, A)}, dgejsv_target, same_values))
    return Contest(lambda: svd(A), peers)


# The shape, and the target against dgejsv.
TARGETS = {
    (128, 128): 2,
    (512, 512): 2,
    (3, 4): None,
    (10, 784): None,
    (4, 200_000): None,
    (500, 256): None,
    (1500, 10): None,
}

CASES: Cases = {
    f"svd, {m:,} × {n:,}": partial(gaussian, (m, n), target) for (m, n), target in TARGETS.items()
}
