import numpy as np
import pytest

from shopsearch.index import get_index
from shopsearch.storage.artifacts import load_artifact, save_artifact
from shopsearch.storage.index_state import get_revision, load_index_state


@pytest.fixture
def index(db, shop_directory):
    index = get_index()
    save_artifact(index, "policy", "a@1", 1, {"w": np.arange(6).reshape(2, 3).T}, {"steps": 5})
    return index


def test_artifact_round_trips_and_is_cached(index, django_assert_num_queries):
    load_index_state(index)
    with django_assert_num_queries(0):
        loaded = load_artifact(index, "policy", "a@1", 1)
        assert load_artifact(index, "policy", "a@1", 1) is loaded
    assert loaded.arrays["w"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert loaded.meta == {"steps": 5}


def test_artifact_for_another_encoder_or_format_is_ignored(index):
    assert load_artifact(index, "policy", "b@1", 1) is None
    assert load_artifact(index, "policy", "a@1", 2) is None


def test_saving_replaces_the_file(index, shop_directory, capture_on_commit):
    revision = get_revision(index)
    with capture_on_commit():
        save_artifact(index, "policy", "a@1", 1, {}, {"steps": 6})
    assert load_artifact(index, "policy", "a@1", 1).meta == {"steps": 6}
    assert get_revision(index) != revision
    assert len(list(shop_directory.glob("search/artifacts/*/*"))) == 1


def test_corrupt_artifact_loads_as_none(index, shop_directory):
    next(shop_directory.glob("search/artifacts/*/*")).write_bytes(b"truncated")
    assert load_artifact(index, "policy", "a@1", 1) is None
