import os

import pytest


def require_dependency(value, name):
    """Return `value`. If it is falsy, skip the test, or fail it in CI."""
    if not value:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return value
