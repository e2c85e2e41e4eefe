"""A base for objects that several threads may update."""

from __future__ import annotations

import threading
from typing import Any, Self


class Locked:
    """Gives each object a lock for its updates, which copies and pickles do not share."""

    _lock: threading.RLock

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        instance = super().__new__(cls)
        instance._lock = threading.RLock()
        return instance

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        return {name: value for name, value in state.items() if name != "_lock"}
