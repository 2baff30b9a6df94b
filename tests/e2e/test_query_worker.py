"""A real web server and a real Celery worker, with `QUERY_QUEUE` between them."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from django.db import connection
from PIL import Image

from shopsearch.models import EncodeRequest, Turn
from tests.support.api_client import API_ROOT, get_shoe_id, parse_error, render_outline
from tests.support.images import encode_image


@pytest.fixture
def start_process(transactional_db, shop, shop_directory, settings):
    """A context manager that runs `python -m COMMAND` on the test's database and storage."""
    name, server = connection.settings_dict["NAME"], os.environ.get("DATABASE_URL")
    database = urlsplit(server)._replace(path=name).geturl() if server else f"sqlite:///{name}"
    options = {"QUERY_QUEUE": f"queries-{os.getpid()}", "QUERY_SECONDS": 3, "RATE_LIMITS": None}
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "catalog.settings",
        "SHOP_DATA": str(shop_directory),
        "DATABASE_URL": database,
        "CELERY_BROKER_URL": settings.WORKER_BROKER_URL
        or f"sqla+sqlite:///{shop_directory}/broker",
        "SHOPSEARCH": json.dumps(options),
    }

    @contextmanager
    def start_process(command, **options):
        child = subprocess.Popen(
            [sys.executable, "-m", *command.split()], env=environment, **options
        )
        try:
            yield child
        finally:
            child.terminate()
            child.wait(60)

    return start_process


def test_web_process_loads_no_model_and_tolerates_an_unavailable_worker(start_process, shoes):
    listener = socket.create_server(("127.0.0.1", 0))
    base_url = f"http://127.0.0.1:{listener.getsockname()[1]}{API_ROOT}"
    web_command = f"gunicorn -c python:catalog.gunicorn -b fd://{listener.fileno()}"
    worker_command = (
        f"celery -q -A catalog worker -Q queries-{os.getpid()} --pool threads --without-mingle"
    )

    with (
        listener,
        start_process(web_command, pass_fds=[listener.fileno()]) as server,
        httpx.Client(base_url=base_url, timeout=120, trust_env=False) as client,
    ):
        state = client.post("sessions/", json={"text": "Halvora"}).json()
        session_url = f"sessions/{state['id']}/"

        def post_image(kind, image):
            return client.post(f"{session_url}turns/", data={"kind": kind}, files={"image": image})

        assert state["results"][0]["title"].startswith("Halvora")
        assert Turn.objects.get().encoding_version == ""
        assert parse_error(post_image("photo", shoes[0].png)) == (503, "not_ready", [])

        with start_process(worker_command):
            deadline = time.monotonic() + 120
            while not Turn.objects.get().encoding_version and time.monotonic() < deadline:
                client.get(session_url)
                time.sleep(0.3)
            assert Turn.objects.get().encoding_version
            blank = post_image("sketch", encode_image(Image.new("RGB", (99, 99), "white")))
            assert parse_error(blank) == (400, "image_blank", ["image"])
            assert post_image("sketch", encode_image(render_outline(shoes[0]))).status_code == 201
            state = post_image("photo", shoes[0].png).json()
            assert get_shoe_id(state["results"][0]["id"]) == shoes[0].id

        assert client.get(session_url).json() == state
        (child,) = psutil.Process(server.pid).children()
        if sys.platform == "linux":
            mapped_paths = " ".join(region.path for region in child.memory_maps())
            assert "numpy" in mapped_paths
            assert not [
                name for name in ("/torch/", "onnx", "/sklearn/", "/cv2/") if name in mapped_paths
            ]
    assert EncodeRequest.objects.count() <= 1  # At most a probe.
