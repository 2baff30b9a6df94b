"""The example shop settings for the resilience scenarios."""

import os

from catalog.settings import *  # noqa: F403
from catalog.settings import CELERY_BEAT_SCHEDULE

BEAT_SECONDS = 5
CELERY_BEAT_SCHEDULE["shopsearch"]["schedule"] = BEAT_SECONDS

if _endpoint_url := os.environ.get("BENCHMARK_S3_URL"):
    _options = {
        "endpoint_url": _endpoint_url,
        "region_name": "us-east-1",
        "access_key": "benchmark",
        "secret_key": "benchmark",
    }
    _backend = "storages.backends.s3.S3Storage"
    STORAGES = {
        "default": {"BACKEND": _backend, "OPTIONS": _options | {"bucket_name": "media"}},
        "shopsearch": {"BACKEND": _backend, "OPTIONS": _options | {"bucket_name": "private"}},
        "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
    }
