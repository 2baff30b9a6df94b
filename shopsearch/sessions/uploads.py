"""Uploaded images: decoded within limits, stored privately without metadata, at a secret URL."""

import io
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO
from urllib.parse import quote

from django.core.files.base import ContentFile
from django.db.models import Q
from django.urls import reverse
from PIL import Image

from shopsearch.conf import get_private_storage, settings, translate_storage_errors, try_delete_file
from shopsearch.core.vision.decoding import DEFAULT_MAX_SIDE, decode_image, downscale_image
from shopsearch.models import Session, Turn
from shopsearch.retention import UPLOAD_DIRECTORY

SKETCH_MAX_SIDE = 640  # Pencil strokes in a photographed sketch are lost at a lower resolution.
MAX_DECODED_SIDE = 2048


def decode_photo(upload: IO[bytes], crop: Sequence[float] | None) -> Image.Image:
    """`crop` is (left, top, right, bottom), as fractions of the image after EXIF rotation."""
    left, top, right, bottom = crop or (0, 0, 1, 1)
    max_side = round(min(MAX_DECODED_SIDE, DEFAULT_MAX_SIDE / min(right - left, bottom - top)))
    max_pixels = settings.MAX_UPLOAD_PIXELS
    image = decode_image(upload, max_side=max_side, max_pixels=max_pixels, limit_memory=True)
    x, y = int(left * image.width), int(top * image.height)
    box = (x, y, max(x + 1, round(right * image.width)), max(y + 1, round(bottom * image.height)))
    return downscale_image(image.crop(box), DEFAULT_MAX_SIDE)


def decode_sketch(upload: IO[bytes]) -> Image.Image:
    max_pixels = settings.MAX_UPLOAD_PIXELS
    return decode_image(
        upload, max_side=SKETCH_MAX_SIDE, max_pixels=max_pixels, keep_alpha=True, limit_memory=True
    )


def store_image(image: Image.Image) -> str:
    """Write `image` to the private storage and return its name."""
    content = io.BytesIO()
    if image.mode == "RGBA":
        image.save(content, suffix := "png", compress_level=1)
    else:
        image.save(content, suffix := "jpeg", quality=92)
    name = f"{UPLOAD_DIRECTORY}/{secrets.token_hex(16)}.{suffix}"
    with translate_storage_errors():
        return get_private_storage().save(name, ContentFile(content.getvalue()))


def read_upload(name: str) -> io.BytesIO:
    """Read the whole file now, since remote storages defer their errors until the first read."""
    with translate_storage_errors(), get_private_storage().open(name) as file:
        return io.BytesIO(file.read())


def load_image(name: str) -> Image.Image | None:
    """Return None if `name` is empty or the file was deleted."""
    if not name:
        return None
    try:
        keep_alpha = name.endswith(".png")
        return decode_image(read_upload(name), max_side=SKETCH_MAX_SIDE, keep_alpha=keep_alpha)
    except FileNotFoundError:
        return None


@contextmanager
def store_turn_image(turn: Turn, image: Image.Image) -> Iterator[None]:
    """Store `image` for the unsaved `turn`, and delete it on exit unless `turn` was saved."""
    turn.image_name = store_image(image)
    try:
        yield
    finally:
        if turn.pk is None:
            try_delete_file(turn.image_name)


def copy_image(name: str) -> str:
    image = load_image(name)
    return store_image(image) if image else ""


def save_rendering(turn: Turn, image: Image.Image) -> None:
    name = store_image(image)
    if not Turn.objects.filter(pk=turn.pk, rendering_name="").update(rendering_name=name):
        try_delete_file(name)  # A concurrent request deleted or rendered the turn.


def delete_rendering(turn: Turn) -> None:
    name, turn.rendering_name = turn.rendering_name, ""
    if name and Turn.objects.filter(pk=turn.pk, rendering_name=name).update(rendering_name=""):
        try_delete_file(name)


def get_upload_path(turn: Turn, name: str) -> str:
    secret = name.removeprefix(f"{UPLOAD_DIRECTORY}/")
    return reverse("shopsearch:api:picture", args=[turn.pk, secret])


def find_upload(turn_pk: int, secret: str) -> tuple[Session, str]:
    """Return the session and the storage name for the arguments of an upload's URL."""
    name = f"{UPLOAD_DIRECTORY}/{quote(secret)}"
    turns = Turn.objects.filter(Q(image_name=name) | Q(rendering_name=name), pk=turn_pk)
    return Session.objects.active().get(pk__in=turns.values("session")), name
