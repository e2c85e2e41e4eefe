"""scikit-learn's two discriminant classifiers, with its signatures and conventions, on discrim.

To switch, import them from here in place of `sklearn.discriminant_analysis`.
"""

from discrim._optional import needing

with needing("sklearn", extra="sklearn"):
    import sklearn  # noqa: F401

from discrim.sklearn._lda import LinearDiscriminantAnalysis
from discrim.sklearn._qda import QuadraticDiscriminantAnalysis

__all__ = ["LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"]
