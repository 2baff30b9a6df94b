import pytest

from tests.support import catalogs


@pytest.fixture(scope="session")
def small_catalog(shoes):
    return catalogs.build_small_catalog(shoes)


@pytest.fixture(scope="session")
def large_catalog(shoes):
    """4,000 synthetic products, so that a low `max_candidates` forces IVF probing."""
    return catalogs.build_synthetic_catalog(shoes, 4000)
