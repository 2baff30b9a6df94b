import pytest
from django.utils import timezone

from catalog.models import Product
from shopsearch.models import IndexState, Session
from tests.support.api_client import ApiClient
from tests.support.session_factory import create_session, make_text_turn
from tests.support.users import ADMIN_ROOT, create_staff_client

CHANGELIST_URL = f"{ADMIN_ROOT}pastsearch/"


@pytest.fixture
def search_client(shop, shoes):
    """A session with text, pick, photo and found turns. `pages` holds each turn's result IDs."""
    search_client = ApiClient()
    search_client.start_session(prompts=["pick"])
    search_client.pages = [
        [product["id"] for product in search_client.add_text("<i>boots")["results"]]
    ]
    option_ids = [product["id"] for product in search_client.state["prompt"]["products"]]
    search_client.add_turn("pick", product=option_ids[3], among=option_ids)
    search_client.pages.append(search_client.result_ids)
    search_client.add_turn("photo", image=shoes[7].png)
    search_client.pages.append(search_client.result_ids)
    search_client.add_turn("found", product=search_client.result_ids[0])
    search_client.replay_url = f"{CHANGELIST_URL}{Session.objects.get().public_id}/"
    return search_client


def test_replay_shows_each_prompt_answer_and_result(search_client, admin_client):
    updated = Session.objects.get().updated
    response = admin_client.get(search_client.replay_url)
    text, pick, photo, found = (row["step"] for row in response.context["rows"])
    assert [step.result_ids for step in (text, pick, photo)] == [
        ids[:8] for ids in search_client.pages
    ]
    assert pick.selected_id == pick.prompt_product_ids[3]
    assert (photo.target_position.rank, found.result_ids) == (1, None)
    assert "&lt;i&gt;boots" in response.text
    image_response = admin_client.get(f"{search_client.replay_url}3/picture/")
    assert (image_response["Content-Type"], image_response.getvalue()[:2]) == (
        "image/jpeg",
        b"\xff\xd8",
    )
    assert "no-store" in image_response["Cache-Control"]
    assert Session.objects.get().updated == updated


def test_replay_handles_deleted_products_and_missing_snapshot(search_client, admin_client):
    Product.objects.all().delete()
    assert "Deleted product" in admin_client.get(search_client.replay_url).text
    IndexState.objects.all().delete()
    page = admin_client.get(search_client.replay_url).text
    assert "Results cannot be shown" in page
    assert "&lt;i&gt;boots" in page


def test_session_id_is_not_exposed_by_pages_or_filters(search_client, admin_client):
    session_id = search_client.state["id"]
    popup_url = f"{CHANGELIST_URL}?_popup=1&_to_field=id"
    for url in [
        CHANGELIST_URL,
        popup_url,
        search_client.replay_url,
        f"{ADMIN_ROOT}insight/",
        f"{ADMIN_ROOT}insight/searches.csv",
    ]:
        assert session_id[:8] not in admin_client.get(url).text
    for lookup in ["id__startswith", "pk__gt", "turns__session__id__startswith"]:
        assert admin_client.get(CHANGELIST_URL, {lookup: session_id[:2]}).status_code == 400
    assert admin_client.get(f"{CHANGELIST_URL}{session_id}/").status_code == 404
    assert not admin_client.get(CHANGELIST_URL, {"q": session_id[:8]}).context["cl"].result_list


def test_changelist_filters_and_search(db, admin_client):
    found_session = create_session(make_text_turn("red boots"), ("found", 3))
    abandoned_session = create_session(make_text_turn("kettle", has_no_match=True), ("sketch", 40))
    create_session()

    def list_session_ids(**query):
        return [
            session.pk
            for session in admin_client.get(CHANGELIST_URL, query).context["cl"].result_list
        ]

    assert (
        list_session_ids()
        == list_session_ids(index="products")
        == [abandoned_session.pk, found_session.pk]
    )
    assert (
        list_session_ids(outcome="found")
        == list_session_ids(q="Boots")
        == list_session_ids(q=str(found_session))
        == [found_session.pk]
    )
    assert (
        list_session_ids(outcome="lost")
        == list_session_ids(outcome="nothing")
        == list_session_ids(used="sketch")
        == [abandoned_session.pk]
    )


def test_expired_session_returns_404(search_client, admin_client):
    Session.objects.update(updated=timezone.now().replace(year=2020))
    for url in (search_client.replay_url, f"{search_client.replay_url}3/picture/"):
        assert admin_client.get(url).status_code == 404


def test_each_page_requires_its_permission(search_client, client):
    query_string = f"?index=products&id={search_client.result_ids[0]}"
    urls_by_permission = {
        "view_pastsearch": [
            CHANGELIST_URL,
            search_client.replay_url,
            f"{search_client.replay_url}3/picture/",
        ],
        "view_insight": [f"{ADMIN_ROOT}insight/", f"{ADMIN_ROOT}insight/queries.csv"],
        "view_preview": [f"{ADMIN_ROOT}preview/", f"{ADMIN_ROOT}rule/products/{query_string}"],
        "view_rule": [f"{ADMIN_ROOT}rule/", f"{ADMIN_ROOT}rule/photo/{query_string}"],
        "view_synonym": [f"{ADMIN_ROOT}synonym/"],
    }
    unauthorized_client = create_staff_client("view_indexstate")
    for permission, urls in urls_by_permission.items():
        authorized_client = create_staff_client(permission)
        for url in urls:
            status_codes = [
                http_client.get(url).status_code
                for http_client in (client, unauthorized_client, authorized_client)
            ]
            assert status_codes == [302, 403, 200], url
