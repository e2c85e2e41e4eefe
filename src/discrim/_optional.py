"""The error for an optional library that is not installed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


@contextmanager
def needing(library: str, extra: str) -> Iterator[None]:
    """Around a library's imports: if it is absent, say which extra of discrim installs it.

    One that is there, but is too old or broken, keeps its own error, which says what is wrong.
    """
    try:
        yield
    except ImportError as error:
        if find_spec(library):
            raise
        raise ModuleNotFoundError(
            f"this needs {library}: pip install 'discrim[{extra}]'", name=library
        ) from error
