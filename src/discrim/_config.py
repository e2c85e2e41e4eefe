"""Show how this installation computes."""

from __future__ import annotations

import numpy as np

from discrim._kernels.runtime import dispatch, pool

__version__ = "0.2.0"


def show_config() -> None:
    """Print the version, the instruction set in use and the thread count."""
    print(f"discrim {__version__}, numpy {np.__version__}")
    print(f"instruction set: {dispatch.active} (this CPU runs {', '.join(dispatch.supported)})")
    print(f"threads: {pool.thread_count()}")
