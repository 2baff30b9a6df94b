import base64
import io

import pytest
from django.contrib.auth.models import User
from django.core.cache import cache
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils.crypto import salted_hmac
from PIL import Image

from catalog.models import Photo, Product
from shopsearch.images.thumbnails import get_thumbnail_url
from shopsearch.index import get_index
from shopsearch.scheduler.dispatch import run_pending_jobs
from tests.support.images import encode_image


@pytest.fixture
def product(db, settings):
    """A product whose ID is unsafe in a URL path, and whose image is in an in-memory storage."""
    storage_config = {"BACKEND": "django.core.files.storage.InMemoryStorage"}
    settings.STORAGES = settings.STORAGES | {"default": storage_config}
    Image.new("RGB", (600, 300), "red").save(file := io.BytesIO(), "PNG")
    product = Product.objects.create(id="../ü 1?/", group="one", title="Red")
    Photo.objects.create(product=product, image=default_storage.save("red.png", file))
    return product


@pytest.mark.parametrize(("width", "size"), [(160, (160, 80)), (640, (600, 300))])
def test_thumbnail_fits_its_width_and_is_never_upscaled(client, product, width, size):
    response = client.get(get_thumbnail_url(get_index(), product, width))
    assert Image.open(io.BytesIO(response.content)).size == size
    assert "max-age=60," in response["Cache-Control"], "its content has not been indexed"


def test_hidden_product_has_no_thumbnail_even_if_cached(client, product):
    url = get_thumbnail_url(get_index(), product)
    assert client.get(url).status_code == 200
    Product.objects.update(is_public=False)
    assert client.get(url).status_code == 404


def test_permission_classes_require_a_signed_url(client, product, settings):
    url = get_thumbnail_url(get_index(), product)
    unsigned_url = f"{url.rpartition('/')[0]}/0.webp"
    assert client.get(unsigned_url).status_code == 200
    settings.SHOPSEARCH = {"PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"]}
    assert client.get(unsigned_url).status_code == 404
    assert "private" in client.get(url)["Cache-Control"]


def test_api_credentials_determine_the_scope(client, product, settings, monkeypatch):
    index, authentication_class = get_index(), "rest_framework.authentication.BasicAuthentication"
    settings.SHOPSEARCH = {"AUTHENTICATION_CLASSES": [authentication_class]}
    monkeypatch.setattr(index, "get_scope", lambda request: request.user.get_username())
    monkeypatch.setattr(index, "get_scope_queryset", lambda s: Product.objects.filter(group=s))
    User.objects.create_user(product.group, password="secret")
    for password, status in (("secret", 200), ("wrong", 404)):
        token = base64.b64encode(f"{product.group}:{password}".encode()).decode()
        headers = {"Authorization": f"Basic {token}"}
        assert client.get(get_thumbnail_url(index, product), headers=headers).status_code == status


def test_new_image_has_a_new_url(product):
    original_url = get_thumbnail_url(get_index(), product)
    Photo.objects.update(image="blue.png")
    assert get_thumbnail_url(get_index(), Product.objects.get()) != original_url
    Photo.objects.all().delete()
    assert get_thumbnail_url(get_index(), Product.objects.get()) is None


def test_invalid_width_and_missing_or_corrupt_image_return_404(client, product):
    url = get_thumbnail_url(get_index(), product)
    for width in ("321", "wide", ""):
        assert client.get(url.replace("=320", f"={width}")).status_code == 404
    for name in ("missing.png", default_storage.save("corrupt.png", ContentFile(b"corrupt"))):
        Photo.objects.update(image=name)
        assert client.get(url).status_code == 404


def test_overwritten_image_gets_a_new_url_and_earlier_urls_remain_valid(
    client, shop, shop_directory, settings
):
    def get_corner_pixel(response):
        return Image.open(io.BytesIO(response.content)).convert("RGB").getpixel((0, 0))

    result = client.get("/search/api/v1/search/").json()["results"][0]
    product, old_url = Product.objects.get(pk=result["id"]), result["image"]
    name = shop.get_images(product)[0].name
    assert get_corner_pixel(client.get(old_url))[0] > 100
    (shop_directory / "media" / name).write_bytes(encode_image(Image.new("RGB", (64, 64), "black")))
    product.save()
    run_pending_jobs(shop)

    new_url = get_thumbnail_url(shop, product)
    assert not old_url.endswith(new_url)
    settings.SHOPSEARCH = {"PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"]}
    # Version 0.1.0 signed the file name alone.
    signature = salted_hmac("shopsearch.thumbnails", name, algorithm="sha256").hexdigest()[:20]
    released_url = f"{new_url.rpartition('/')[0]}/{signature}.webp?width=320"
    for url, max_age in [(new_url, 86400), (old_url, 60), (released_url, 60)]:
        response = client.get(url)
        assert max(get_corner_pixel(response)) < 10
        assert f"max-age={max_age}," in response["Cache-Control"]


def test_rendering_is_throttled_and_cached_thumbnails_are_not(client, product, settings):
    settings.SHOPSEARCH = {"RATE_LIMITS": {"thumbnails": "1/min"}}
    client.defaults["REMOTE_ADDR"] = "93.184.216.34"
    url, statuses = get_thumbnail_url(get_index(), product), []
    assert {client.get(url).status_code for _ in range(30)} == {200}
    for _ in range(30):
        cache.clear()
        statuses.append((response := client.get(url)).status_code)
    assert (statuses[0], statuses[-1]) == (200, 429)
    assert 0 < int(response["Retry-After"]) <= 60
