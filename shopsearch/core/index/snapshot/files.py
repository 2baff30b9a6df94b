"""The snapshot file format: a directory of .npy files and a manifest, which is written last."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.serialization import add_prefix, to_stored_dict

SNAPSHOT_FORMAT = 1


class InvalidSnapshotError(ValueError):
    """The snapshot directory is incomplete, corrupt or in another format."""


class SnapshotWriter:
    """Uses file writes: on a full disk they raise OSError, whereas a memory map raises SIGBUS."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory = directory
        self._names: set[str] = set()

    def write_arrays(self, arrays: Mapping[str, Array], total_rows: int | None = None) -> None:
        """With `total_rows`, append each array as one chunk of a file of that many rows."""
        for name, chunk in arrays.items():
            is_new = name not in self._names
            self._names.add(name)
            with (self._directory / f"{name}.npy").open("wb" if is_new else "ab") as file:
                if is_new:
                    shape = chunk.shape if total_rows is None else (total_rows, *chunk.shape[1:])
                    header = {"descr": chunk.dtype.str, "fortran_order": False, "shape": shape}
                    np.lib.format.write_array_header_1_0(file, header)
                file.write(chunk.tobytes())

    def write_manifest(self, metadata: Mapping[str, Any]) -> None:
        manifest = {**metadata, "format": SNAPSHOT_FORMAT, "arrays": sorted(self._names)}
        (self._directory / "meta.json").write_text(json.dumps(manifest))


def to_named_arrays(prefix: str, record: Any) -> dict[str, Array]:
    """Return the arrays of the dataclass `record`, keyed by their snapshot file names."""
    return add_prefix(prefix, to_stored_dict(record))


def read_snapshot(directory: Path, *, use_mmap: bool = True) -> tuple[dict[str, Array], Any]:
    """Return the arrays by name, and the manifest."""
    try:
        manifest = json.loads((directory / "meta.json").read_bytes())
        if manifest["format"] != SNAPSHOT_FORMAT:
            raise ValueError(f"its format is {manifest['format']}; expected {SNAPSHOT_FORMAT}")
        paths = {name: directory / f"{name}.npy" for name in manifest["arrays"]}
        return {name: read_array(path, use_mmap) for name, path in paths.items()}, manifest
    except (OSError, ValueError, KeyError, EOFError) as error:
        message = f"Snapshot {directory.name} cannot be opened: {error}"
        raise InvalidSnapshotError(message) from error


def read_array(path: Path, use_mmap: bool = True) -> Array:
    array = np.asarray(np.load(path, mmap_mode="r" if use_mmap else None))
    # Numba compiles a second specialization for writable arrays, so all are read-only.
    array.flags.writeable = False
    return array
