"""Parse the demo's arguments, and set the environment before Django reads its settings."""

import argparse
import hashlib
import json
import os
import signal
import sys
from pathlib import Path

import django
from django.core.management import CommandError
from django.utils.text import slugify

from catalog.demo.processes import REPOSITORY_ROOT, STOP_SIGNALS


def get_data_directory(catalog_path: Path | None) -> Path:
    """Return `SHOP_DATA` if set, otherwise a directory that is unique to `catalog_path`."""
    if configured_path := os.environ.get("SHOP_DATA"):
        return Path(configured_path).expanduser().resolve()
    directory = REPOSITORY_ROOT / ".shop"
    if catalog_path is None:
        return directory
    digest = hashlib.sha256(os.fsencode(catalog_path)).hexdigest()[:8]
    return directory / f"{slugify(catalog_path.stem)}-{digest}"


def configure_django(data_directory: Path) -> None:
    # If inherited from another project, these would connect the demo to a production database.
    for name in ("DATABASE_URL", "SHOP_URL", "CELERY_RESULT_BACKEND"):
        os.environ.pop(name, None)
    search_settings = {**json.loads(os.environ.get("SHOPSEARCH") or "{}"), "GPU_QUEUE": "heavy"}
    os.environ.update(
        DJANGO_SETTINGS_MODULE="catalog.settings",
        SHOP_DATA=str(data_directory),
        CELERY_BROKER_URL=f"sqla+sqlite:///{data_directory / 'broker.sqlite3'}",
        SHOPSEARCH=json.dumps(search_settings),
    )
    django.setup()


def main() -> None:
    parser = argparse.ArgumentParser(epilog="Other options are passed to import_catalog.")
    parser.add_argument("--catalog", help="An export or image directory. Default: synthetic shoes.")
    parser.add_argument("--port", type=int, default=8000)
    arguments, import_options = parser.parse_known_args()
    catalog_path = Path(arguments.catalog).expanduser().resolve() if arguments.catalog else None
    if catalog_path and not catalog_path.exists():
        sys.exit(f"There is no file or directory {catalog_path}.")

    for signal_number in STOP_SIGNALS:
        signal.signal(signal_number, signal.default_int_handler)
    try:
        configure_django(get_data_directory(catalog_path))
        from catalog.demo.runner import run_demo  # Imports models, so it requires django.setup().

        run_demo(catalog_path, import_options, arguments.port)
    except KeyboardInterrupt:
        print("\nStopped. The next start resumes from here.")
    except CommandError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
