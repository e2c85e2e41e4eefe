"""What a benchmark case is."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Peer:
    """Another way to do the work. With several calls, the fastest that works is the peer."""

    name: str
    calls: dict[str, Callable[[], object]]
    target: float | None = None
    agrees: Callable[[object, object], bool] | None = None
    """Takes our result and the peer's. None where the two compute different things."""


@dataclass
class Contest:
    """Our call and its peers, on the same arrays."""

    ours: Callable[[], object]
    peers: list[Peer] = field(default_factory=list)


Cases = dict[str, Callable[[], Contest]]
"""Each module in `cases` has a `CASES` of this type. Data is made only when a case is run."""
