"""The seeded hard cases, against their 60-digit oracle. HARD_SEEDS=10 runs more seeds."""

import os
import warnings

import numpy as np
import pytest
from hard_cases import CASES
from oracle import SOLVERS, assert_close

from discrim import LDA, SeparatorWarning


@pytest.mark.parametrize("seed", range(int(os.environ.get("HARD_SEEDS", "2"))))
@pytest.mark.parametrize("name", CASES)
def test_hard_case(name, seed):
    case = CASES[name](seed)
    expected = case.expected_proba()
    for solver in SOLVERS:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = LDA(solver=solver, shrinkage=None, min_class_size=1).fit(case.X, case.y)
        wanted = [SeparatorWarning] if case.convention == "separator" else []
        assert [warning.category for warning in caught] == wanted
        least = 1e-6 if solver == "lsqr" else 0
        assert_close(model.predict_proba(case.X_test), expected, max(case.tolerance, least))
        clear = np.sort(expected)[:, -1] - np.sort(expected)[:, -2] > 0.01
        assert (model.predict(case.X_test) == expected.argmax(axis=1))[clear].all()
        if case.log_tolerance:
            logs = model.predict_log_proba(case.X_test)
            assert_close(logs, case.expected_log_proba(), max(case.log_tolerance, least))
