"""Secrets that are generated on first use and stored in files."""

import secrets
from pathlib import Path

from filelock import FileLock


def get_or_create_secret(path: Path, byte_count: int = 48) -> str:
    with FileLock(path.with_suffix(".lock")):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(byte_count))
        return path.read_text()
