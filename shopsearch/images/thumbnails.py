"""Render and cache WebP thumbnails of product images, and build their signed URLs."""

import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from django.core.cache import cache
from django.db.models import Model
from django.db.models.fields.files import FieldFile
from django.http import Http404, HttpResponse
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.http import urlsafe_base64_encode

from shopsearch.core.vision.decoding import decode_image
from shopsearch.images.files import compute_digest, get_file_key
from shopsearch.index import ProductIndex
from shopsearch.models import SourceImage
from shopsearch.presentation import get_primary_image

WIDTHS = (160, 320, 480, 640)
DEFAULT_WIDTH = 320
# Also the maximum time for which a cache serves the thumbnail of a product after it is hidden.
MAX_AGE_SECONDS = 24 * 60 * 60
# For content that is not indexed yet, and for URLs of an earlier version.
UNVERSIONED_MAX_AGE_SECONDS = 60
# Changing the salt invalidates every issued thumbnail URL.
_SIGNATURE_SALT = "shopsearch.thumbnails"


@dataclass(frozen=True)
class Thumbnail:
    webp: bytes
    version: str | None  # None if the file's content differs from the indexed content.


def get_thumbnail_url(
    index: ProductIndex, product: Model, width: int = DEFAULT_WIDTH
) -> str | None:
    """Return the thumbnail's URL path, which changes with the image's file name or content."""
    return get_thumbnail_urls(index, [product], width)[product.pk]


def get_thumbnail_urls(
    index: ProductIndex, products: Iterable[Model], width: int = DEFAULT_WIDTH
) -> dict[Any, str | None]:
    """Return `get_thumbnail_url` for each of `products` by primary key, in one query."""
    files = {product: get_primary_image(index, product) for product in products}
    digests = _get_digests(index, filter(None, files.values()))

    def build_url(product: Model, file: FieldFile) -> str:
        # IDs may contain slashes and dots, which browsers and proxies would normalize in a path.
        token = urlsafe_base64_encode(index.get_id(product).encode())
        version = _format_version(file, digests.get(get_file_key(file), ""))
        path = reverse("shopsearch:thumbnail", args=[index.name, token, version])
        return f"{path}?width={width}"

    return {p.pk: build_url(p, file) if file else None for p, file in files.items()}


def get_thumbnail(
    index: ProductIndex,
    image_file: FieldFile,
    width: int,
    before_render: Callable[[], None] = lambda: None,
) -> Thumbnail:
    """Return `image_file` as WebP, downscaled to fit a square of `width` pixels.

    `before_render` is called on a cache miss. Raises Http404 if the file is missing or corrupt.
    """
    indexed_digest = _get_digests(index, [image_file]).get(get_file_key(image_file), "")
    version = _format_version(image_file, indexed_digest)
    cache_key = f"shopsearch:thumbnail-content:{index.name}:{version}:{width}"
    if cached := cache.get(cache_key):
        return Thumbnail(*cached)
    before_render()
    try:
        webp, digest = _render_webp(image_file, width)
    except (FileNotFoundError, ValueError) as error:
        raise Http404("The image file is missing or corrupt.") from error
    verified_version = version if digest == indexed_digest else None
    timeout = MAX_AGE_SECONDS if verified_version else UNVERSIONED_MAX_AGE_SECONDS
    cache.set(cache_key, (webp, verified_version), timeout)
    return Thumbnail(webp, verified_version)


def build_thumbnail_response(thumbnail: Thumbnail) -> HttpResponse:
    return HttpResponse(thumbnail.webp, content_type="image/webp")


def is_signature_valid(version: str, image_file: FieldFile) -> bool:
    """Return whether `version` was issued for this file name, with any content."""
    return constant_time_compare(version.partition("-")[0], compute_signature(image_file))


def compute_signature(image_file: FieldFile) -> str:
    """Return an HMAC of the file name, which proves that this site issued the URL."""
    return salted_hmac(_SIGNATURE_SALT, str(image_file.name), algorithm="sha256").hexdigest()[:20]


def _format_version(image_file: FieldFile, digest: str) -> str:
    return compute_signature(image_file) + (f"-{digest[:16]}" if digest else "")


def _get_digests(index: ProductIndex, files: Iterable[FieldFile]) -> dict[tuple[str, str], str]:
    """Return the indexed SHA-256 digest of each of `files`, by `get_file_key`."""
    sources = SourceImage.objects.filter(index=index.name, name__in={file.name for file in files})
    rows = sources.values_list("field", "name", "digest")
    return {(field, name): digest for field, name, digest in rows}


def _render_webp(image_file: FieldFile, width: int) -> tuple[bytes, str]:
    """Return the WebP data and the SHA-256 digest of the source file."""
    with image_file.storage.open(str(image_file.name)) as stream:
        digest = compute_digest(stream)
        image = decode_image(stream, max_side=width)
    webp = io.BytesIO()
    image.save(webp, "WEBP", quality=82, method=2)
    return webp.getvalue(), digest
