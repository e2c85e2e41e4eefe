"""Run the installed scikit-learn's own tests of these classes, with ours swapped in."""

import importlib.util
import inspect
import itertools
import types
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn_version import DIVIDES_BY_N, QDA_HAS_SOLVERS

import discrim.sklearn

# Each stops at a refusal that we lift. `test_all_but_the_refusals` runs the rest of it.
LIFTED = {
    "test_lda_predict": (2, "svd takes shrinkage, and a covariance_estimator"),
    "test_lda_transform": (1, "lsqr has transform"),
    "test_qda_covariance_estimator": (2, "svd takes shrinkage, and a covariance_estimator"),
    # By solver. The third kind of refusal is svd's alone; the second is that the first fit failed.
    "test_qda_regularization": (
        {"svd": 4, "eigen": 3},
        "QDA fits a constant column, and a class with fewer rows than columns",
    ),
}

# These expect what scikit-learn itself has since changed. Their later forms pass.
OUTDATED = {}
if not DIVIDES_BY_N:
    OUTDATED |= dict.fromkeys(
        ["test_lda_orthogonality", "test_qda_priors", "test_qda_store_covariance"],
        (AssertionError, "it expects the divisors n − K and nₖ − 1"),
    )
if not QDA_HAS_SOLVERS:
    del LIFTED["test_qda_covariance_estimator"], LIFTED["test_qda_regularization"]
    OUTDATED["test_qda_regularization"] = (
        (pytest.fail.Exception, discrim.DiscrimWarning),
        "it expects a LinAlgWarning and wrong predictions from a constant column",
    )


class Raises:
    """`pytest.raises` without `match`. If lenient, it counts the errors that did not come."""

    def __init__(self, lenient):
        self.lenient, self.lifted = lenient, 0

    def __call__(self, expected, match=None):
        self.expected = expected
        return self

    def __enter__(self):
        return None

    def __exit__(self, kind, error, traceback):
        if kind is None:
            assert self.lenient, f"did not raise {self.expected}"
            self.lifted += 1
        return kind is not None and issubclass(kind, self.expected)


def load():
    path = Path(sklearn.__file__).parent / "tests" / "test_discriminant_analysis.py"
    if not path.exists():
        pytest.skip("this scikit-learn was installed without its tests", allow_module_level=True)
    spec = importlib.util.spec_from_file_location("upstream_tests", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    for name in discrim.sklearn.__all__:
        assert hasattr(module, name)
        setattr(module, name, getattr(discrim.sklearn, name))
    return module


def arguments_of(test):
    """Expand the test's `parametrize` marks and its seed fixture."""
    axes = []
    for mark in getattr(test, "pytestmark", []):
        if mark.name == "parametrize":
            names, values = mark.args
            names = names.replace(" ", "").split(",") if isinstance(names, str) else names
            rows = values if len(names) > 1 else [[value] for value in values]
            axes.append([dict(zip(names, row, strict=True)) for row in rows])
    if "global_random_seed" in inspect.signature(test).parameters:
        axes.append([{"global_random_seed": 42}])
    for parts in itertools.product(*axes):
        yield {name: value for part in parts for name, value in part.items()}


UPSTREAM = load()
CALLS = [
    (name, arguments)
    for name, test in vars(UPSTREAM).items()
    if name.startswith("test_")
    for arguments in arguments_of(test)
]


@pytest.fixture
def run(monkeypatch):
    def run(name, arguments, lenient):
        raises = Raises(lenient)
        stand_in = types.SimpleNamespace(**vars(pytest) | {"raises": raises})
        monkeypatch.setattr(UPSTREAM, "pytest", stand_in)
        getattr(UPSTREAM, name)(**arguments)
        return raises.lifted

    # One test draws from NumPy's global generator.
    monkeypatch.setattr(np.random, "randn", np.random.RandomState(0).randn)
    return run


def test_the_suite_was_found():
    names = {name for name, _ in CALLS}
    assert len(names) > 20
    assert names > LIFTED.keys()


@pytest.mark.parametrize(("name", "arguments"), [c for c in CALLS if c[0] not in LIFTED], ids=str)
def test_upstream(run, name, arguments, request):
    if name in OUTDATED:
        error, reason = OUTDATED[name]
        request.applymarker(pytest.mark.xfail(raises=error, reason=reason, strict=True))
    assert run(name, arguments, lenient=False) == 0


@pytest.mark.filterwarnings("ignore::discrim.ThinDataWarning")
@pytest.mark.parametrize(("name", "arguments"), [c for c in CALLS if c[0] in LIFTED], ids=str)
def test_all_but_the_refusals(run, name, arguments):
    count, reason = LIFTED[name]
    expected = count[arguments["solver"]] if isinstance(count, dict) else count
    assert run(name, arguments, lenient=True) == expected, reason
