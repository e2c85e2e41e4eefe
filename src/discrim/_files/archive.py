"""The container of model files: an uncompressed .npz with a JSON header.

The content is a tree of JSON values and arrays. Each array is one member, and the header names it
in its place. Nothing is ever unpickled.
"""

from __future__ import annotations

import io
import json
import math
import os
import zipfile
from typing import Any, BinaryIO

import numpy as np

from discrim._files.migrations import VERSION, migrate
from discrim._files.replace import Path, replacing
from discrim._types import Array
from discrim.errors import ModelFileError

FORMAT = "discrim"


def write(path: Path, content: dict[str, Any]) -> None:
    """Write a tree as a file of the current format version."""
    members: dict[str, Array] = {}

    def set_aside(array: Array) -> dict[str, str]:
        name = f"array{len(members)}"
        members[name] = array
        return {"member": name}

    header = {"format": FORMAT, "version": VERSION, "content": content}
    members["header"] = np.frombuffer(json.dumps(header, default=set_aside).encode(), np.uint8)
    with replacing(path) as file:
        _write_members(file, members)


def _write_members(file: BinaryIO, members: dict[str, Array]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in members.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)


def read(path: Path) -> Any:
    with open(os.fspath(path), "rb") as file:
        try:
            header = _read_header(file, os.fstat(file.fileno()).st_size)
        except (ModelFileError, MemoryError):
            raise
        except Exception as error:  # The zip, NumPy and JSON readers fail in too many ways to list.
            raise ModelFileError(
                f"{os.fsdecode(path)!r} is damaged, or is not a discrim file: {error}"
            ) from error
    return header


def _read_header(file: BinaryIO, size: int) -> Any:
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
        if sum(max(entry.file_size, entry.compress_size) for entry in entries) > size or any(
            entry.compress_type != zipfile.ZIP_STORED for entry in entries
        ):
            raise ValueError("it is compressed, or declares more than it holds")
        text = _read_member(archive, "header").tobytes()
        header = json.loads(text)
        if (
            header["format"] != FORMAT
            or type(header["version"]) is not int
            or header["version"] < 1
        ):
            raise ValueError("it names another format")
        if header["version"] > VERSION:
            raise ModelFileError(
                f"the file has format version {header['version']}, and this release reads "
                f"versions up to {VERSION}; upgrade discrim"
            )
        unread = {entry.filename for entry in entries}

        def bring_in(node: dict[str, Any]) -> Any:
            if node.keys() != {"member"}:
                return node
            unread.remove(f"{node['member']}.npy")  # No member may fill memory twice.
            return _read_member(archive, node["member"])

        return migrate(json.loads(text, object_hook=bring_in)["content"], header["version"])


def _read_member(archive: zipfile.ZipFile, name: str) -> Array:
    """Read a member whole, which checks its CRC, and only then trust what it declares."""
    data = archive.read(f"{name}.npy")
    stream = io.BytesIO(data)
    if np.lib.format.read_magic(stream) != (1, 0):
        raise ValueError(f"{name} has an unknown layout")
    shape, by_columns, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "fiubUS" or math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise ValueError(f"{name} does not hold what it declares")
    array = np.frombuffer(data, dtype, offset=stream.tell())
    array = array.reshape(shape, order="F" if by_columns else "C")
    return array.astype(dtype.newbyteorder("="), order="C")
