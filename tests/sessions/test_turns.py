import json
import random
import threading

from django.db import connection
from django.test import RequestFactory
from django.test.utils import CaptureQueriesContext

from catalog.models import Product
from shopsearch.models import Turn
from shopsearch.sessions import record_found, service
from shopsearch.sessions.presentation.state import serialize_state
from shopsearch.sessions.ranking import rank_products
from shopsearch.sessions.types import PageParams, TurnInput
from tests.support.api_client import (
    API_ROOT,
    ApiClient,
    get_shoe_id,
    make_upload,
    parse_error,
    render_outline,
)


def test_new_session_has_a_page_and_a_prompt(api_client, shoes):
    state = api_client.state
    assert state["count"] == len({shoe.group for shoe in shoes})
    assert len({product["group"] for product in state["results"]}) == 24
    assert state["prompt"]["text"]
    first = state["results"][0]
    assert first["url"].startswith("http://testserver/")
    assert api_client.client.get(first["image"]).status_code == 200
    amount = str(Product.objects.get(pk=first["id"]).price)[: len(first["price"]["amount"])]
    assert first["price"] == {"amount": amount, "currency": "USD", "text": f"${amount}"}


def test_cropped_catalog_photo_ranks_its_product_first(api_client, shoes):
    left, right = shoes[4].image, shoes[13].image
    combined = left.resize((2 * left.width, left.height))
    combined.paste(left)
    combined.paste(right, (left.width, 0))
    api_client.add_turn("photo", image=combined, crop="0.5,0,1,1")
    assert get_shoe_id(api_client.result_ids[0]) == shoes[13].id
    explanation = api_client.get_json(f"{api_client.url}why/", product=api_client.result_ids[0])
    assert (explanation["rank"], [reason["kind"] for reason in explanation["reasons"]]) == (
        1,
        ["photo"],
    )
    assert api_client.state["narrowing"] > 0.5


def test_second_sketch_replaces_the_first_and_chip_removal_deletes_both(api_client, shoes):
    initial, other_client = api_client.result_ids, ApiClient()
    other_client.start_session()
    api_client.add_turn("sketch", image=render_outline(shoes[0]))
    for client in (api_client, other_client):
        client.add_turn("sketch", image=render_outline(shoes[10]))
    assert api_client.result_ids == other_client.result_ids
    assert shoes[10].group in [product["group"] for product in api_client.state["results"][:8]]
    response = api_client.client.post(f"{api_client.url}turns/2/render/")
    assert response.json() == api_client.state  # No generator has been trained.
    assert len(api_client.state["chips"]) == 1
    api_client.remove_chip(api_client.chip_ids["Drawing"])
    assert api_client.result_ids == initial


def generate_random_turns(rng, state):
    ids = [product["id"] for product in state["results"]]
    among = rng.sample(ids, 6)
    compare = {
        "product": rng.choice(ids),
        "attribute": rng.choice(state["attributes"])["key"],
        "answer": rng.choice(["more", "less", "same"]),
    }
    return [
        ("text", {"text": rng.choice(["red", "boots", "no laces"])}),
        ("pick", {"product": rng.choice([None, *among]), "among": among}),
        ("compare", compare),
        ("compare", compare | {"answer": "less"}),
        (rng.choice(["like", "dislike", "view", "found"]), {"product": rng.choice(ids)}),
        ("filter", {"max_price": rng.choice([120, 300])}),
        ("skip", {}),
    ]


def test_ranking_is_independent_of_turn_order_and_undo_restores_the_state(api_client):
    rng, initial = random.Random(0), api_client.state
    for _ in range(3):
        turns, states, other_client = generate_random_turns(rng, initial), [], ApiClient()
        for kind, fields in turns:
            states.append(api_client.state)
            json.dumps(api_client.add_turn(kind, **fields), allow_nan=False)
        other_client.start_session()
        for kind, fields in rng.sample(turns, len(turns)):
            other_client.add_turn(kind, **fields)
        assert other_client.result_ids == api_client.result_ids
        assert api_client.state == api_client.reload_state()
        while states:
            assert api_client.undo_turn() == states.pop()


def test_pagination_returns_each_group_once_for_each_sort_order(api_client):
    api_client.add_text("boots")
    for sort in ("relevance", "price", "-price"):
        groups = [product["group"] for product in api_client.get_all_results(limit=7, sort=sort)]
        assert len(groups) == len(set(groups)) == api_client.total_count
    assert (
        api_client.get_json(api_client.state["next"])["results"]
        == api_client.get_all_results()[24:48]
    )
    assert api_client.get_json(f"{api_client.url}results/", offset=10**6)["results"] == []


