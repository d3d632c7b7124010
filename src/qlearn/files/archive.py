"""The saved format: a NumPy .npz archive of plain arrays and one JSON header. It holds no code."""

import contextlib
import json
import math
import tokenize
import zipfile
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlearn import checks
from qlearn.errors import QlearnError
from qlearn.files.atomic import PathLike, replacing

FORMAT_VERSION = 3

_BEST_COMPRESSION = 1032
"""Deflate's limit."""

_BROKEN_BYTES = zipfile.BadZipFile, zlib.error, tokenize.TokenError, SyntaxError, EOFError, OSError
_WRONG_CONTENTS = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError


@dataclass
class Section:
    """One thing in a file, such as the policy: its JSON facts and its arrays."""

    facts: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)


def write(path: PathLike, sections: dict[str, Section]) -> None:
    facts = {name: section.facts for name, section in sections.items()}
    arrays = {
        f"{name}.{key}": array
        for name, section in sections.items()
        for key, array in section.arrays.items()
    }
    # The zip's own list of names has no checksum, so an array could go missing unnoticed.
    header = {"format": "qlearn", "version": FORMAT_VERSION, "sections": facts, "arrays": [*arrays]}
    arrays = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays}
    # np.savez_compressed has no setting for the level, and its default is several times slower.
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, True, 1) as zipped,
    ):
        for name, array in arrays.items():
            with zipped.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


@contextlib.contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Report whatever goes wrong while a file's contents are taken apart as damage to that file."""
    try:
        yield
    except QlearnError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise QlearnError(f"Cannot read {path}: {error.strerror}.") from error
    except (*_BROKEN_BYTES, *_WRONG_CONTENTS, MemoryError) as error:
        cause = str(error)[:200]  # it may quote the damaged bytes
        raise QlearnError(f"{path} is damaged, or was not saved by qlearn ({cause}).") from error


def require(holds: object, complaint: str) -> None:
    """For use within `blaming`, which names the file."""
    if not holds:
        raise ValueError(complaint)


def check_version(path: PathLike, header: dict[str, Any]) -> None:
    require(header["format"] == "qlearn" and header["version"] >= 2, "it has another format")
    if header["version"] > FORMAT_VERSION:
        raise QlearnError(
            f"{path} has format version {header['version']}, from a newer qlearn. "
            f"This one reads up to version {FORMAT_VERSION}: upgrade to open it."
        )


def _array(zipped: zipfile.ZipFile, member: str) -> NDArray[Any]:
    """NumPy makes room for whatever size an array claims, so the claim is checked first."""
    stored = zipped.getinfo(member)
    checks.fits_in_memory(f"{zipped.filename}: {member}", stored.file_size)
    require(
        stored.file_size <= _BEST_COMPRESSION * Path(zipped.filename or "").stat().st_size,
        f"{member} claims more than the file can hold",
    )
    with zipped.open(member) as file:
        require(np.lib.format.read_magic(file) == (1, 0), f"{member} has another format")
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        size = math.prod(shape) * max(dtype.itemsize, 1)
        require(file.tell() + size == stored.file_size, f"{member} is not as long as it says")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def read(path: PathLike, wanted: Collection[str]) -> dict[str, Section]:
    """Those of the wanted sections that the file has."""
    with blaming(path), zipfile.ZipFile(path) as zipped:
        header = json.loads(_array(zipped, "header.npy").tobytes())
        check_version(path, header)
        sections = {n: Section(facts) for n, facts in header["sections"].items() if n in wanted}
        for member in header["arrays"]:
            name, _, key = member.partition(".")
            if name in sections:
                sections[name].arrays[key] = _array(zipped, f"{member}.npy")
        return sections
