"""Every call from Python that differs between operating systems.

The kernels' own calls are in `_kernels/runtime/platform.pxd`.
"""

from __future__ import annotations

import errno
import os
import resource
import stat
from collections.abc import Callable
from contextlib import suppress

from discrim import _cgroups


def usable_cpus() -> int:
    """The CPUs that the process may run on, or fewer if a container's quota allows fewer."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cpus or 1, *_cgroups.cpu_limits()])


def usable_memory() -> int:
    """The least of the machine's memory, a container's limit and the address space, in bytes."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_cgroups.memory_limits()]
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        limits.append(address_space)
    return min(limits)


def at_fork(before: Callable[[], None], in_child: Callable[[], None]) -> None:
    os.register_at_fork(before=before, after_in_child=in_child)


def copy_access(model: os.stat_result, descriptor: int) -> None:
    """Give an open file the owner, group and mode of another, as far as this user may."""
    mode = stat.S_IMODE(model.st_mode)
    with suppress(OSError):  # Only a member may give a file to a group.
        os.fchown(descriptor, -1, model.st_gid)
    if os.fstat(descriptor).st_gid != model.st_gid:
        # The group that has it instead must get no more than everyone had.
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    os.fchmod(descriptor, mode)
    with suppress(OSError):  # Only root may give a file away.
        os.fchown(descriptor, model.st_uid, -1)


def sync_directory(path: str) -> None:
    """Write a directory's entries to the disk, so that a rename in it outlasts a power cut."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # A directory may be writable but not readable, and some file systems cannot sync one.
        if error.errno not in (errno.EACCES, errno.EINVAL):
            raise