def test_prompts_are_limited_to_the_sessions_prompt_kinds(api_client):
    api_client.start_session(prompts=["question", "pick"])
    prompt_kinds = {api_client.add_turn("skip")["prompt"]["kind"] for _ in range(4)}
    assert prompt_kinds == {"question", "pick"}
    response = api_client.client.get(f"{api_client.url}prompt/?kind=sketch")
    assert parse_error(response) == (400, "prompt_unavailable", ["kind"])
    assert api_client.start_session(prompts=[])["prompt"] is None


def test_a_turn_records_the_prompt_that_it_answered(api_client):
    first = api_client.state["prompt"]["kind"]
    api_client.add_turn("skip")
    question = api_client.get_json(f"{api_client.url}prompt/", kind="question")
    pivot, attribute = question["product"]["id"], question["attribute"]
    api_client.add_turn("compare", product=pivot, attribute=attribute, answer="more")
    skip, answer = Turn.objects.all()
    assert (skip.prompt_kind, skip.prompt["chosen"]) == (first, False)
    assert skip.prompt["trace"]
    assert skip.elapsed_seconds > 0
    assert answer.prompt_kind == "question"
    assert (answer.prompt["products"], answer.prompt["attribute"]) == ([pivot], attribute)


def test_replaced_prompt_counts_in_the_action_mask(api_client):
    prompt_kinds = []
    api_client.start_session(prompts=["sketch", "pick", "question"])
    for _ in range(9):
        prompt_kinds.append(api_client.state["prompt"]["kind"])
        question = api_client.get_json(f"{api_client.url}prompt/", kind="question")
        fields = {"product": question["product"]["id"], "attribute": question["attribute"]}
        api_client.add_turn("compare", answer="same", **fields)
    assert prompt_kinds.count("sketch") == 1
    assert all(len(set(prompt_kinds[start : start + 4])) > 1 for start in range(6))


def test_retry_with_the_same_idempotency_key_adds_one_turn(api_client, shoes):
    headers = {"Idempotency-Key": "one"}
    first = api_client.post_turn("photo", headers, image=shoes[0].png)
    retry = api_client.post_turn("photo", headers, image=shoes[0].png)
    assert (retry.status_code, retry.json()) == (201, first.json())
    conflict = api_client.post_turn("photo", headers, image=shoes[1].png)
    assert parse_error(conflict) == (409, "idempotency_conflict", [])
    assert len(api_client.reload_state()["turns"]) == 1


def test_turn_added_to_a_stale_search_is_saved_once(api_client, shoes, shop_directory):
    first, second, retry = (
        service.load_search(api_client.state["id"], RequestFactory().get("/")) for _ in range(3)
    )
    for search, key in ((first, "a"), (second, "b"), (retry, "a")):
        service.run_search(search, [TurnInput("photo", {"image": make_upload(shoes[0].png)}, key)])
    assert [turn["id"] for turn in api_client.reload_state()["turns"]] == [1, 2]
    assert len(list((shop_directory / "search/uploads").iterdir())) == 2


def test_concurrent_turns_are_all_saved(transactional_db, api_client):
    statuses, barrier = [], threading.Barrier(6)

    def post_like(product):
        other_client = ApiClient()
        other_client.state = api_client.state
        barrier.wait()
        statuses.append(other_client.post_turn("like", product=product).status_code)
        connection.close()

    liked_ids = api_client.result_ids[:6]
    threads = [threading.Thread(target=post_like, args=[id]) for id in liked_ids]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert statuses == [201] * 6
    assert sorted(turn["product"] for turn in api_client.reload_state()["turns"]) == sorted(
        liked_ids
    )


def test_stale_encodings_are_recomputed_and_saved(api_client, shoes):
    api_client.add_text("boots")
    api_client.add_turn("sketch", image=render_outline(shoes[4]))
    api_client.add_turn("photo", image=shoes[4].png)
    first = api_client.result_ids[0]
    Turn.objects.update(encoding_version="another model", encoding=b"")
    api_client.reload_state()
    assert api_client.result_ids[0] == first
    assert not Turn.objects.filter(encoding_version="another model").exists()


