import csv
import io
import re

import pytest
from django.db import connections
from django.urls import reverse

from tests.support.session_factory import create_session, make_prompted_turn, make_text_turn
from tests.support.users import ADMIN_ROOT, create_staff_client

pytestmark = pytest.mark.django_db

URL = f"{ADMIN_ROOT}insight/"
FORMULA_QUERY = '=hyperlink("x"), <b>é'


def download_csv(client, name):
    text = client.get(f"{URL}{name}.csv").content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def sessions():
    return [
        create_session(
            make_text_turn("boots"), make_prompted_turn("pick", "pick", 12), ("found", 48)
        ),
        create_session(make_text_turn("boots"), make_prompted_turn("pick", "skip", 2)),
        create_session(make_text_turn(FORMULA_QUERY, has_no_match=True)),
        create_session(make_text_turn("boots")),
    ]


def test_page_shows_statistics_and_escapes_queries(sessions, admin_client):
    response = admin_client.get(URL)
    assert [value for _, value in response.context["statistics"]] == ["4", "25%", "1 min 5 s", "2"]
    assert response.context["prompt_rows"][1]["skip_rate"] == "50%"
    assert "&lt;b&gt;é" in response.text
    assert "<b>é" not in response.text


def test_chart_lengths_are_not_localized(sessions, admin_client):
    page = admin_client.get(URL, headers={"Accept-Language": "de"}).text
    heights = re.findall(r'<rect class="ss-series-secondary"[^>]* height="([^"]+)"', page)
    assert heights[:30] == ["0.000%"] * 29 + ["100.000%"]


def test_page_shows_empty_state_without_sessions(admin_client):
    assert "Nobody searched" in admin_client.get(URL).text


@pytest.mark.parametrize(
    "query",
    [
        {"first": "yesterday"},
        {"first": "2026-03-02", "last": "2026-03-01"},
        {"first": "2020-01-01", "last": "2026-01-01"},
        {"first": "9999-12-31", "last": "9999-12-31"},
        {"index": "nope"},
        {"scope": "nope"},
    ],
)
def test_invalid_date_range_is_rejected(admin_client, query):
    assert "errornote" in admin_client.get(URL, query).text
    assert admin_client.get(f"{URL}days.csv", query).status_code == 400


def test_exports_contain_statistics_and_escape_formulas(sessions, admin_client):
    assert list(download_csv(admin_client, "days")[-1].values())[1:] == ["4", "1"]
    assert " ".join(download_csv(admin_client, "prompts")[1].values()) == "pick 2 1 1 0 0.5 12.0"
    assert [row["query"] for row in download_csv(admin_client, "queries")] == [
        "boots",
        f"'{FORMULA_QUERY}",
    ]
    assert [row["query"] for row in download_csv(admin_client, "unmatched")] == [
        f"'{FORMULA_QUERY}"
    ]
    first, _, third, _ = download_csv(admin_client, "searches")
    assert (first["turns"], first["found"], first["seconds_to_find"]) == ("2", "1", "65.0")
    assert (third["first_words"], third["seconds_to_find"]) == (f"'{FORMULA_QUERY}", "")
    assert first["search"] == str(sessions[0])


def test_export_uses_no_server_side_cursor(sessions, admin_client, monkeypatch):
    """PgBouncer's transaction pooling closes server-side cursors between fetches."""
    monkeypatch.setattr(connections["default"], "chunked_cursor", None)
    response = admin_client.get(reverse("admin:shopsearch_insight_export", args=["searches"]))
    assert len(response.getvalue().splitlines()) > 1


def test_page_has_admin_breadcrumbs_and_csp_nonces(sessions, admin_client):
    page = admin_client.get(reverse("admin:shopsearch_insight_changelist"))
    assert '<ol class="breadcrumbs">' in page.text
    assert page.text.count('<svg class="ss-columns"') == 3
    nonce = re.search("'nonce-(.+?)'", page["Content-Security-Policy"])[1]
    tags = re.findall(r'<(?:script|style|link rel="stylesheet")[^>]*>', page.text)
    assert tags
    assert [tag for tag in tags if f'nonce="{nonce}"' not in tag] == []


def test_searches_export_requires_view_pastsearch_permission():
    assert create_staff_client("view_insight").get(f"{URL}searches.csv").status_code == 403
    client = create_staff_client("view_insight", "view_pastsearch")
    assert client.get(f"{URL}searches.csv").status_code == 200
