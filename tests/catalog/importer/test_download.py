import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from django.utils.http import http_date

from catalog.importer import download
from catalog.importer.download import ImageDownloader, ImageLoadError, is_address_allowed
from catalog.models import Product


@pytest.fixture
def server(encode_image):
    barrier = threading.Barrier(4, timeout=10)

    class ImageRequestHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            http_server.requested_paths.append(self.path)
            if self.path.startswith("/concurrent"):
                barrier.wait()
            redirects = {"/moved": "/a.jpg", "/loop": "/loop", "/local": "file:///nothing.jpg"}
            status, retry_after = (
                http_server.errors.pop(0) if http_server.errors else (http_server.status, "")
            )
            self.send_response(302 if self.path in redirects else status)
            self.send_header("Retry-After", retry_after)
            self.send_header("Location", redirects.get(self.path, ""))
            self.end_headers()
            with suppress(OSError):
                while self.path in ("/endless", "/slow"):
                    self.wfile.write(b"x" * (100_000 if self.path == "/endless" else 1))
                    time.sleep(0.02)
                self.wfile.write(
                    b"<html>" if self.path == "/page" else encode_image(http_server.color)
                )

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), ImageRequestHandler) as http_server:
        http_server.requested_paths, http_server.status, http_server.color = [], 200, "red"
        http_server.errors = []  # `(status, Retry-After)` of the next responses.
        http_server.url = f"http://127.0.0.1:{http_server.server_port}"
        threading.Thread(target=http_server.serve_forever, args=[0.01]).start()
        yield http_server
        http_server.shutdown()


def write_feed(write_file, server, *paths):
    rows = (f"p{index},Shoe,{server.url}{path}" for index, path in enumerate(paths))
    return write_file("\n".join(["id,title,image_link", *rows]))


def test_images_are_downloaded_concurrently_and_once(server, write_file, run_import):
    path = write_feed(write_file, server, *(f"/concurrent{index % 4}" for index in range(8)))
    run_import(path)
    run_import(path)
    assert Product.objects.filter(photos__isnull=False).count() == 8
    assert len(server.requested_paths) == 4


def test_dry_run_prints_records_and_downloads_nothing(server, write_file, run_import):
    path = write_file(f'id,title,price,image\na,Boot,"1.299,00 €",{server.url}/a.jpg')
    assert "a\tBoot\t1299.00 EUR\n" in run_import(path, "--dry-run")
    assert not server.requested_paths
    assert not Product.objects.exists()


def test_failed_download_retains_previous_image(server, write_file, run_import):
    path = write_feed(write_file, server, "/a.jpg")
    run_import(path)
    original_name = Product.objects.get().photos.get().image.name
    server.status = 404
    assert "404" in run_import(path, "--refetch")
    assert Product.objects.get().photos.get().image.name == original_name
    server.status, server.color = 200, "blue"
    run_import(path, "--refetch")
    assert Product.objects.get().photos.get().image.name != original_name


def test_non_image_response_is_not_stored(server, write_file, run_import, shop_directory):
    output = run_import(write_feed(write_file, server, "/page"))
    assert "Line 2" in output
    assert "image format is not one of" in output
    assert not (shop_directory / "media").exists()


def test_redirect_is_followed(server, encode_image):
    assert (
        ImageDownloader().download_image(f"http://localhost:{server.server_port}/moved")
        == encode_image()
    )


@pytest.mark.parametrize(
    ("path", "timeout_seconds", "expected_message"),
    [
        ("/endless", 20, "exceeds 1 MB"),
        ("/slow", 0.3, "timed out"),
        ("/loop", 20, "redirects"),
        ("/local", 20, "not a valid http"),
    ],
)
def test_download_limits_are_enforced(server, monkeypatch, path, timeout_seconds, expected_message):
    monkeypatch.setattr(download, "MAX_IMAGE_BYTES", 10**6)
    with pytest.raises(ImageLoadError, match=expected_message):
        ImageDownloader(timeout_seconds).download_image(server.url + path)


@pytest.mark.parametrize(
    ("address", "original_host", "is_allowed"),
    [
        ("127.0.0.1", "localhost", True),
        ("127.0.0.1", "photos.example", False),
        ("::ffff:127.0.0.1", "photos.example", False),
        ("10.1.2.3", "10.1.2.3", False),
        ("169.254.1.1", "localhost", False),
        ("fd00::1", "photos.example", False),
        ("93.184.215.14", "photos.example", True),
    ],
)
def test_only_public_and_literal_loopback_addresses_are_allowed(address, original_host, is_allowed):
    assert is_address_allowed(address, original_host) is is_allowed


def test_host_resolving_to_private_address_must_be_trusted(server, encode_image):
    alias_url = f"http://127.1:{server.server_port}/a.jpg"
    with pytest.raises(ImageLoadError, match="--allow-host"):
        ImageDownloader().download_image(alias_url)
    assert not server.requested_paths
    assert ImageDownloader(trusted_hosts=["127.1"]).download_image(alias_url) == encode_image()


@pytest.fixture
def sleep_durations(monkeypatch):
    """Replace the downloader's clock with one that advances only by the recorded sleeps."""
    durations = []
    clock = SimpleNamespace(
        sleep=durations.append, monotonic=lambda: sum(durations), time=lambda: 0
    )
    monkeypatch.setattr(download, "time", clock)
    return durations


@pytest.mark.parametrize(
    ("errors", "expected_durations"),
    [
        ([(429, "7")], [7]),
        ([(503, http_date(30))], [30]),
        ([(503, ""), (502, "soon"), (504, "-1")], [1, 2, 4]),
    ],
)
def test_retryable_status_is_retried_after_delay(
    server, encode_image, sleep_durations, errors, expected_durations
):
    server.errors = list(errors)
    assert ImageDownloader().download_image(f"{server.url}/a.jpg") == encode_image()
    assert sleep_durations == expected_durations


def test_retry_count_is_limited(server, sleep_durations):
    server.status = 503
    with pytest.raises(ImageLoadError, match="HTTP 503"):
        ImageDownloader().download_image(f"{server.url}/a.jpg")
    assert len(server.requested_paths) == 4


def test_long_retry_after_skips_all_images_of_host(server, sleep_durations):
    server.errors = [(429, "3600")]
    downloader = ImageDownloader()
    for path in ("/a.jpg", "/b.jpg"):
        with pytest.raises(ImageLoadError, match="again in 3600 s"):
            downloader.download_image(server.url + path)
    assert (server.requested_paths, sleep_durations) == (["/a.jpg"], [])
