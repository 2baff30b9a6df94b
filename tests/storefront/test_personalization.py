import pytest
from django.test import Client

from shopsearch.models import Session
from tests.support.html import find_values, submit_form

NOTICE = "Tuned to your earlier searches"


def get_prompt(response):
    return find_values(response, r'data-ss-(?:prompt|facet)="([^"]*)"')


@pytest.fixture
def skipped_prompt(shop, client):
    """The first prompt, which `client` has skipped in an earlier search."""
    page = client.get("/search/")
    submit_form(client, page, do="kind=skip")
    return get_prompt(page)


def test_skip_carries_into_the_next_search_until_it_is_cleared(client, skipped_prompt):
    page = client.get("/search/")
    assert get_prompt(page) != skipped_prompt
    assert NOTICE in page.text
    assert get_prompt(Client().get("/search/")) == skipped_prompt
    page = submit_form(client, page, kind="text", text="boots")
    assert Session.objects.latest("created").preferences["facet_outcomes"]
    assert NOTICE not in submit_form(client, page, do="forget=1").text
    assert get_prompt(client.get("/search/")) == skipped_prompt
    assert not Session.objects.filter(preferences__isnull=False).exists()


def test_shop_can_disable_personalization(client, skipped_prompt, configure_shopsearch):
    configure_shopsearch(PERSONALIZE=False)
    page = client.get("/search/")
    assert (get_prompt(page), NOTICE in page.text) == (skipped_prompt, False)


def test_malformed_cookie_is_ignored(shop, client):
    client.cookies["shopsearch"] = "not-an-id.abc|."
    assert client.get("/search/").status_code == 200
