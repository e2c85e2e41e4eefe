"""Fits by chunks and by Dask, against one fit of the same rows in memory."""

from functools import partial

import numpy as np

from ..case import Cases, Contest, Peer


def uniform_rows(n, p):
    rng = np.random.default_rng(0)
    X, y = rng.random((n, p)), rng.integers(5, size=n)
    X[np.arange(n), y] += 0.5
    return X, y


def in_memory(X, y, target=None):
    from discrim import LDA

    calls = {"": lambda: LDA().fit(X, y).coef_}
    return Peer("fit in memory", calls, target, partial(np.allclose, rtol=0, atol=1e-9))


def by_chunks(n, p, size, target):
    from discrim import LDA

    X, y = uniform_rows(n, p)

    def stream():
        model = LDA()
        for start in range(0, n, size):
            model.partial_fit(X[start : start + size], y[start : start + size])
        return model.coef_

    return Contest(stream, [in_memory(X, y, target)])


def by_dask(n, p, size):
    """The default scheduler, on chunks that are already in memory."""
    import dask.array as da

    import discrim.dask
    from discrim import LDA

    X, y = uniform_rows(n, p)
    lazy_X = da.from_array(X, (size, -1), name=False).persist()
    lazy_y = da.from_array(y, size, name=False).persist()
    return Contest(lambda: discrim.dask.fit(LDA(), lazy_X, lazy_y).coef_, [in_memory(X, y)])


STREAMS = {
    (1_000_000, 10, 10_000): 0.8,
    (1_000_000, 50, 10_000): 0.8,
    (200_000, 200, 10_000): 0.8,
    (100_000, 50, 100): None,
    (2_000, 50, 1): None,
}

CASES: Cases = {
    f"stream, {n:,} × {p} in chunks of {size:,}": partial(by_chunks, n, p, size, target)
    for (n, p, size), target in STREAMS.items()
} | {
    f"dask, 2,000,000 × 50 in chunks of {size:,}": partial(by_dask, 2_000_000, 50, size)
    for size in (250_000, 25_000)
}
