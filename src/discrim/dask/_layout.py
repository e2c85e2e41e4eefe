"""How a task runs on its chunk: its threads, and where its errors point."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import dask
import dask.array
import numpy as np
from dask.base import get_scheduler
from dask.local import get_sync
from dask.system import CPU_COUNT

from discrim._kernels.runtime.pool import thread_count
from discrim._threads import threads
from discrim.dask._collections import is_array
from discrim.errors import (
    DiscrimError,
    NonFiniteError,
)

# Dask is only partly typed.
_get_scheduler: Any = get_scheduler

T = TypeVar("T")


class Layout(NamedTuple):
    """What a task must know of the whole collection."""

    count: int  # type: ignore[assignment]
    accessor: str  # The attribute of X that gives one chunk.
    starts: Any  # Each chunk's first row, if it is known.
    local_threads: int

    @classmethod
    def of(cls, X: Any, sizes: Sequence[int] | None) -> Layout:
        count = X.npartitions
        tasks = dask.config.get("num_workers", None) or CPU_COUNT
        at_once = 1 if _get_scheduler() is get_sync else min(tasks, count)
        starts = None if sizes is None else np.cumsum([0, *sizes])
        accessor = "blocks" if is_array(X) else "partitions"
        return cls(count, accessor, starts, max(1, thread_count() // at_once))

    def threads(self) -> int:
        """One for each task, unless there are too few chunks to keep the cores busy."""
        if "distributed" in sys.modules:
            try:
                worker = sys.modules["distributed"].get_worker()
            except ValueError:
                return self.local_threads
            return max(1, int(worker.state.nthreads) // self.count)
        return self.local_threads

    def run(self, index: int, block: Any, work: Callable[[], T]) -> T:
        """Do one chunk's work. An error says where in the collection its row is."""
        try:
            with threads(self.threads()):
                return work()
        except DiscrimError as error:
            chunk = f"X.{self.accessor}[{index}]"
            if not isinstance(error, NonFiniteError):
                start = "" if self.starts is None else f", which starts at row {self.starts[index]}"
                error.add_note(f"This is in {chunk}{start}; rows are counted from its start.")
                raise
            row, subject = error.row, error.subject
            if self.starts is None:
                subject = chunk if subject == "X" else f"{subject}, beside {chunk},"
            else:
                row += int(self.starts[index])
            located = NonFiniteError(row, error.column, subject, error.column_name)
            if error.count > 1:
                located.add_note(f"That chunk has {error.count:,} such rows; others may have more.")
            if hasattr(block, "iloc"):
                located.add_note(f"The row's index label is {block.index[error.row]}.")
            raise located from None
