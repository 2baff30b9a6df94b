"""Write snapshots to the private storage, and fetch them to the local disk."""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage
from filelock import FileLock

from shopsearch.conf import get_local_directory, get_private_storage, translate_storage_errors
from shopsearch.core.index.snapshot import InvalidSnapshotError
from shopsearch.index import ProductIndex

FileSizes = Mapping[str, int]

# Truncating a memory-mapped file kills the process that reads it (SIGBUS). A snapshot up to this
# size is read into each process's memory; a larger one is mapped, and its files are read-only.
MAX_IN_MEMORY_BYTES = 128 * 2**20


def is_memory_mapped(file_sizes: FileSizes) -> bool:
    return sum(file_sizes.values()) > MAX_IN_MEMORY_BYTES


def is_local_storage() -> bool:
    """A snapshot in a file system storage is opened directly; otherwise each host downloads it."""
    return isinstance(get_private_storage(), FileSystemStorage)


def store_snapshot(index: ProductIndex, write: Callable[[Path], None]) -> tuple[str, FileSizes]:
    """Call `write(directory)`, store its output, and return the new name and the file sizes."""
    name = f"snapshots/{index.name}/{time.time_ns()}-{uuid.uuid4().hex[:8]}"
    storage = get_private_storage()
    if is_local_storage():
        directory = Path(storage.path(name))
        try:
            write(directory)
            file_sizes = _fsync_files(directory)
            _protect_mapped_files(directory, file_sizes)
            return name, file_sizes
        except BaseException:
            shutil.rmtree(directory, ignore_errors=True)
            raise
    # The system's temporary directory is often a tmpfs, too small for a snapshot.
    staging_directory = get_local_directory() / "building" / index.name
    shutil.rmtree(staging_directory, ignore_errors=True)
    staging_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=staging_directory) as directory_name:
        directory = Path(directory_name)
        write(directory)
        for path in directory.iterdir():
            with path.open("rb") as file:
                storage.save(f"{name}/{path.name}", File(file))
        return name, {path.name: path.stat().st_size for path in directory.iterdir()}


def fetch_snapshot(name: str, file_sizes: FileSizes) -> Path:
    """Return the snapshot's local directory. Raises InvalidSnapshotError if it is incomplete."""
    if is_local_storage():
        verify_snapshot(name, file_sizes)
        return Path(get_private_storage().path(name))
    directory = get_local_directory() / "copies" / name
    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(directory.parent / "lock"):
        if get_inodes(directory, file_sizes) is None:
            verify_snapshot(name, file_sizes)
            # Names sort by creation time. Keep the newest copy, which processes may have open.
            copies = sorted(path for path in directory.parent.iterdir() if path.is_dir())
            for stale_directory in [*copies[:-1], directory]:
                shutil.rmtree(stale_directory, ignore_errors=True)
            _download_snapshot(name, file_sizes, directory)
            _protect_mapped_files(directory, file_sizes)
    return directory


def get_inodes(directory: Path, file_sizes: FileSizes) -> list[int] | None:
    """Return the files' inode numbers, or None if one is missing or has an unexpected size."""
    try:
        # This runs on every request, where pathlib would cost more than the system calls.
        stats = [os.stat(f"{directory}/{filename}") for filename in file_sizes]  # noqa: PTH116
    except OSError:
        return None
    is_intact = [stat.st_size for stat in stats] == list(file_sizes.values())
    return [stat.st_ino for stat in stats] if is_intact else None


def verify_snapshot(name: str, file_sizes: FileSizes) -> None:
    """Raise InvalidSnapshotError if a stored file is missing or has an unexpected size."""
    storage = get_private_storage()
    for filename, expected_size in file_sizes.items():
        path = f"{name}/{filename}"
        try:
            with translate_storage_errors():
                size = storage.size(path)
        except FileNotFoundError:
            message = f"{path} is missing. Check that all hosts share the private storage."
            raise InvalidSnapshotError(message) from None
        if size != expected_size:
            raise InvalidSnapshotError(f"{path} has {size:,} bytes; expected {expected_size:,}.")


def delete_snapshots(index: ProductIndex, exclude: Collection[str]) -> None:
    storage, root = get_private_storage(), f"snapshots/{index.name}"
    with suppress(FileNotFoundError):
        for name in {f"{root}/{directory}" for directory in storage.listdir(root)[0]} - {*exclude}:
            if is_local_storage():
                shutil.rmtree(storage.path(name), ignore_errors=True)
            else:
                for filename in storage.listdir(name)[1]:
                    storage.delete(f"{name}/{filename}")


def _fsync_files(directory: Path) -> FileSizes:
    """Flush the files to disk before the database references them, and return their sizes."""
    for path in directory.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    return {path.name: path.stat().st_size for path in directory.iterdir()}


def _protect_mapped_files(directory: Path, file_sizes: FileSizes) -> None:
    if is_memory_mapped(file_sizes):
        for path in map(directory.joinpath, file_sizes):
            path.chmod(path.stat().st_mode & ~0o222)


@translate_storage_errors()
def _download_snapshot(name: str, file_sizes: FileSizes, directory: Path) -> None:
    directory.mkdir()
    try:
        for filename in file_sizes:
            with (
                get_private_storage().open(f"{name}/{filename}") as source,
                (directory / filename).open("wb") as destination,
            ):
                shutil.copyfileobj(source, destination, 1 << 20)
    except BaseException:
        shutil.rmtree(directory, ignore_errors=True)
        raise
