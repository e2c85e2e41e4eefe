"""Values that are plain data, apart from results that they work out on first use."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

T = TypeVar("T")


@dataclass(eq=False, repr=False)
class Record:
    """A dataclass that pickles as its fields alone, so that its cached results stay behind."""

    __match_args__: ClassVar[tuple[str, ...]]  # The names of the fields, which `dataclass` sets.

    def values(self) -> list[Any]:
        return [getattr(self, name) for name in self.__match_args__]

    def __reduce__(self) -> tuple[Any, ...]:
        return rebuild, (type(self), *self.values())


def rebuild(kind: Any, *values: Any) -> Any:
    # joblib maps a pickle's arrays into memory, and the subclass would spread to every result.
    return kind(*(np.asarray(v) if isinstance(v, np.memmap) else v for v in values))


def changed(value: T, **changes: Any) -> T:
    """A shallow copy with other attributes. `copy` and `dataclasses.replace` slow a small fit."""
    twin = object.__new__(type(value))
    twin.__dict__ = value.__dict__ | changes
    return twin
