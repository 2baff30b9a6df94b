import base64
import re

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from rest_framework.permissions import BasePermission

from catalog.models import Product
from shopsearch.models import RequestCount, Session, Turn
from tests.support.api_client import API_ROOT
from tests.support.html import get_card_ids, get_chip_labels, submit_form


class DenyAll(BasePermission):
    def has_permission(self, request, view):
        return False


@pytest.fixture
def client():
    return Client(enforce_csrf_checks=True)


def test_get_request_creates_no_session(shop, shoes, client):
    for query in ("", "q=boots", f"like={shoes[0].product_id}", "offset=24&sort=price&ask=pick"):
        response = client.get(f"/search/?{query}")
        assert response.status_code == 200
        assert get_card_ids(response)
    assert not Session.objects.exists()


def test_first_action_keeps_the_query_of_the_url(shop, client):
    initial_page = client.get("/search/?q=boots&utm=mail")
    updated_page = submit_form(
        client, initial_page, do=f"kind=dislike&product={get_card_ids(initial_page)[0]}"
    )
    session = Session.objects.get()
    share = session.shares.get(turn_keys="1.0 2.0")
    assert updated_page.redirect_chain == [(f"/search/?utm=mail&s={share.id}", 303)]
    assert get_chip_labels(updated_page)[0] == "boots"
    assert get_card_ids(initial_page)[0] not in get_card_ids(updated_page)
    assert str(session.id) not in updated_page.text
    assert client.cookies["shopsearch"]["httponly"]


def test_earlier_url_is_frozen_for_others_and_current_for_its_owner(shop, client):
    page = submit_form(client, client.get("/search/"), kind="text", text="boots")
    earlier_url = page.redirect_chain[-1][0]
    later_url = submit_form(client, page, kind="text", text="suede").redirect_chain[-1][0]
    assert get_chip_labels(Client().get(earlier_url)) == ["boots"]
    assert (
        get_chip_labels(Client().get(later_url))
        == get_chip_labels(client.get(earlier_url))
        == ["boots", "suede"]
    )
    assert Session.objects.count() == client.cookies["shopsearch"].value.count(".") == 1


def test_resubmitted_form_adds_one_turn(shop, client):
    page = submit_form(client, client.get("/search/"), kind="text", text="boots")
    for _ in range(2):
        submit_form(client, page, do="kind=skip")
    assert Turn.objects.filter(kind="skip").count() == 1


def test_paging_shows_every_product_once(shop, shoes, client):
    product_ids, url = [], "/search/?q=boots"
    while url:
        page = client.get(url)
        product_ids += get_card_ids(page)
        url = page.context["next_url"]
    assert len(product_ids) == len(set(product_ids)) == len({shoe.group for shoe in shoes})


@pytest.mark.parametrize(
    "query",
    [
        "s=nonsense",
        "s=00000000-0000-4000-8000-000000000000",
        "like=unknown",
        "offset=-1",
        "offset=" + "9" * 5000,
        "q=" + "long " * 500,
        "q=%00",
    ],
    ids=lambda query: query[:12],
)
def test_expired_or_invalid_url_shows_an_error_and_a_new_search(shop, client, query):
    response = client.get(f"/search/?{query}")
    assert response.status_code in (400, 404)
    assert re.search(r'<p role="alert">\w', response.text)
    assert get_card_ids(response)


def test_rejected_form_preserves_the_text_and_the_search(shop, client):
    page = submit_form(client, client.get("/search/"), kind="text", text="boots")
    response = submit_form(client, page, kind="text", text="long " * 500)
    assert response.status_code == 400
    assert 'value="long long' in response.text
    assert get_chip_labels(response) == ["boots"]


def test_api_limits_and_permissions_apply_to_the_page(shop, client, settings):
    page = submit_form(client, client.get("/search/"), kind="text", text="boots")
    settings.SHOPSEARCH = {"RATE_LIMITS": {"encoder": "1/hour"}, "MAX_UPLOAD_BYTES": 5000}
    responses = [submit_form(client, page, kind="text", text=text) for text in ("red", "suede")]
    assert responses[-1].status_code == 429
    assert "Retry-After" in responses[-1]
    photo = SimpleUploadedFile("large.jpg", bytes(6000))
    assert submit_form(client, page, kind="photo", image=photo).status_code == 413

    settings.SHOPSEARCH = {"PERMISSION_CLASSES": [f"{__name__}.DenyAll"]}
    denied = client.get("/search/")
    assert denied.status_code == 403
    assert not get_card_ids(denied)


