"""Decode image files to sRGB pixels with EXIF orientation applied, within size limits."""

import io
from contextlib import suppress
from typing import IO

from pi_heif import HeifImageFile
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from shopsearch.core.vision.decode_budget import (
    MEMORY_BUDGET_BYTES,
    estimate_decode_bytes,
    reserve_memory,
)

# An allowlist: by default Pillow also passes PostScript to Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "TIFF", "BMP")
MAX_PIXELS = 80_000_000
MAX_SOURCE_SIDE = 65_535  # JPEG's own limit. Resampling allocates memory per row and column.
DEFAULT_MAX_SIDE = 448

_SRGB = ImageCms.createProfile("sRGB")


class InvalidImageError(ValueError):
    """An image was rejected. `code` is `unreadable`, `too_large` or `blank`."""

    def __init__(self, message: str, code: str = "unreadable") -> None:
        super().__init__(message)
        self.code = code


def decode_image(
    source: bytes | IO[bytes],
    *,
    max_side: int = DEFAULT_MAX_SIDE,
    max_pixels: int = MAX_PIXELS,
    keep_alpha: bool = False,
    limit_memory: bool = False,
) -> Image.Image:
    """Decode `source` to an RGB image without metadata, downscaled to fit `max_side`.

    The format is detected from the content. Alpha is composited on white, unless `keep_alpha`.
    With `limit_memory`, an image that needs more than `MEMORY_BUDGET_BYTES` is rejected.
    """
    pixel_error = InvalidImageError(f"The image has more than {max_pixels:,} pixels.", "too_large")
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    try:
        image = _read_header(file)
        width, height = image.size
        if width * height > max_pixels:
            raise pixel_error
        if max(width, height) > MAX_SOURCE_SIDE:
            raise InvalidImageError(f"Width or height exceeds {MAX_SOURCE_SIDE:,}.", "too_large")
        scale = min(1.0, max_side / max(width, height))
        # DCT scaling decodes a JPEG at down to 1/8 size, which avoids most of the decoding cost.
        image.draft(None, (max(1, int(width * scale)), max(1, int(height * scale))))
        byte_count = estimate_decode_bytes(image, file, (width, height))
        if limit_memory and byte_count > MEMORY_BUDGET_BYTES:
            message = f"Decoding needs {byte_count:,} bytes; the limit is {MEMORY_BUDGET_BYTES:,}."
            raise InvalidImageError(message, "too_large")
        with reserve_memory(byte_count):
            normalized = _normalize_image(image, max_side, keep_alpha)
            del image  # Free the full-size pixels before the next decode starts.
        return normalized
    except InvalidImageError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise pixel_error from error
    except UnidentifiedImageError as error:
        raise InvalidImageError(
            f"The image format is not one of: {', '.join(FORMATS)}, HEIF."
        ) from error
    except Exception as error:  # Pillow's decoders raise many unrelated types for corrupt files.
        raise InvalidImageError(f"The image is corrupt: {error}") from error


def downscale_image(
    image: Image.Image, max_side: int, resample: Image.Resampling = Image.Resampling.BICUBIC
) -> Image.Image:
    """Downscale `image` to fit `max_side`, possibly in place."""
    if min(image.size) * max_side < max(image.size):  # `thumbnail` can round the short edge to 0.
        return image.resize(
            (max_side, 1) if image.width > image.height else (1, max_side), resample
        )
    image.thumbnail((max_side, max_side), resample)
    return image


def _read_header(file: IO[bytes]) -> Image.Image:
    try:
        return Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        # Not registered with Pillow, which would make the host's `ImageField` accept HEIC.
        file.seek(0)
        with suppress(SyntaxError):
            return HeifImageFile(file)
        raise


def _normalize_image(original: Image.Image, max_side: int, keep_alpha: bool) -> Image.Image:
    profile = original.info.get("icc_profile")
    original.load()
    image = original
    if image.mode.startswith("I"):
        image = image.convert("I").point(lambda level: level / 257).convert("L")
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
    elif image.mode not in ("RGB", "CMYK", "L"):
        image = image.convert("RGB")
    exif = original.getexif()
    image = downscale_image(image, max_side)
    if orientation := exif.get(ExifTags.Base.Orientation):
        image.getexif()[ExifTags.Base.Orientation] = orientation
    image = ImageOps.exif_transpose(image)

    alpha = image.getchannel("A") if image.mode == "RGBA" else None
    pixels = _convert_to_srgb(image.convert("RGB") if alpha else image, profile)
    if keep_alpha:
        pixels.putalpha(alpha or 255)
    elif alpha:
        pixels = Image.composite(pixels, Image.new("RGB", pixels.size, "white"), alpha)
    return Image.frombytes(pixels.mode, pixels.size, pixels.tobytes())


def _convert_to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        try:
            converted = ImageCms.profileToProfile(
                image, io.BytesIO(profile), _SRGB, outputMode="RGB"
            )
        except ImageCms.PyCMSError:  # Like browsers, ignore a profile that is invalid for the mode.
            converted = None
        if converted:
            return converted
    return image.convert("RGB")
