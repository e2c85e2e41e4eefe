"""The limits of Linux's control groups, which is how containers ration CPU time and memory.

A process is bound by its own group and by every group above it. Version 2 has one tree of groups.
Version 1 has a tree for each resource, and other names for its files; a machine may have both.
"""

from __future__ import annotations

import math
import os
from collections.abc import Iterator

PROCESS = "/proc/self"


def cpu_limits() -> Iterator[int]:
    """Each quota on CPU time, as a number of CPUs, rounded up."""
    for folder in _folders("cpu"):
        words = _read(folder, "cpu.max").split() or [
            _read(folder, "cpu.cfs_quota_us"),
            _read(folder, "cpu.cfs_period_us"),
        ]
        if all(word.isdecimal() for word in words):  # With no quota, it is "max" or "-1".
            quota, period = map(int, words)
            yield math.ceil(quota / period)


def memory_limits() -> Iterator[int]:
    """Each limit on memory, in bytes."""
    for folder in _folders("memory"):
        limit = _read(folder, "memory.max") or _read(folder, "memory.limit_in_bytes")
        if limit.isdecimal():
            yield int(limit)


def _folders(resource: str) -> Iterator[str]:
    """The folders of this process's group and of those above it, as far up as is mounted."""
    groups = {}
    for line in _read(PROCESS, "cgroup").splitlines():
        _, resources, group = line.split(":", 2)
        if resource in resources.split(","):
            groups["cgroup"] = group
        elif not resources:
            groups["cgroup2"] = group

    for line in _read(PROCESS, "mountinfo").splitlines():
        mount, _, system = line.partition(" - ")
        kind, options = system.partition(" ")[0], system.rpartition(" ")[2].split(",")
        if kind in groups and (kind == "cgroup2" or resource in options):
            # A container often sees only its own branch of the tree, which starts at `top`.
            top, folder = map(_unescaped, mount.split(" ")[3:5])
            steps = os.path.relpath(groups[kind], top).split("/")
            if ".." not in steps + groups[kind].split("/"):
                yield folder
                for step in steps:
                    if step != ".":
                        yield (folder := os.path.join(folder, step))


def _unescaped(path: str) -> str:
    """mountinfo writes a space or a backslash in a path as a backslash and three octal digits."""
    first, *rest = path.split("\\")
    return first + "".join(chr(int(part[:3], 8)) + part[3:] for part in rest)


def _read(folder: str, name: str) -> str:
    """A file's text, or nothing: a group has files only for what it controls."""
    try:
        with open(os.path.join(folder, name), "rb", buffering=0) as file:
            return os.fsdecode(file.read()).strip()
    except OSError:
        return ""
