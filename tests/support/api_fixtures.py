import pytest

from tests.support.api_client import ApiClient, get_shoe_id


@pytest.fixture
def api_client(shop):
    """An `ApiClient` with an empty session in the example shop."""
    api_client = ApiClient()
    api_client.start_session()
    return api_client


@pytest.fixture
def get_result_shoes(shoes):
    """A function that returns the shoes of the first `count` results of a state."""
    shoes_by_id = {shoe.id: shoe for shoe in shoes}
    return lambda state, count=None: [
        shoes_by_id[get_shoe_id(product["id"])] for product in state["results"][:count]
    ]


@pytest.fixture
def configure_shopsearch(settings):
    def configure_shopsearch(**overrides):
        settings.SHOPSEARCH = {**getattr(settings, "SHOPSEARCH", {}), **overrides}

    return configure_shopsearch
