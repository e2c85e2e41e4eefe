"""scikit-learn's two discriminant classifiers, with its signatures and conventions, on discrim.

To switch, import them from here in place of `sklearn.discriminant_analysis`.
"""

try:
    import sklearn  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "discrim.sklearn needs scikit-learn: pip install 'discrim[sklearn]'", name=error.name
    ) from error

from discrim.sklearn._lda import LinearDiscriminantAnalysis
from discrim.sklearn._qda import QuadraticDiscriminantAnalysis

__all__ = ["LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"]
