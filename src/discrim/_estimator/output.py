"""scikit-learn's `set_output`, for a transformer that does not import scikit-learn."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any, Self

from discrim._types import Array, Floats
from discrim.errors import InvalidParameterError

CONTAINERS = ("default", "pandas", "polars")


class FrameOutput:
    # scikit-learn's column transformers and pipelines read this attribute by name.
    _sklearn_output_config: dict[str, str] = {}  # noqa: RUF012

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        raise NotImplementedError

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what `transform` and `fit_transform` return.

        Parameters
        ----------
        transform : "default", "pandas" or "polars", optional
            An array, or a data frame of that library. None changes nothing. Until this is set,
            scikit-learn's `transform_output` setting applies.

        Returns
        -------
        self
        """
        if transform is not None:
            if transform not in CONTAINERS:
                raise InvalidParameterError(
                    "transform", f"{transform!r} is not one of {CONTAINERS}"
                )
            self._sklearn_output_config = {"transform": transform}
        return self

    def _contained(self, values: Floats, X: Any) -> Any:
        container = self._sklearn_output_config.get("transform")
        if container is None and (sklearn := sys.modules.get("sklearn")):
            container = sklearn.get_config()["transform_output"]
        if container in (None, "default"):
            return values
        frame, names = import_module(container).DataFrame, axis_names(values.shape[1])
        if container == "polars":
            return frame(values, schema=names, orient="row")
        return frame(values, X.index if hasattr(X, "iloc") else None, names, copy=False)


def axis_names(count: int) -> list[str]:
    """LD1, LD2 and so on, as in R."""
    return [f"LD{j + 1}" for j in range(count)]