def test_action_requires_a_csrf_token_and_has_no_open_redirect(shop, client):
    assert client.post("/search/act/", {"kind": "skip"}).status_code == 403
    page = client.get("/search/")
    for external_url in ("https://example.com/", "//example.com/", "/\\example.com/"):
        assert submit_form(client, page, page=external_url).redirect_chain == [("/search/", 303)]


def test_titles_and_queries_are_html_escaped(shop, client):
    Product.objects.update(title='"><script>alert(1)</script>')
    page = submit_form(client, client.get("/search/"), kind="text", text='"><img src=x> boots')
    dialog_page = submit_form(client, page, about=get_card_ids(page)[0])
    assert "&lt;script&gt;alert" in dialog_page.text
    assert "<script>alert" not in dialog_page.text
    assert "<img src=x" not in dialog_page.text


def test_page_returns_503_before_the_first_index_run(db, shop_directory, client):
    response = client.get("/search/?q=boots")
    assert response.status_code == 503
    assert "Search is not ready" in response.text
    assert 'value="boots"' in response.text


def test_read_only_permission_allows_sorting_but_no_write(shop, client, configure_shopsearch):
    page = submit_form(client, client.get("/search/"), kind="text", text="boots")
    configure_shopsearch(
        PERMISSION_CLASSES=["rest_framework.permissions.IsAuthenticatedOrReadOnly"]
    )
    assert get_card_ids(submit_form(client, page, sort="price"))
    for fields in ({"kind": "skip"}, {"chip": "t1"}, {"undo": "1"}, {"render": "1"}):
        assert submit_form(client, page, **fields).status_code == 403
    assert submit_form(client, page, new="1", save="1").status_code == 403
    assert (Session.objects.count(), Turn.objects.count()) == (1, 1)


def test_page_authenticates_without_replacing_the_request_user(shop, client, configure_shopsearch):
    configure_shopsearch(
        AUTHENTICATION_CLASSES=["rest_framework.authentication.BasicAuthentication"],
        PERMISSION_CLASSES=["rest_framework.permissions.IsAuthenticated"],
    )
    api_user = User.objects.create_user("ann", password="secret")
    client.force_login(session_user := User.objects.create_user("bo"))
    assert client.get("/search/").status_code == 401
    headers = {"Authorization": f"Basic {base64.b64encode(b'ann:secret').decode()}"}
    response = client.get("/search/", headers=headers)
    assert get_card_ids(response)
    assert response.wsgi_request.user == session_user != api_user


def test_page_and_api_share_the_request_limit_of_a_session(shop, client, configure_shopsearch):
    page = submit_form(client, client.get("/search/"), kind="text", text="boots")
    configure_shopsearch(RATE_LIMITS={"requests": "2/hour"})
    RequestCount.objects.all().delete()
    url = page.redirect_chain[-1][0]
    assert client.get(f"{API_ROOT}sessions/{Session.objects.get().pk}/").status_code == 200
    assert [client.get(url).status_code for _ in range(2)] == [200, 429]


def test_page_state_matches_the_api_state_without_the_session_id(shop, client):
    url = "/search/?q=boots&sort=price&ask=pick"
    page = submit_form(client, client.get(url), kind="skip")
    api_state = client.get(f"{API_ROOT}sessions/{Session.objects.get().pk}/?sort=price").json()
    assert page.context["state"].keys() == api_state.keys()
    assert get_card_ids(page) == [product["id"] for product in api_state["results"]]
    assert str(Session.objects.get().pk) not in str(page.context["state"])


@pytest.mark.parametrize(
    ("fields", "expected_status"),
    [
        ({"undo": "x"}, 200),
        ({"undo": "9" * 5000}, 200),
        ({"chip": "a/b"}, 200),
        ({"render": "x"}, 404),
        ({"about": "\0"}, 400),
        ({"kind": "unknown"}, 400),
        ({"kind": "photo"}, 400),
        ({"kind": "like"}, 400),
    ],
)
def test_invalid_action_field_changes_no_turn(shop, client, fields, expected_status):
    page = submit_form(client, client.get("/search/"), kind="text", text="boots")
    assert submit_form(client, page, **fields).status_code == expected_status
    assert Turn.objects.count() == 1


def test_replacing_query_offers_undo(shop, client):
    page = submit_form(client, client.get("/search/"), kind="text", text="black boots")
    assert "changed your earlier search" not in page.text
    page = submit_form(client, page, kind="text", text="white sneakers")
    assert get_chip_labels(page) == ["white sneakers"]
    assert "“white sneakers” changed your earlier search." in page.text
    (action,) = re.findall(r'value="(undo=\d+)"', page.text)
    assert get_chip_labels(submit_form(client, page, do=action)) == ["black boots"]
