"""Check that the private storage (uploads, snapshots and models) is not publicly served."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings as django_settings
from django.contrib.staticfiles.storage import ManifestFilesMixin
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.core.files.storage import FileSystemStorage, InMemoryStorage, Storage
from django.utils.module_loading import import_string

from shopsearch.checks.settings import check_settings
from shopsearch.conf import get_local_directory, get_private_storage

# S3's and Google's ACLs and grantees for everyone, or for every customer of the provider.
_PUBLIC_ACL = re.compile(r"^public|^authenticated-?read|global/(all|authenticated)users", re.I)


@checks.register("shopsearch")
def check_storage(**kwargs: Any) -> list[checks.CheckMessage]:
    try:
        if check_settings() or not (location := next(_find_served_locations(), None)):
            return []
    except ImproperlyConfigured as error:
        hint = 'Set SHOPSEARCH["FOLDER"] to the private directory, such as "/srv/shopsearch_files".'
        return [checks.Error(str(error), hint, id="shopsearch.E032")]
    return [
        checks.Error(
            f"The private files of shopsearch are in {location}, where anyone could read them.",
            'Point SHOPSEARCH["FOLDER"] and STORAGES["shopsearch"] at a directory that is not '
            'served, or at a separate bucket with "default_acl": None and "object_parameters": {}.',
            id="shopsearch.E021",
        )
    ]


def _find_served_locations() -> Iterator[str]:
    """Yield a description of each served location that contains private files."""
    storage, served_storages = get_private_storage(), dict(_load_served_storages())
    if isinstance(storage, FileSystemStorage):
        directory = Path(storage.location)
    else:
        directory = get_local_directory()  # It contains this host's copy of the snapshot.
        if _has_public_acl(storage):
            yield "a bucket with a public ACL"
        configs, bucket = django_settings.STORAGES, _get_bucket_id(storage)
        for alias, other in served_storages.items():
            if configs[alias] == configs["shopsearch"] or (
                bucket and bucket == _get_bucket_id(other)
            ):
                yield f'the bucket of STORAGES["{alias}"]'
    for name, root in _list_served_directories(served_storages):
        if root and directory.resolve().is_relative_to(Path(root).resolve()):
            yield name


def _load_served_storages() -> Iterator[tuple[str, Storage]]:
    """Yield the media and static storages, and any other whose files need no signature."""
    for alias, config in django_settings.STORAGES.items():
        if alias == "shopsearch":
            continue
        with suppress(Exception):  # A storage that cannot be constructed serves nothing.
            backend, options = import_string(config["BACKEND"]), dict(config.get("OPTIONS", {}))
            if issubclass(backend, ManifestFilesMixin):  # Its constructor would fetch the manifest.
                options["manifest_storage"] = InMemoryStorage()
            storage = backend(**options)
            is_unsigned = not getattr(storage, "querystring_auth", True)
            if alias in ("default", "staticfiles") or is_unsigned or _has_public_acl(storage):
                yield alias, storage


def _list_served_directories(storages: dict[str, Storage]) -> Iterator[tuple[str, Any]]:
    """Yield `(description, path)`. The path of an unset setting is falsy."""
    for name in ("MEDIA_ROOT", "STATIC_ROOT", "WHITENOISE_ROOT"):
        yield name, getattr(django_settings, name, None)
    for entry in django_settings.STATICFILES_DIRS:
        yield "STATICFILES_DIRS", entry[1] if isinstance(entry, list | tuple) else entry
    for app in apps.get_app_configs():
        yield f"the static directory of {app.name}", Path(app.path, "static")
    for alias, storage in storages.items():
        if isinstance(storage, FileSystemStorage):
            yield f'the directory of STORAGES["{alias}"]', storage.base_location


def _has_public_acl(storage: Storage) -> bool:
    """An ACL in `object_parameters` overrides `default_acl`. Both inherit from global settings."""
    parameters = {
        "ACL": getattr(storage, "default_acl", None),
        **(getattr(storage, "object_parameters", None) or {}),
    }
    keys = ("ACL", "GrantRead", "GrantFullControl")
    return any(_PUBLIC_ACL.search(str(parameters.get(key))) for key in keys)


def _get_bucket_id(storage: Storage) -> tuple[str | None, str] | None:
    """Return `(endpoint or account, bucket)` for django-storages' S3, Google or Azure backend."""
    name = getattr(storage, "bucket_name", None) or getattr(storage, "azure_container", None)
    host = getattr(storage, "endpoint_url", None) or getattr(storage, "account_name", None)
    return (host, name) if name else None
