"""What the installed scikit-learn has, for the tests that compare with it."""

import sklearn
from packaging.version import Version

_INSTALLED = Version(sklearn.__version__).release

# Earlier, the svd solvers divided the scatter by n − K (LDA) and nₖ − 1 (QDA), not by n and nₖ.
DIVIDES_BY_N = _INSTALLED >= (1, 9, 1)
# Earlier, QDA had no `solver`, `shrinkage` or `covariance_estimator`.
QDA_HAS_SOLVERS = _INSTALLED >= (1, 8)
