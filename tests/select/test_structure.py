"""Rows that share a site, a size or a group, which the default must not take for too few."""

import numpy as np
import pytest
from default_cases import about, judge

from discrim import LDA, QDA

pytestmark = pytest.mark.filterwarnings("ignore::discrim.ThinDataWarning")


@pytest.mark.parametrize("kind", [LDA, QDA])
@pytest.mark.parametrize(("sites", "n", "p"), [(5, 400, 20), (12, 600, 50), (5, 8000, 10)])
def test_sites_that_hold_both_classes_are_no_near_copies(kind, sites, n, p):
    rng = np.random.default_rng(0)
    X, y = about(np.outer([0, 0.6], np.ones(p)), rng, n + 2000)
    X += 10 * rng.normal(size=(sites, p))[rng.integers(sites, size=len(y))]
    got, textbook = (
        judge(model.fit(X[:n], y[:n]), X[n:], y[n:]) for model in (kind(), LDA(shrinkage=None))
    )
    assert (got > textbook - [2, 0.05]).all()


@pytest.mark.parametrize("structure", ["paired", "sites"])
def test_scans_are_found_in_paired_subjects_and_within_sites(structure):
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    if structure == "paired":
        X = rng.normal(size=(60, 50)).repeat(2, axis=0)
    else:
        X = rng.normal(size=(120, 50)) + 10 * rng.normal(size=(5, 50))[np.arange(120) % 5]
    X = (X + 0.3 * y[:, None]).repeat(3, axis=0) + 0.05 * rng.normal(size=(360, 50))
    assert LDA().fit(X, y.repeat(3))._learnt().statistics.summary.evidence.dof == 118


@pytest.mark.parametrize("n", [16, 24, 40])
def test_a_size_factor_and_a_flag_are_no_mixtures(n):
    """Like MASS's crabs: each class lies on two lines, and one line is an edge of a triangle."""
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = about(np.outer([0, 3], [1, -1, 1, -1, 0]), rng, n + 200)
        X = np.column_stack([X + 50 * rng.normal(size=(len(y), 1)), rng.random(len(y)) < 0.3])
        assert judge(LDA().fit(X[:n], y[:n]), X[n:], y[n:])[1] > -0.3
