"""The example shop's settings, with a temporary data directory and no broker.

`DATABASE_URL` selects the database. `CELERY_BROKER_URL` is used only by tests that start a worker.
"""

import atexit
import os
import shutil
import tempfile

os.environ["SHOP_DATA"] = tempfile.mkdtemp(prefix="shopsearch-tests-")
atexit.register(shutil.rmtree, os.environ["SHOP_DATA"], ignore_errors=True)
# This environment variable would override Celery's settings.
WORKER_BROKER_URL = os.environ.pop("CELERY_BROKER_URL", None)

from catalog.settings import *  # noqa: E402, F403
from catalog.settings import DATABASES, INSTALLED_APPS, SHOP_DATA  # noqa: E402

if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    # A file, so that threads and workers share it.
    DATABASES["default"]["TEST"] = {"NAME": str(SHOP_DATA / "tests.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += ";PRAGMA synchronous=OFF"
else:
    # Several runs may share one server.
    DATABASES["default"]["TEST"] = {"NAME": f"shopsearch_tests_{os.getpid()}"}

INSTALLED_APPS = [*INSTALLED_APPS, "tests.testapp"]
ALLOWED_HOSTS = ["*"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
