import numpy as np
import pytest


@pytest.fixture
def blobs():
    """Makes correlated Gaussian classes of the given sizes."""

    def make(sizes=(30, 45, 25), p=5, seed=0, apart=1.0):
        rng = np.random.default_rng(seed)
        y = np.repeat(np.arange(len(sizes)), sizes)
        noise = rng.normal(size=(len(y), p))
        noise += 0.6 * noise[:, :1]
        return noise + apart * rng.normal(size=(len(sizes), p))[y], y

    return make
