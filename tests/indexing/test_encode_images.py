from pathlib import Path

import pytest
from django.core.files.storage import FileSystemStorage
from PIL import Image, ImageChops, ImageStat

from shopsearch.indexing import feature_store
from shopsearch.scheduler.status import get_counts, get_failures, get_index_status
from tests.support.images import DATA_DIRECTORY, encode_image
from tests.support.index_assertions import (
    compute_image_similarity,
    find_ids_by_word,
    has_image_of,
)
from tests.testapp.models import Gadget


def encode_with_exif_rotation(image):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encode_image(image.rotate(90, expand=True), "JPEG", quality=98, exif=exif)


def encode_with_transparency(image):
    """Black and fully transparent where the image is white, as a canvas exports it."""
    alpha = image.convert("L").point(lambda level: 255 * (level < 254))
    black = Image.new("RGBA", image.size)
    return encode_image(Image.composite(image.convert("RGBA"), black, alpha), "PNG")


def test_common_image_formats_are_decoded(gadget_index, add_gadget, reindex, encoded_images, shoes):
    image = shoes[0].image
    files = {
        "phone.JPG": encode_with_exif_rotation(image),
        "print.jpg": encode_image(image.convert("CMYK"), "JPEG", quality=98),
        "canvas.png": encode_with_transparency(image),
        "iphone.heic": (DATA_DIRECTORY / "shoe.heic").read_bytes(),
        "modern.avif": encode_image(image, "AVIF", quality=90, speed=10),
        "misnamed.png": encode_image(image, "WEBP", quality=95),
        "no-extension": encode_image(image, "PNG"),
    }
    products = [add_gadget(name, content, name) for name, content in files.items()]
    reindex(gadget_index)
    assert get_failures(gadget_index, 9) == []
    for image in encoded_images:
        difference = ImageStat.Stat(ImageChops.difference(image, image)).mean
        assert max(difference) < 2
    assert len(encoded_images) == len(files)
    assert all(
        compute_image_similarity(gadget_index, product, shoes[0]) > 0.95 for product in products
    )


def test_shared_image_is_encoded_once(gadget_index, add_gadget, reindex, encoded_images, shoes):
    original = add_gadget("Size 1", 0)
    same_file = Gadget.objects.create(name="Size 2", image=original.image.name)
    same_bytes = add_gadget("Size 3", 0)
    reindex(gadget_index)
    reindex(gadget_index)
    assert len(encoded_images) == 1
    assert has_image_of(gadget_index, same_file, shoes[0])
    assert has_image_of(gadget_index, same_bytes, shoes[0])


def test_invalid_images_are_reported_and_the_others_are_indexed(
    gadget_index, add_gadget, reindex, shoes
):
    valid = add_gadget("Lamp", 0)
    truncated = add_gadget("Kettle", shoes[1].png[:900], "cut.png")
    non_image = add_gadget("Radio", b"<html>", "page.jpg")
    missing = Gadget.objects.create(name="Toaster", image="gadgets/missing.png")
    reindex(gadget_index)
    assert has_image_of(gadget_index, valid, shoes[0])
    reasons = {failure.title: failure.reason for failure in get_failures(gadget_index, 9)}
    assert "corrupt" in reasons["Kettle"]
    assert "format is not one of" in reasons["Radio"]
    assert "missing" in reasons["Toaster"]
    for product in (truncated, non_image, missing):
        assert find_ids_by_word(gadget_index, product.name.lower()) == {str(product.pk)}
    assert get_index_status(gadget_index).up_to_date

    for product in (truncated, missing):
        Path(product.image.path).write_bytes(shoes[1].png)
    reindex(gadget_index)
    assert has_image_of(gadget_index, truncated, shoes[1])
    assert has_image_of(gadget_index, missing, shoes[1])
    assert get_counts(gadget_index).failed == 1


def test_storage_outage_does_not_empty_the_index(
    gadget_index, indexed_gadgets, reindex, monkeypatch, shoes
):
    def raise_timeout(*args):
        raise TimeoutError("timed out")

    with monkeypatch.context() as patch:
        patch.setattr(FileSystemStorage, "_open", raise_timeout)
        reindex(gadget_index, rebuild=True)
    assert has_image_of(gadget_index, indexed_gadgets[0], shoes[0])
    assert "timed out" in get_failures(gadget_index, 1)[0].reason
    reindex(gadget_index)
    assert get_counts(gadget_index).failed == 0


def test_encoder_error_is_recorded_only_on_the_image_that_causes_it(
    gadget_index, add_gadget, reindex, monkeypatch, shoes
):
    encode = feature_store.extract_image_features

    def fail_on_narrow_images(encoder, images):
        if any(image.width == 3 for image in images):
            raise ValueError("too thin")
        return encode(encoder, images)

    monkeypatch.setattr(feature_store, "extract_image_features", fail_on_narrow_images)
    valid = add_gadget("Lamp", 0)
    add_gadget("Needle", encode_image(Image.new("RGB", (3, 90)), "PNG"))
    reindex(gadget_index)
    assert has_image_of(gadget_index, valid, shoes[0])
    assert [failure.title for failure in get_failures(gadget_index, 9)] == ["Needle"]


def test_encoder_failure_on_all_inputs_fails_the_job_and_no_image(
    gadget_index, add_gadget, reindex, monkeypatch
):
    def raise_cuda_error(encoder, images):
        raise RuntimeError("CUDA error")

    monkeypatch.setattr(feature_store, "extract_image_features", raise_cuda_error)
    add_gadget("Lamp", 0)
    with pytest.raises(RuntimeError):
        reindex(gadget_index)
    report = get_index_status(gadget_index)
    assert (report.counts.failed, report.counts.photos_waiting) == (0, 1)
    assert any("CUDA error" in problem for problem in report.problems)
