"""Column names and lists of names, as messages show them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

Names: TypeAlias = tuple[str, ...]


def real_names(names: Names | None) -> Names | None:
    """The names, unless they are the labels 0, 1, ... that a frame gets when it is given none."""
    if names is None or all(name == str(j) for j, name in enumerate(names)):
        return None
    return names


def listed(items: Sequence[str], most: int | None = 6, separator: str = ", ") -> str:
    shown = items[:most]
    more = len(items) - len(shown)
    return separator.join(shown) + (f" and {more:,} more" if more else "")
