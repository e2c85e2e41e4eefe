"""How many threads the kernels use."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral

from discrim import _platform, _threadpoolctl
from discrim._kernels.runtime import pool
from discrim.errors import InvalidParameterError


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Use at most ``count`` threads for the calls that this thread makes inside the block.

    Outside any block the count is ``DISCRIM_NUM_THREADS``, then ``OMP_NUM_THREADS``, then the
    number of CPUs that the process may use, within a container's quota; threadpoolctl's
    ``threadpool_limits`` changes that count. Results do not depend on it.

    Parameters
    ----------
    count : int
    """
    if isinstance(count, bool) or not isinstance(count, Integral) or count < 1:
        raise InvalidParameterError("threads", f"must be a positive integer, not {count!r}")
    previous = pool.swap_thread_limit(min(int(count), pool.MAX_THREADS))
    try:
        yield
    finally:
        pool.swap_thread_limit(previous)


def _default_count() -> int:
    for name in ("DISCRIM_NUM_THREADS", "OMP_NUM_THREADS"):
        # OpenMP allows a list, with one count for each level of nesting.
        value = os.environ.get(name, "").partition(",")[0].strip()
        if value.isdecimal() and int(value) > 0:
            return min(int(value), pool.MAX_THREADS)
    return _platform.usable_cpus()


pool.set_default_threads(_default_count())
_threadpoolctl.register_when_imported()
# From 3.12, Python warns when a process that has threads forks, even if they are idle.
_platform.at_fork(before=pool.dismiss_workers, in_child=pool.forget_workers)
