"""Progress reports from inside a long fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

from discrim.errors import InvalidParameterError

Callback: TypeAlias = Callable[[str, int, int], object]
Progress: TypeAlias = Callback | bool | None

listener: ContextVar[Callback | None] = ContextVar("progress", default=None)


def report(stage: str, done: int, total: int) -> None:
    """Tell the listener, if there is one."""
    callback = listener.get()
    if callback is not None:
        callback(stage, done, total)


@contextmanager
def reporting(progress: Progress) -> Iterator[None]:
    """Send the block's reports to a callback, to a tqdm bar for True, or nowhere."""
    if progress is True:
        with _bar() as callback, reporting(callback):
            yield
        return
    if progress and not callable(progress):
        raise InvalidParameterError("progress", "must be True or a callback(stage, done, total)")
    token = listener.set(progress or None)
    try:
        yield
    finally:
        listener.reset(token)


@contextmanager
def _bar() -> Iterator[Callback]:
    try:
        from tqdm.auto import tqdm
    except ImportError as error:
        raise InvalidParameterError(
            "progress", "True needs tqdm; install it, or pass a callback(stage, done, total)"
        ) from error

    with tqdm() as bar:
        current = None

        def show(stage: str, done: int, total: int) -> None:
            nonlocal current
            if stage != current:
                current = stage
                bar.set_description(stage, refresh=False)
                bar.reset(total)
            bar.update(done - bar.n)

        yield show
