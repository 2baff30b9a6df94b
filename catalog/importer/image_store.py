"""Copy a catalog's images to media storage, deduplicated by content."""

import hashlib
import io
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image

from catalog.importer.download import ImageDownloader, ImageLoadError, check_image_size
from catalog.importer.image_metadata import METADATA_STRIPPERS
from catalog.importer.image_urls import URL_PREFIX
from catalog.importer.progress import track_progress
from catalog.importer.records import ParsedCatalog, ParseWarning
from catalog.models import Photo
from shopsearch import InvalidImageError, decode_image

THREAD_COUNT = 8
MAX_SIDE_PIXELS = 1600
WEB_EXTENSIONS = {"JPEG": "jpg", "PNG": "png", "WEBP": "webp"}
PNG_EXIF = re.compile(rb"eXIf|Raw profile type|XML:com.adobe.xmp")
# Image paths are resolved against these subdirectories of the catalog's directory.
SEARCH_DIRECTORIES = ("", "images", "photos", "pub/media/catalog/product", "pub/media/import")

# Decoding a large image takes hundreds of megabytes, so its concurrency is below THREAD_COUNT.
_decode_semaphore = threading.Semaphore(2)
# Without the lock, two sources with the same content could be saved under two names.
_save_lock = threading.Lock()


def import_images(
    catalog: ParsedCatalog, downloader: ImageDownloader, *, refetch: bool, show_progress: bool
) -> dict[str, str]:
    """Return storage names by source path or URL. A failed URL retains its previous file."""
    records = {
        source: record for record in catalog.records[::-1] for source in record.image_sources
    }
    existing_images = Photo.objects.exclude(source="").order_by().values_list("source", "image")
    storage_names = {
        source: name
        for source, name in existing_images.distinct()
        if source in records and URL_PREFIX.match(source) and default_storage.exists(name)
    }
    pending_sources = [source for source in records if refetch or source not in storage_names]
    directory = catalog.base_directory.resolve()

    def import_image(source: str) -> None:
        try:
            is_url = URL_PREFIX.match(source)
            content = downloader.download_image(source) if is_url else _read_file(directory, source)
            storage_names[source] = store_image(content)
        except (ImageLoadError, InvalidImageError) as error:
            message = f"The image {source[:200]!r} of {records[source].id} is skipped. {error}"
            catalog.warnings.append(ParseWarning(records[source].line_number, message))

    executor = ThreadPoolExecutor(THREAD_COUNT)
    try:
        results = executor.map(import_image, pending_sources)
        list(track_progress(results, "Images", len(pending_sources), show_progress))
    finally:
        executor.shutdown(cancel_futures=True)
    return storage_names


def _read_file(directory: Path, source: str) -> bytes:
    """Read `source`, which must be inside `directory` after resolving symlinks and `..`."""
    # Literal, with Windows separators, percent-encoded, and in macOS's Unicode normal form.
    names = [source, source.replace("\\", "/"), unquote(source), normalize("NFD", source)]
    paths = [directory / path / name.lstrip("/") for name in names for path in SEARCH_DIRECTORIES]
    try:
        for path in map(Path.resolve, [*paths, Path(source)] if source.startswith("/") else paths):
            if path.is_relative_to(directory) and path.is_file():
                check_image_size(path.stat().st_size)
                return path.read_bytes()
    except (OSError, RuntimeError, ValueError) as error:
        raise ImageLoadError(f"The file cannot be read: {error}.") from error
    raise ImageLoadError("There is no such file inside the catalog's directory.")


def store_image(content: bytes) -> str:
    """Save `content` in a web format without metadata. Return its digest-based storage name."""
    digest = hashlib.sha256(content).hexdigest()
    extension = _get_web_extension(content)
    name = f"photos/{digest[:2]}/{digest[2:32]}.{extension or 'jpg'}"
    with _decode_semaphore:
        if default_storage.exists(name):
            return name
        image = decode_image(content, max_side=64 if extension else MAX_SIDE_PIXELS)
        if extension:
            content = METADATA_STRIPPERS[extension](content)
        else:
            image.save(buffer := io.BytesIO(), "JPEG", quality=92)
            content = buffer.getvalue()
    with _save_lock:
        if default_storage.exists(name):
            return name
        return default_storage.save(name, ContentFile(content))


def _get_web_extension(content: bytes) -> str | None:
    """Return the file extension, or None if the image must be converted to JPEG."""
    try:
        with Image.open(io.BytesIO(content), formats=list(WEB_EXTENSIONS)) as image:
            # EXIF and XMP may rotate the image. A PNG can have them after its pixel data.
            has_exif = image.format == "PNG" and PNG_EXIF.search(content)
            if has_exif or {"exif", "xmp"} & image.info.keys() or max(image.size) > MAX_SIDE_PIXELS:
                return None
            return WEB_EXTENSIONS.get(image.format or "")
    except Exception:  # Another format, or invalid data, which `decode_image` reports.
        return None
