"""Settings of the example shop, configured by the environment (see docs/own-catalog.md)."""

import json
import os
from pathlib import Path
from urllib.parse import urlsplit

import dj_database_url
from django.utils.csp import CSP

from catalog.secret import get_or_create_secret

BASE_DIR = Path(__file__).resolve().parent.parent
SHOP_DATA = Path(os.environ.get("SHOP_DATA") or BASE_DIR / ".shop").resolve()
SHOP_DATA.mkdir(mode=0o700, parents=True, exist_ok=True)
SHOP_CURRENCY = os.environ.get("SHOP_CURRENCY") or "USD"

DEBUG = os.environ.get("SHOP_DEBUG") == "1"
SECRET_KEY = os.environ.get("SHOP_SECRET_KEY") or get_or_create_secret(SHOP_DATA / "secret-key")

_shop_url = urlsplit(os.environ.get("SHOP_URL", ""))
ALLOWED_HOSTS = [_shop_url.hostname] if _shop_url.hostname else ["localhost", "127.0.0.1", "[::1]"]
if _shop_url.scheme == "https":
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "whitenoise.runserver_nostatic",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "rest_framework",
    "shopsearch",
    "catalog",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

SECURE_CSP = {
    "default-src": [CSP.SELF, CSP.NONCE],  # The admin's inline styles carry the nonce.
    "img-src": [CSP.SELF, "data:", "blob:"],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

ROOT_URLCONF = "catalog.urls"
WSGI_APPLICATION = "catalog.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.csp",
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

DATABASES = {
    "default": dj_database_url.parse(
        os.environ.get("DATABASE_URL") or "sqlite://", conn_max_age=60, conn_health_checks=True
    )
}
if not os.environ.get("DATABASE_URL"):
    DATABASES["default"]["NAME"] = str(SHOP_DATA / "shop.sqlite3")
if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    # WAL lets reads run during a write. IMMEDIATE makes writers wait instead of failing.
    DATABASES["default"]["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 5000},  # Thumbnails, of about 10 KB each.
    }
}

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("de", "Deutsch")]
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # No `collectstatic` step.
MEDIA_URL = "/media/"
MEDIA_ROOT = SHOP_DATA / "media"

SHOPSEARCH = {"FOLDER": SHOP_DATA / "search", **json.loads(os.environ.get("SHOPSEARCH") or "{}")}

CELERY_BROKER_URL = os.environ.get("CELERY_BROKER_URL") or None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_BEAT_SCHEDULE_FILENAME = str(SHOP_DATA / "beat-schedule")
CELERY_BEAT_SCHEDULE = {"shopsearch": {"task": "shopsearch.reconcile", "schedule": 60}}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"level": "ERROR"}},
}
