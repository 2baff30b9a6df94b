import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, UnidentifiedImageError

from shopsearch.core.vision.decode_budget import (
    ALWAYS_DECODABLE_SIDE,
    MEMORY_BUDGET_BYTES,
    reserve_memory,
)
from shopsearch.core.vision.decoding import InvalidImageError, decode_image
from tests.support.images import DATA_DIRECTORY, encode_image

RED = (200, 30, 40)


def create_red_left_image():
    image = Image.new("RGB", (80, 40), "white")
    image.paste(RED, (0, 0, 40, 40))
    return image


def encode_sample(format, rotated=False):
    if format == "HEIF":
        return (DATA_DIRECTORY / f"red_left{'_rotated' * rotated}.heic").read_bytes()
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "A phone"
    return encode_image(
        create_red_left_image(), format, **{"exif": exif.tobytes()} if rotated else {}
    )


def patch_jpeg_size(content, width, height):
    """Rewrite the frame header. libjpeg fills the missing scan data with gray."""
    start = max(content.find(b"\xff\xc0"), content.find(b"\xff\xc2")) + 5
    return content[:start] + height.to_bytes(2) + width.to_bytes(2) + content[start + 4 :]


def is_color_close(image, point, color, tolerance=14):
    return np.abs(np.subtract(image.getpixel(point), color)).max() <= tolerance


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "TIFF", "BMP"])
def test_format_is_detected_from_content(format):
    image = decode_image(encode_sample(format))
    assert (image.mode, image.size) == ("RGB", (80, 40))
    assert is_color_close(image, (10, 20), RED)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
@pytest.mark.parametrize("side", [448, 40])
def test_exif_orientation_is_applied_and_metadata_is_removed(format, side):
    image = decode_image(encode_sample(format, rotated=True), max_side=side)
    assert image.height == 2 * image.width
    assert is_color_close(image, (5, 5), RED, 25)
    assert not image.getexif()
    assert not image.info


def test_cmyk_is_converted_to_rgb():
    assert is_color_close(
        decode_image(encode_image(create_red_left_image().convert("CMYK"), "JPEG")), (10, 20), RED
    )


def test_embedded_icc_profile_is_applied():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # The same profile with its red and blue primaries exchanged.
    swapped = profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    image = Image.new("RGB", (8, 8), RED[::-1])
    assert is_color_close(
        decode_image(encode_image(image, "PNG", icc_profile=swapped)), (4, 4), RED
    )


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_alpha_is_composited_on_white(mode):
    canvas = Image.new("RGBA", (20, 20), (0, 0, 0, 0)).convert(mode)
    assert decode_image(encode_image(canvas, "PNG")).getpixel((3, 3)) == (255, 255, 255)
    assert decode_image(encode_image(canvas, "PNG"), keep_alpha=True).getpixel((3, 3))[3] == 0


def test_16_bit_grayscale_is_not_clipped():
    gray = Image.fromarray(np.full((8, 8), 128 * 257, np.uint16))
    assert is_color_close(decode_image(encode_image(gray, "PNG")), (4, 4), (128, 128, 128), 1)


def test_pixel_limit_is_checked_before_decoding():
    header_only = encode_image(Image.new("1", (9_500, 9_000)), "PNG")[:200]
    with pytest.raises(InvalidImageError, match="80,000,000 pixels") as raised:
        decode_image(header_only)
    assert raised.value.code == "too_large"


@pytest.mark.parametrize("size", [(1, 65_536), (65_536, 1)])
def test_extreme_side_is_rejected_from_the_header(size):
    with pytest.raises(InvalidImageError, match="65,535") as raised:
        decode_image(encode_image(Image.new("1", size))[:60])
    assert raised.value.code == "too_large"


@pytest.mark.parametrize(
    ("format", "mode", "side", "options"),
    [
        ("WEBP", "L", 3700, {"lossless": True, "method": 0, "quality": 0}),
        ("PNG", "1", 6000, {}),
        ("PNG", "1", 3800, {"transparency": 0}),
        ("TIFF", "1", 3700, {"compression": "group4"}),
    ],
)
def test_memory_limit_depends_on_format_and_mode(format, mode, side, options):
    content = encode_image(Image.new(mode, (side, side)), format, **options)
    with pytest.raises(InvalidImageError, match="210,000,000") as raised:
        decode_image(content, limit_memory=True)
    assert raised.value.code == "too_large"


def test_memory_limit_does_not_apply_by_default():
    assert decode_image(encode_image(Image.new("1", (3800, 3800)), transparency=0)).size == (
        448,
        448,
    )


def test_suggested_side_fits_the_most_expensive_format():
    image = Image.new("RGBA", (ALWAYS_DECODABLE_SIDE,) * 2)
    content = encode_image(image, "WEBP", lossless=True, method=0, quality=0)
    assert decode_image(content, limit_memory=True).size == (448, 448)


@pytest.mark.parametrize("options", [{"subsampling": "4:4:4"}, {"progressive": True}])
def test_50_megapixel_jpeg_is_within_the_memory_limit(options):
    content = patch_jpeg_size(encode_image(create_red_left_image(), "JPEG", **options), 8160, 6120)
    assert decode_image(content, max_side=2048, limit_memory=True).size == (2048, 1536)


@pytest.mark.parametrize("progressive", [True, False])
def test_multi_scan_jpeg_counts_its_coefficient_buffer(progressive):
    content = encode_image(
        create_red_left_image(), "JPEG", subsampling="4:4:4", progressive=progressive
    )
    if not progressive:  # Make the first scan hold one component of the three.
        start = content.index(b"\xff\xda")
        content = content[:start] + bytes.fromhex("ffda0008010100003f00") + content[start + 14 :]
    with pytest.raises(InvalidImageError, match="210,000,000"):
        decode_image(patch_jpeg_size(content, 8160, 6120), limit_memory=True)


def test_decode_waits_until_the_memory_budget_is_available():
    with ThreadPoolExecutor() as pool:
        with reserve_memory(MEMORY_BUDGET_BYTES):
            future = pool.submit(decode_image, encode_sample("PNG"))
            with pytest.raises(TimeoutError):
                future.result(timeout=0.2)
        assert future.result(timeout=30).size == (80, 40)


def test_heif_is_not_registered_with_pillow():
    content = encode_sample("HEIF")
    decode_image(content)
    assert ".heic" not in Image.registered_extensions()
    with pytest.raises(UnidentifiedImageError):
        Image.open(io.BytesIO(content))


def test_postscript_is_rejected():
    with pytest.raises(InvalidImageError, match="format is not one of"):
        decode_image(encode_image(create_red_left_image(), "EPS"))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sampled_from(["JPEG", "PNG", "WEBP", "HEIF", "GIF", "TIFF", "BMP"]), st.data())
@pytest.mark.filterwarnings("ignore")
def test_corrupt_file_decodes_or_raises_invalid_image_error(format, data):
    content = bytearray(encode_sample(format))
    for offset in data.draw(st.lists(st.integers(0, min(len(content), 300) - 1), max_size=4)):
        content[offset] = data.draw(st.integers(0, 255))
    content = content[: data.draw(st.integers(0, 2 * len(content)))]
    try:
        image = decode_image(bytes(content), max_pixels=1_000_000)
    except InvalidImageError as error:
        is_valid_result = error.code in ("unreadable", "too_large") and str(error)
    else:
        is_valid_result = image.mode == "RGB" and max(image.size) <= 448
    assert is_valid_result
