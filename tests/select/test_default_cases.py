"""The kinds of data on which a plausible default is silently wrong. DEFAULT_SEEDS=10 runs more."""

import os

import numpy as np
import pytest
from default_cases import CASES

from discrim import LDA, QDA


@pytest.mark.filterwarnings("ignore::discrim.DiscrimWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("DEFAULT_SEEDS", "2"))))
@pytest.mark.parametrize("name", CASES)
def test_the_case_holds(name, seed):
    results = CASES[name](LDA, QDA, np.random.default_rng(seed))
    assert {what: pair for what, pair in results.items() if not pair[0] >= pair[1]} == {}
