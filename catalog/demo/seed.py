"""Create the demo's products and admin user. Both steps are idempotent."""

import hashlib
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command

from catalog.importer.synthetic_catalog import import_synthetic_shoes
from catalog.models import Product
from catalog.secret import get_or_create_secret

ADMIN_USERNAME = "admin"
# The marker file holds the imported catalog's fingerprint, or the state of the synthetic import.
MARKER_FILE, SYNTHETIC_STARTED, SYNTHETIC_COMPLETE = "stocked", "drawing", "drawn"


def seed_database(catalog_path: Path | None, import_options: list[str]) -> bool:
    """Return whether an import ran. An unchanged catalog is skipped, to preserve admin edits."""
    marker = settings.SHOP_DATA / MARKER_FILE
    previous = marker.read_text() if marker.exists() else None
    if catalog_path:
        fingerprint = _compute_fingerprint(catalog_path, import_options)
        if Product.objects.exists() and previous == fingerprint:
            return False
        print(f"Importing {catalog_path}", flush=True)
        call_command("import_catalog", str(catalog_path), *import_options)
        marker.write_text(fingerprint)
    else:
        # Synthetic shoes are never added to products from another source.
        if Product.objects.exists() and previous != SYNTHETIC_STARTED:
            return False
        marker.write_text(SYNTHETIC_STARTED)
        print("Rendering the synthetic shoes.", flush=True)
        import_synthetic_shoes(show_progress=True)
        marker.write_text(SYNTHETIC_COMPLETE)
    return True


def _compute_fingerprint(path: Path, import_options: list[str]) -> str:
    files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    signatures = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(ascii((signatures, import_options)).encode()).hexdigest()


def ensure_admin_user() -> str | None:
    """Create the user if missing. Return the generated password, or None if it was changed."""
    password = get_or_create_secret(settings.SHOP_DATA / "admin-password", byte_count=12)
    if user := User.objects.filter(username=ADMIN_USERNAME).first():
        return password if user.check_password(password) else None
    User.objects.create_superuser(ADMIN_USERNAME, password=password)
    return password
