import io
import zlib

import pytest
from django.core.files.storage import default_storage
from PIL import Image, PngImagePlugin

from catalog.importer.image_store import store_image
from catalog.models import Photo, Product

SECRET = b"52.5200N 13.4050E"


def append_png_chunk(content, chunk_type, data):
    chunk = len(data).to_bytes(4) + chunk_type + data + zlib.crc32(chunk_type + data).to_bytes(4)
    return content[:-12] + chunk + content[-12:]


def test_stored_images_have_the_same_pixels_and_no_metadata(encode_image, shop_directory):
    exif = Image.Exif()
    exif[0x010E] = SECRET.decode()
    raw_profile = PngImagePlugin.PngInfo()
    raw_profile.add_text("Raw profile type exif", f"\nexif\n99\n{exif.tobytes().hex()}")
    jpeg, png, webp = (encode_image(image_format=name) for name in ("JPEG", "PNG", "WEBP"))
    webp_body = webp[8:] + b"priv" + (18).to_bytes(4, "little") + SECRET + b"\0"
    for content in [
        append_png_chunk(png, b"eXIf", exif.tobytes()[6:]),
        append_png_chunk(png, b"tEXt", b"exif:GPSLatitude\0" + SECRET),
        append_png_chunk(png, b"prIv", SECRET),
        encode_image(image_format="PNG", pnginfo=raw_profile),
        encode_image(comment=SECRET, progressive=True),
        jpeg[:2] + b"\xff\xed" + (len(SECRET) + 2).to_bytes(2) + SECRET + jpeg[2:],
        b"RIFF" + len(webp_body).to_bytes(4, "little") + webp_body,
        *(image + SECRET for image in (jpeg, png, webp)),
    ]:
        with default_storage.open(store_image(content)) as file:
            stored = file.read()
        assert SECRET not in stored
        assert SECRET.hex().encode() not in stored
        pixel = Image.open(io.BytesIO(stored)).getpixel((20, 15))
        assert pixel == pytest.approx((255, 0, 0), abs=2)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP"])
def test_image_without_metadata_is_stored_unchanged(encode_image, shop_directory, image_format):
    content = encode_image(image_format=image_format)
    with default_storage.open(store_image(content)) as file:
        assert file.read() == content


def test_image_paths_outside_base_directory_are_rejected(
    write_file, encode_image, run_import, tmp_path
):
    private_path = tmp_path / "private.jpg"
    private_path.write_bytes(encode_image())
    (tmp_path / "export" / "link.jpg").symlink_to(private_path)
    names = [
        "../private.jpg",
        private_path,
        private_path.as_uri(),
        "link.jpg",
        "%2e%2e/private.jpg",
    ]
    rows = "".join(f"p{index},Shoe,{name}\n" for index, name in enumerate(names))

    output = run_import(write_file(f"id,title,image\n{rows}"))

    assert output.count("no such file inside") == Product.objects.count() == len(names)
    assert not Photo.objects.exists()
