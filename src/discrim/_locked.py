"""A base for objects that several threads may update."""

from __future__ import annotations

import threading
from typing import Any, Self

from discrim.errors import ModelFileError


class Locked:
    """Gives each object a lock for its updates, which copies and pickles do not share."""

    _lock: threading.RLock

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        instance = super().__new__(cls)
        instance._lock = threading.RLock()
        return instance

    def __getstate__(self) -> Any:
        state: Any = super().__getstate__()
        attributes, slots = state_parts(state)
        attributes = {name: value for name, value in attributes.items() if name != "_lock"}
        return (attributes, slots) if slots else attributes

    def __setstate__(self, state: Any) -> None:
        attributes, slots = state_parts(state)
        # Release 0.1.0 pickled the content of a file. As attributes, it would make an empty object.
        content = attributes.get("tree", attributes)
        if isinstance(content, dict) and content.keys() >= {"kind", "statistics"}:
            raise old_pickle()
        if inherited := getattr(super(), "__setstate__", None):
            inherited(state)
            return
        vars(self).update(attributes)
        for name, value in slots.items():
            setattr(self, name, value)


def state_parts(state: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The attributes and the slots. The state is a pair only if a subclass has slots."""
    return state if isinstance(state, tuple) else (state, {})


def old_pickle() -> ModelFileError:
    return ModelFileError(
        "this pickle is from discrim 0.1.0, and opens only in that release. There, call "
        "save_to_path, and here load_from_path. The classes of discrim.sklearn have no files, so "
        "fit those again"
    )
