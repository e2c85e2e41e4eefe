"""Refuse work that needs more memory than the process may use."""

from __future__ import annotations

from discrim._platform import usable_memory


def require_room(side: int, copies: int, remedy: str) -> None:
    """Refuse square matrices that the process cannot hold, before any work is spent on them."""
    needed = 8 * side * side * copies
    if needed > 2**28 and needed > (limit := usable_memory()):
        raise MemoryError(
            f"this needs {needed / 1e9:,.1f} GB for matrices of {side:,} × {side:,}, "
            f"and at most {limit / 1e9:,.1f} GB is available; {remedy}"
        )
