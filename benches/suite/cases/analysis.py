"""The report against a fit, and stepwise selection against the scatter that it starts from."""

from functools import partial

import numpy as np

from ..case import Cases, Contest, Peer


def classes(n, p, k, apart):
    rng = np.random.default_rng(0)
    y = rng.integers(k, size=n)
    return rng.normal(size=(n, p)) + apart * rng.normal(size=(k, p))[y], y


def tables():
    from discrim import LDA
    from discrim.stats import report

    X, y = classes(200_000, 100, 10, 0.3)
    fit = Peer("discrim", {"LDA.fit": lambda: LDA().fit(X, y)}, target=0.167)  # Six fits.
    return Contest(lambda: report(X, y, leave_one_out=False), [fit])


def selection(apart, **options):
    """Each case takes 500 steps or so. The target is under a second more than the peer."""
    from discrim import ClassStatistics
    from discrim.stats import stepwise

    X, y = classes(5000, 500, 10, apart)
    scatter = Peer("discrim", {"scatter": lambda: ClassStatistics().update(X, y)})
    return Contest(lambda: stepwise(X, y, **options), [scatter])


CASES: Cases = {
    "report, 200,000 × 100, 10 classes": tables,
    "stepwise, 5,000 × 500": partial(selection, 1.0, p_enter=1, p_remove=1),
    "stepwise forward, 5,000 × 500": partial(selection, 1.0, method="forward", p_enter=1),
    "stepwise backward, 5,000 × 500": partial(selection, 0.0, method="backward", p_remove=0),
}
