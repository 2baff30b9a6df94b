"""Estimate the memory that decoding an image takes, and cap the total across threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.TiffImagePlugin import TILELENGTH, TILEWIDTH, TiffImageFile

MEMORY_BUDGET_BYTES = 210_000_000
ALWAYS_DECODABLE_SIDE = 2500  # A square of this side fits the budget in every format.

# Peak bytes per pixel to decode and downscale an opaque image, from resident set sizes. Formats
# with several bit depths and layouts have the value of the most expensive one.
_BYTES_PER_PIXEL = {"WEBP": 16, "AVIF": 16, "TIFF": 16, "HEIF": 8}
_DEFAULT_BYTES_PER_PIXEL = 6
# Transparency, 16-bit grayscale and 10-bit HEIF need full-size conversions.
_CONVERSION_BYTES_PER_PIXEL = 9

_budget_changed = threading.Condition()
_reserved_bytes = 0


def estimate_decode_bytes(image: Image.Image, file: IO[bytes], full_size: tuple[int, int]) -> int:
    """Return the peak memory for the unloaded `image`, which had `full_size` before `draft`."""
    pixel_count = image.width * image.height
    if isinstance(image, TiffImageFile):  # A tile may be larger than the image.
        tile_size = image.tag_v2.get(TILEWIDTH, 0) * image.tag_v2.get(TILELENGTH, 0)
        pixel_count = max(pixel_count, tile_size)
    bytes_per_pixel = _BYTES_PER_PIXEL.get(image.format or "", _DEFAULT_BYTES_PER_PIXEL)
    if image.has_transparency_data or image.mode[0] in "IF" or image.info.get("bit_depth", 8) > 8:
        bytes_per_pixel += _CONVERSION_BYTES_PER_PIXEL
    byte_count = pixel_count * bytes_per_pixel
    if not isinstance(image, JpegImageFile):  # Most other decoders copy the whole file.
        return byte_count + file.seek(0, 2)
    if image.info.get("progressive") or _count_first_scan_components(file) != image.layers:
        # libjpeg buffers a multi-scan file's 16-bit DCT coefficients at full resolution.
        samples = [horizontal * vertical for _, horizontal, vertical, _ in image.layer]
        buffer_bytes = 2 * full_size[0] * full_size[1] * sum(samples) // max(samples)
        return max(byte_count, buffer_bytes + 4 * pixel_count)  # Freed before downscaling.
    return byte_count


@contextmanager
def reserve_memory(byte_count: int) -> Iterator[None]:
    """Block until `byte_count` fits in this process's budget. A larger decode runs alone."""
    global _reserved_bytes
    byte_count = min(byte_count, MEMORY_BUDGET_BYTES)
    with _budget_changed:
        _budget_changed.wait_for(lambda: _reserved_bytes + byte_count <= MEMORY_BUDGET_BYTES)
        _reserved_bytes += byte_count
    try:
        yield
    finally:
        with _budget_changed:
            _reserved_bytes -= byte_count
            _budget_changed.notify_all()


def _count_first_scan_components(file: IO[bytes]) -> int:
    """Return the component count in a JPEG's first SOS segment, or 0 for irregular markers."""
    file.seek(2)
    while len(header := file.read(5)) == 5 and b"\xff\xc0" <= header[:2] < b"\xff\xff":
        if header[1] == 0xDA:
            return header[4]
        file.seek(int.from_bytes(header[2:4]) - 3, 1)
    return 0
