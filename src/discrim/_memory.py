"""How much memory the process may use."""

from __future__ import annotations

import os
import resource


def require_room(side: int, copies: int, remedy: str) -> None:
    """Refuse square matrices that the process cannot hold, before any work is spent on them."""
    needed = 8 * side * side * copies
    if needed > 2**28 and needed > (limit := _memory_limit()):
        raise MemoryError(
            f"this needs {needed / 1e9:,.1f} GB for matrices of {side:,} × {side:,}, "
            f"and at most {limit / 1e9:,.1f} GB is available; {remedy}"
        )


def _memory_limit() -> int:
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cap, _ = resource.getrlimit(resource.RLIMIT_AS)
    return physical if cap == resource.RLIM_INFINITY else min(physical, cap)
