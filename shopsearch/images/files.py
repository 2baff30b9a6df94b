"""Read product images concurrently through Django's storage API."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import batched

from django.apps import apps
from django.core.files import File
from django.core.files.storage import Storage
from django.db.models.fields.files import FieldFile
from PIL import Image

from shopsearch.core.vision.decoding import InvalidImageError, decode_image
from shopsearch.index import ProductIndex
from shopsearch.models import SourceImage


@dataclass(frozen=True)
class ImageReadResult:
    file_signature: str
    digest: str
    image: Image.Image | None = None
    error: str = ""


def get_thread_pool() -> ThreadPoolExecutor:
    """Return this process's pool. It is reused because remote storages connect once per thread."""
    return _create_thread_pool(os.getpid())


@cache
def _create_thread_pool(pid: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(max(os.cpu_count() or 1, 4), 16), "shopsearch-images")


def get_file_key(file: FieldFile) -> tuple[str, str]:
    """Return the `(field, name)` that identifies `file` in `SourceImage`."""
    return f"{file.field.model._meta.label}.{file.field.name}", str(file.name)


def compute_digest(file: File) -> str:
    """Return the SHA-256 hex digest of `file`, and seek back to its start."""
    digest = hashlib.sha256()
    for chunk in file.chunks(1 << 20):
        digest.update(chunk)
    file.seek(0)
    return digest.hexdigest()


def read_source_image(source: SourceImage) -> ImageReadResult:
    """Never raises. After an I/O error the result has the previous digest and no signature."""
    try:
        # Read before the content, so that the next check detects a concurrent write.
        signature = _get_file_signature(source)
        with _get_storage(source).open(source.name) as file:
            digest = compute_digest(file)
            try:
                return ImageReadResult(signature, digest, decode_image(file))
            except InvalidImageError as error:
                return ImageReadResult(signature, "", error=str(error))
    except FileNotFoundError:
        return ImageReadResult("", source.digest, error="The file is missing.")
    except Exception as error:  # Storage backends share no exception base class.
        return ImageReadResult("", source.digest, error=f"The file could not be read: {error}")


def filter_modified(sources: Iterable[SourceImage]) -> list[SourceImage]:
    """Return the `sources` whose size or modification time has changed. No file is opened."""
    sources = list(sources)
    flags = get_thread_pool().map(_is_modified, sources)
    return [source for source, is_modified in zip(sources, flags, strict=True) if is_modified]


def iter_primary_images(
    index: ProductIndex, ids: Iterable[str]
) -> Iterator[tuple[str, Image.Image]]:
    """Yield `(id, image)` in the order of `ids`, skipping products with no readable image."""
    for batch in batched(ids, 64, strict=False):
        products = index.get_products_by_id(index.get_queryset(), batch)
        existing_ids = [id for id in batch if id in products]
        files = [index.get_images(products[id]) for id in existing_ids]
        images = get_thread_pool().map(_decode_first_readable, files)
        yield from ((id, image) for id, image in zip(existing_ids, images, strict=True) if image)


def _decode_first_readable(files: Iterable[FieldFile]) -> Image.Image | None:
    for file in filter(None, files):
        with (
            suppress(InvalidImageError, FileNotFoundError),
            file.storage.open(str(file.name)) as stream,
        ):
            return decode_image(stream)
    return None


def _is_modified(source: SourceImage) -> bool:
    try:
        return _get_file_signature(source) != source.file_signature
    except Exception:  # `read_source_image` records the error once, and clears the signature.
        return bool(source.file_signature)


def _get_file_signature(source: SourceImage) -> str:
    # The prefix is stored. It keeps the signature non-empty if the storage reports no metadata.
    storage, parts = _get_storage(source), ["seen"]
    with suppress(NotImplementedError):
        parts.append(str(storage.size(source.name)))
    with suppress(NotImplementedError):
        parts.append(str(storage.get_modified_time(source.name).timestamp()))
    return " ".join(parts)


def _get_storage(source: SourceImage) -> Storage:
    model_label, _, field_name = source.field.rpartition(".")
    storage: Storage = apps.get_model(model_label)._meta.get_field(field_name).storage
    return storage
