"""Integer input, against our own calls on the same values as floats."""

from functools import partial

import numpy as np

from discrim import LDA

from ..case import Contest, Peer
from ..data import blobs, label

IMAGES, TRACES = (60_000, 784, 10), (50_000, 500, 10)


def quantised(shape, dtype, bits):
    """Blobs that fill the range of an unsigned converter with this many bits."""
    X, y = blobs(*shape)
    return np.clip((X / 6 + 0.5) * 2**bits, 0, 2**bits - 1).astype(dtype), y


def fit(X, y, vnni=True):
    from discrim._kernels.lda.scatter import allow_vnni

    allow_vnni(vnni)
    try:
        return LDA(shrinkage=None).fit(X, y)
    finally:
        allow_vnni(True)


def same_model(ours, theirs):
    return np.allclose(ours.coef_, theirs.coef_, rtol=1e-9, atol=1e-12)


def fitting(shape, dtype, bits, target, vnni=True, order="C"):
    X, y = quantised(shape, dtype, bits)
    X = np.asarray(X, order=order)
    peer = Peer("discrim on float64", {"": partial(fit, X.astype(float), y)}, target, same_model)
    return Contest(partial(fit, X, y, vnni), [peer])


def predicting(shape, dtype, bits):
    X, y = quantised(shape, dtype, bits)
    predict = fit(X, y).predict
    calls = {"": partial(predict, X.astype(np.float32))}
    return Contest(partial(predict, X), [Peer("discrim on float32", calls, 1, np.array_equal)])


CASES = {
    f"fit {label(*IMAGES)}, uint8": partial(fitting, IMAGES, np.uint8, 8, 3),
    f"fit {label(*IMAGES)}, uint8, no VNNI": partial(fitting, IMAGES, np.uint8, 8, 1.8, False),
    f"fit {label(*IMAGES)}, uint8, F order": partial(fitting, IMAGES, np.uint8, 8, 3, order="F"),
    f"fit {label(*TRACES)}, 12-bit int16": partial(fitting, TRACES, np.int16, 12, 2),
    f"fit {label(*TRACES)}, 12-bit int16, no VNNI": partial(
        fitting, TRACES, np.int16, 12, 1.5, False
    ),
    f"predict {label(*IMAGES)}, uint8": partial(predicting, IMAGES, np.uint8, 8),
    f"predict {label(*TRACES)}, 12-bit int16": partial(predicting, TRACES, np.int16, 12),
}
