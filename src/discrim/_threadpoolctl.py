"""Put the pool under threadpoolctl's control, without importing threadpoolctl.

threadpoolctl limits only the libraries that registered with it before the limit was set. A program
may import it after discrim and set a limit at once, so discrim has to see that import happen.
"""

from __future__ import annotations

import os
import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from discrim._config import __version__
from discrim._kernels.runtime import pool

if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

NAME = "threadpoolctl"


def register_when_imported() -> None:
    if sys.modules.get(NAME):
        _register(import_module(NAME))  # This waits, if another thread is still importing it.
    else:
        sys.meta_path.insert(0, _Finder())


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # Before 3.2 it took no libraries but its own.
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "discrim"
        filename_prefixes = (os.path.basename(pool.__file__).lower(),)
        check_symbols = ("discrim_pool",)

        def get_num_threads(self) -> int:
            return pool.get_default_threads()

        def set_num_threads(self, num_threads: int) -> None:
            pool.set_default_threads(num_threads)

        def get_version(self) -> str:
            return __version__

    threadpoolctl.register(Controller)


class _Finder:
    """Lets the other finders find threadpoolctl, and wraps its loader. It touches nothing else."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name == NAME:
            for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
                if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                    spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                    return spec
        return None


class _Loader:
    """The module's own loader, followed by the registration."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        _register(module)
