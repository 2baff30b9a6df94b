"""Gunicorn configuration: `gunicorn -c python:catalog.gunicorn`."""

import sys

import shopsearch

wsgi_app = "catalog.wsgi"
threads = 8
timeout = 120  # The first warm-up compiles code, and may convert the model.
control_socket_disable = True
preload_app = sys.platform == "linux"  # macOS system libraries are not fork-safe.


def when_ready(server: object) -> None:
    if preload_app:
        shopsearch.preload()


def post_worker_init(worker: object) -> None:
    shopsearch.warm_up()
