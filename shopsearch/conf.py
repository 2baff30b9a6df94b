"""The `SHOPSEARCH` setting, and the rate limits and private storage that it configures."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any, cast

from django.conf import settings as django_settings
from django.core.exceptions import ImproperlyConfigured
from django.core.files.storage import FileSystemStorage, Storage, storages
from django.core.signals import setting_changed
from django.dispatch import receiver

from shopsearch.core.dialogue import PROMPT_KINDS
from shopsearch.core.encoder import DEFAULT_ENCODER

logger = logging.getLogger(__name__)

# The entry of `TRUSTED_PROXIES` for a peer on a Unix socket, which has no IP address.
UNIX_SOCKET = "unix"


@dataclass(frozen=True)
class Settings:
    """A system check compares each value in `SHOPSEARCH` with its annotation here."""

    ENCODER: str = DEFAULT_ENCODER
    DEVICE: str = "auto"
    PROMPTS: Sequence[str] = PROMPT_KINDS
    PERSONALIZE: bool = True
    QUEUE: str | None = None
    GPU_QUEUE: str | None = None
    FOLDER: str | Path | None = None
    RESCAN_MINUTES: int | None = 15
    QUERY_QUEUE: str | None = None
    QUERY_SECONDS: float | int = 3
    AUTHENTICATION_CLASSES: Sequence[str] = ()
    PERMISSION_CLASSES: Sequence[str] = ()
    RATE_LIMITS: Mapping[str, str | None] | None = field(default_factory=dict)
    TRUSTED_PROXIES: Sequence[str] = ()
    SESSION_DAYS: int = 30
    MAX_TURNS: int = 200
    MAX_TEXT: int = 500
    MAX_UPLOAD_BYTES: int = 40 * 2**20
    MAX_UPLOAD_PIXELS: int = 80_000_000


@cache
def _load_settings() -> Settings:
    overrides = getattr(django_settings, "SHOPSEARCH", {})
    return Settings(**{f.name: overrides[f.name] for f in fields(Settings) if f.name in overrides})


@receiver(setting_changed)
def _clear_settings_cache(setting: str, **kwargs: Any) -> None:
    if setting == "SHOPSEARCH":
        _load_settings.cache_clear()


class _LazySettings:
    def __getattr__(self, name: str) -> Any:
        if not name.isupper():
            raise AttributeError(name)
        return getattr(_load_settings(), name)


settings = cast(Settings, _LazySettings())


DEFAULT_RATES = {"requests": "300/min", "encoder": "60/min", "thumbnails": "300/min"}
_PERIOD_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def get_rate_limit(name: str) -> tuple[int, int] | None:
    """Return `(request_count, period_seconds)` for `RATE_LIMITS[name]`, or None if disabled."""
    rates = settings.RATE_LIMITS
    if rates is None or (rate := rates.get(name, DEFAULT_RATES[name])) is None:
        return None
    request_count, _, period = rate.partition("/")
    return int(request_count), _PERIOD_SECONDS[period[:1]]


def get_private_storage() -> Storage:
    """Return the storage of snapshots, trained models and uploads. It must never be served."""
    if "shopsearch" in django_settings.STORAGES:
        return storages["shopsearch"]
    return FileSystemStorage(get_local_directory())


def get_local_directory() -> Path:
    """Return the root of the default private storage, or of local copies from a remote one."""
    if settings.FOLDER:
        return Path(settings.FOLDER)
    if base_directory := getattr(django_settings, "BASE_DIR", None):
        return Path(base_directory, "shopsearch_files")
    raise ImproperlyConfigured('Neither BASE_DIR nor SHOPSEARCH["FOLDER"] is set.')


@contextmanager
def translate_storage_errors() -> Iterator[None]:
    """Raise any error of the enclosed storage calls as `OSError`: backends share no base class."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise OSError(f"The storage raised {type(error).__name__}: {error}") from error


def try_delete_file(name: str) -> None:
    """Delete `name` from the private storage. A failure is logged, not raised."""
    try:
        get_private_storage().delete(name)
    except Exception:
        logger.exception("Could not delete %s from the private storage.", name)
