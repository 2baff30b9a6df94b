import pytest

from tests.support.api_client import API_ROOT, parse_error


@pytest.fixture
def boot_ids(api_client):
    """The first six results after a facet answer, which gives all boots nearly equal scores."""
    api_client.add_turn("facet", facet="category", value="Boots", among=["Boots", "Heels"])
    return api_client.result_ids[:6]


def test_seen_results_move_down_and_undo_restores_them(api_client, boot_ids):
    before = api_client.result_ids
    api_client.add_turn("skip", seen=[*boot_ids, "unknown"])
    assert not set(boot_ids) & set(api_client.result_ids[:6])
    shared = api_client.get_json(f"{API_ROOT}shares/{api_client.state['share']}/")
    assert shared["results"] == api_client.state["results"]
    api_client.undo_turn()
    assert api_client.result_ids == before


def test_opened_product_does_not_move_down(api_client, boot_ids):
    api_client.add_turn("view", product=boot_ids[2])
    api_client.add_turn("skip", seen=boot_ids)
    assert api_client.result_ids.index(boot_ids[2]) <= 2


def test_liked_product_ranks_as_if_it_was_not_seen(api_client, boot_ids):
    api_client.add_turn("skip", seen=boot_ids[:1])
    with_impression = api_client.add_turn("like", product=boot_ids[0], seen=boot_ids[:1])["results"]
    api_client.undo_turn()
    api_client.undo_turn()
    assert api_client.add_turn("like", product=boot_ids[0])["results"] == with_impression


def test_opening_a_product_does_not_reorder_the_pages(api_client, boot_ids):
    api_client.add_turn("skip", seen=boot_ids[:3])
    before = api_client.get_all_results(limit=7)
    api_client.add_turn("view", product=boot_ids[0], seen=api_client.result_ids)
    assert api_client.get_all_results(limit=7) == before
    assert len({product["group"] for product in before}) == api_client.total_count
    api_client.add_turn("skip")
    assert api_client.get_all_results(limit=7) != before


def test_retry_with_other_seen_products_counts_once(api_client, boot_ids):
    for seen in (boot_ids[:2], boot_ids):
        response = api_client.post_turn("skip", headers={"Idempotency-Key": "1"}, seen=seen)
    assert [turn["kind"] for turn in response.json()["turns"]] == ["facet", "skip"]


@pytest.mark.parametrize("seen", ["one", [None], ["id"] * 201])
def test_invalid_seen_is_rejected(api_client, seen):
    assert parse_error(api_client.post_turn("skip", seen=seen)) == (400, "invalid", ["seen"])


def test_explanation_omits_impressions(api_client, shoes):
    api_client.add_turn("skip", seen=[shoe.product_id for shoe in shoes[1:]])
    assert (
        api_client.get_json(f"{api_client.url}why/", product=shoes[0].product_id)["reasons"] == []
    )