def test_query_count_is_independent_of_page_size_and_turn_count(api_client):
    def count_queries(limit):
        body = {"kind": "like", "product": api_client.result_ids[0]}
        with CaptureQueriesContext(connection) as captured:
            api_client.client.post(
                f"{api_client.url}turns/?limit={limit}", body, "application/json"
            )
        return len(captured)

    api_client.add_turn("skip")
    initial_count = count_queries(2)
    for product in api_client.result_ids[:8]:
        api_client.add_turn("dislike", product=product)
    assert count_queries(50) <= initial_count <= 21


def test_filters_over_the_total_size_limit_are_rejected_and_can_be_cleared(api_client):
    facets = {name: [f"{n:>20}" for n in range(200)] for name in api_client.state["facets"]}
    responses = [api_client.post_turn("filter", facets=facets)]
    while responses[-1].status_code == 201:
        responses.append(api_client.post_turn("filter", facets=facets))
    assert parse_error(responses.pop()) == (400, "invalid", ["facets"])
    assert len(responses[-1].content) < 500_000
    assert responses[-1].json()["turns"][0]["label"].count(",") == 11
    assert api_client.remove_chip("filters")["count"]


def test_record_found_needs_no_snapshot_and_never_raises(shop, api_client, monkeypatch):
    request = RequestFactory().post(
        "/basket/", headers={"Shopsearch-Session": api_client.state["id"]}
    )
    monkeypatch.setattr("shopsearch.sessions.visibility.get_catalog", None)
    assert record_found(request, api_client.result_ids[0])
    assert not record_found(request, "unknown")
    monkeypatch.setattr(shop, "get_scope", lambda request: connection.cursor().execute("invalid"))
    assert not record_found(request, api_client.result_ids[1])
    assert Turn.objects.get().input == {"product": api_client.result_ids[0]}


def test_record_found_is_idempotent(api_client):
    request = RequestFactory().post(
        "/basket/", HTTP_COOKIE=f"shopsearch={api_client.state['id']}.x"
    )
    product = Product.objects.get(pk=api_client.result_ids[0])
    assert record_found(request, product)
    assert record_found(request, product)
    assert not record_found(RequestFactory().post("/basket/"), product)
    assert [(t["kind"], t["product"]) for t in api_client.reload_state()["turns"]] == [
        ("found", product.pk)
    ]


def test_stateless_search_matches_a_session_and_stores_nothing(api_client, shoes, shop_directory):
    state = api_client.get_json(f"{API_ROOT}search/", q="boots under 200", facet="size:39", limit=5)
    assert (state["id"], state["share"], state["prompt"]) == (None, None, None)
    second = api_client.get_json(state["next"])
    photo_state = api_client.client.post(
        f"{API_ROOT}search/", {"image": make_upload(shoes[7].png)}
    ).json()
    assert get_shoe_id(photo_state["results"][0]["id"]) == shoes[7].id
    assert not Turn.objects.exists()
    assert not (shop_directory / "search/uploads").exists()
    api_client.start_session(text="boots under 200", filter={"facets": {"size": ["39"]}})
    assert state["results"] + second["results"] == api_client.state["results"][:10]


def test_similar_products_exclude_the_reference_group(api_client, shoes, get_result_shoes):
    boot = next(shoe for shoe in shoes if shoe.style == "ankle boot")
    page = api_client.get_json(f"{API_ROOT}similar/", product=boot.product_id, limit=100)
    assert boot.group not in [product["group"] for product in page["results"]]
    assert page["count"] == len(page["results"]) == api_client.state["count"] - 1
    assert {shoe.category for shoe in get_result_shoes(page, 3)} == {"Boots"}


def test_ranking_and_serializing_a_state_run_no_model_and_write_no_row(
    api_client, shoes, monkeypatch
):
    api_client.add_text("red boots")
    expected = api_client.add_turn("photo", image=shoes[0].png)
    search = service.load_search(expected["id"], RequestFactory().get("/"))
    state = service.build_state(search)
    for turn in search.turns:
        turn.encoding_version = "stale"
    monkeypatch.setattr("shopsearch.serving.query_encoding.client._run_operation", None)
    with CaptureQueriesContext(connection) as captured:
        result = rank_products(state, PageParams(), search.prompt_kinds)
        serialize_state(result)
    assert result.product_ids == api_client.result_ids
    assert {query["sql"].split()[0] for query in captured} == {"SELECT"}


def test_turn_is_not_saved_if_ranking_fails(api_client, monkeypatch):
    def raise_error(*args):
        raise OSError

    monkeypatch.setattr(service, "rank_products", raise_error)
    assert parse_error(api_client.post_turn("skip")) == (503, "not_ready", [])
    assert not Turn.objects.exists()
