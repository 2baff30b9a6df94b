"""Data stored by the first release is served unchanged after `migrate`.

The tests use URLs and commands only, so they do not depend on the names of models or modules.
"""

import csv
import io
import json
import os
import re

import numpy as np
import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from PIL import Image

from tests.release.loading import FIXTURE_DIRECTORY, read_json

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("release_directory")]

API = "/search/api/v1/"
ADMIN = "/admin/shopsearch/"
EXPECTED = read_json(FIXTURE_DIRECTORY / "expected.json")
SESSIONS = EXPECTED["sessions"]
parametrize_sessions = pytest.mark.parametrize("recorded", SESSIONS.values(), ids=SESSIONS)


@pytest.fixture(scope="module")
def tables(release_directory):
    return read_json(release_directory / "database.json")["tables"]


@pytest.fixture
def owner_client():
    return log_in("owner")


def log_in(username):
    client = Client()
    client.force_login(User.objects.get(username=username))
    return client


def get_response(client, url):
    response = client.get(url)
    assert response.status_code == 200, url
    return response


def get_json(client, path):
    return get_response(client, API + path).json()


def get_pixels(client, url):
    image = Image.open(io.BytesIO(get_response(client, url).getvalue()))
    return np.asarray(image.convert("RGB"), float)


def get_ids(state):
    return [product["id"] for product in state["results"]]


def search_ids(client, query):
    return get_ids(get_json(client, f"search/?q={query}&limit=100"))


def run_command(*arguments):
    output = io.StringIO()
    call_command(*arguments, stdout=output)
    return output.getvalue()


def get_status():
    return json.loads(run_command("shopsearch_status", "--json"))[0]


def assert_similar_ranking(actual, expected):
    """Allow the swaps of near ties that the 8-bit encoder causes on another processor.

    IDs are `group-color-size`. Groups are compared, since their variants can tie too.
    """
    actual, expected = ([id.partition("-")[0] for id in ids] for ids in (actual, expected))
    assert len(actual) == len(expected)
    ranks = {group: rank for rank, group in enumerate(actual)}
    shifts = [abs(ranks.get(group, len(actual)) - rank) for rank, group in enumerate(expected[:10])]
    assert shifts[0] <= 1, (actual, expected)
    assert np.mean(shifts) <= 2, (actual, expected)


def find_missing(expected, actual, path=""):
    """Return the paths of the keys, list items and values of `expected` that `actual` lacks."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return [
            missing
            for key, value in expected.items()
            for missing in (
                find_missing(value, actual[key], f"{path}/{key}")
                if key in actual
                else [f"{path}/{key}"]
            )
        ]
    if isinstance(expected, list) and isinstance(actual, list):
        return [
            f"{path}/{item}"
            for item in expected
            if all(find_missing(item, candidate) for candidate in actual)
        ]
    return [] if expected == actual else [f"{path}: {actual!r}, expected {expected!r}"]


def remove_descriptions(schema):
    """Drop free text and enum hashes from `schema`, but keep properties with the same names."""
    if isinstance(schema, list):
        return [remove_descriptions(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: remove_descriptions(value)
        for key, value in schema.items()
        if not (
            key in ("description", "summary", "version", "x-spec-enum-id")
            and isinstance(value, str)
        )
    }


def test_schema_contains_everything_released(client):
    released = remove_descriptions(read_json(FIXTURE_DIRECTORY / "openapi.json"))
    assert find_missing(released, get_json(client, "schema/?format=json")) == []


@parametrize_sessions
def test_session_keeps_its_turns_ranking_and_prompt(client, recorded):
    state = get_json(client, f"sessions/{recorded['id']}/")

    assert_similar_ranking(get_ids(state), recorded["results"])
    assert [turn["id"] for turn in state["turns"]] == [turn["id"] for turn in recorded["turns"]]
    assert state["count"] + state["related_count"] == recorded["count"]
    assert state["nothing_close"] == (
        recorded["nothing_close"] or state["count"] == 0 < state["related_count"]
    )
    for key in ("turns", "chips", "filter", "attributes"):
        assert find_missing(remove_images(recorded[key]), state[key], key) == []
    # The prompt follows the current pick model, but is of a kind that the released client supports.
    assert state["prompt"]["kind"] in ("sketch", "compare", "question", "pick")


def remove_images(value):
    """Drop image URLs, which may change provided that the released ones remain valid."""
    if isinstance(value, list):
        return [remove_images(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {k: remove_images(v) for k, v in value.items() if k not in ("image", "rendering")}


@parametrize_sessions
def test_share_link_opens_the_session(client, recorded):
    state = get_json(client, f"shares/{recorded['share']}/")

    assert state["id"] is None
    assert_similar_ranking(get_ids(state), recorded["results"])
    assert find_missing(remove_images(recorded["chips"]), state["chips"]) == []
    page = get_response(client, f"/search/?s={recorded['share']}").text
    assert f"/product/{get_ids(state)[0]}/" in page


def test_session_accepts_new_turns_and_recognizes_a_retry(client):
    recorded = SESSIONS["feedback"]
    url = f"{API}sessions/{recorded['id']}/turns/"
    found = {"kind": "found", "product": recorded["turns"][-1]["product"]}

    retry = client.post(url, found, "application/json", headers={"Idempotency-Key": "recorded"})
    assert len(retry.json()["turns"]) == len(recorded["turns"])
    state = client.post(url, {"kind": "skip"}, "application/json").json()
    assert state["turns"][-1]["id"] == recorded["turns"][-1]["id"] + 1


@pytest.mark.parametrize(
    ("name", "field"),
    [("photo", "image"), ("sketch", "image"), ("rendered", "rendering")],
)
def test_upload_is_served_at_its_released_and_current_urls(client, name, field):
    recorded = SESSIONS[name]
    turn = get_json(client, f"sessions/{recorded['id']}/")["turns"][0]

    pixels = get_pixels(client, turn[field])
    assert pixels.std() > 5
    assert np.array_equal(get_pixels(client, recorded["turns"][0][field]), pixels)


def test_released_thumbnail_urls_serve_the_same_images(client):
    products = get_json(client, "search/?limit=100")["results"]

    assert {product["id"] for product in products} == set(EXPECTED["thumbnails"])
    for product in products:
        released = get_pixels(client, EXPECTED["thumbnails"][product["id"]])
        assert np.array_equal(released, get_pixels(client, product["image"]))


@pytest.mark.parametrize("path", EXPECTED["searches"])
def test_search_has_the_recorded_ranking(client, path):
    assert_similar_ranking(get_ids(get_json(client, path)), EXPECTED["searches"][path])


def test_new_photo_matches_the_stored_image_features(client, release_directory):
    with (release_directory / "inputs/photo.jpg").open("rb") as image:
        state = client.post(f"{API}search/", {"image": image}).json()
    assert_similar_ranking(get_ids(state), EXPECTED["photo_search"])


def test_rules_are_in_effect(client):
    rules = EXPECTED["rules"]
    unfiltered = search_ids(client, "")

    assert search_ids(client, "boots")[0] == rules["pin"]
    assert search_ids(client, "tall+boots")[0] != rules["pin"]
    assert rules["boost"] in search_ids(client, "leather")[:3]
    assert unfiltered[-1] == rules["bury"]
    assert rules["hide"] not in unfiltered
    assert rules["hide for query"] not in search_ids(client, "sandals")
    assert {rules["hide for query"], rules["expired"], rules["scheduled"]} <= set(unfiltered)


@pytest.mark.parametrize(("query", "word"), [("zorbles", "loafer"), ("quaffles", "sandal")])
def test_synonym_is_in_effect(client, query, word):
    state = get_json(client, f"search/?q={query}&limit=2")

    assert not state["nothing_close"]
    assert any(word in product["title"] for product in state["results"])


def test_admin_opens_every_stored_object(owner_client, tables):
    for page in ("rule", "synonym", "annotator"):
        for row in tables[f"shopsearch.{page}"]:
            text = get_response(owner_client, f"{ADMIN}{page}/{row['id']}/change/").text
            assert (row.get("note") or row.get("words") or row["name"]) in text
    for row in tables["shopsearch.topic"]:
        assert (
            row["key"]
            in get_response(owner_client, f"{ADMIN}{row['kind']}topic/{row['id']}/change/").text
        )
    for name in ("feedback", "rendered"):
        get_response(owner_client, f"{ADMIN}pastsearch/{SESSIONS[name]['share']}/")
    assert (
        get_pixels(owner_client, f"{ADMIN}sketchsheet/{EXPECTED['status']['index']}/0.jpg").std()
        > 5
    )


def test_annotator_resumes_at_the_assigned_pair(tables):
    (assignment,) = tables["shopsearch.seat"]
    url = f"{ADMIN}lesson/{assignment['topic_id']}/turn/"

    state = log_in("teach").post(url, {"action": "show"}).json()
    assert [p["id"] for p in state["products"]] == [assignment["first"], assignment["second"]]


def test_judgements_and_scores_are_exported_unchanged(tmp_path):
    judgements, scores = tmp_path / "judgements.csv", tmp_path / "scores.csv"
    run_command("shopsearch_attributes", "--export", judgements, "--scores", scores)

    assert judgements.read_text("utf-8-sig").splitlines() == EXPECTED["judgements"]
    actual = np.array(list(csv.reader(scores.read_text("utf-8-sig").splitlines())))
    expected = np.array(list(csv.reader(EXPECTED["scores"])))
    assert actual[0].tolist() == expected[0].tolist()
    assert actual[:, 0].tolist() == expected[:, 0].tolist()
    assert actual[1:, 1:].astype(float) == pytest.approx(expected[1:, 1:].astype(float), abs=0.02)


@pytest.mark.parametrize("url", EXPECTED["exports"])
def test_analytics_export_keeps_its_columns_and_rows(owner_client, url):
    lines = get_response(owner_client, url).getvalue().decode("utf-8-sig").splitlines()
    expected = EXPECTED["exports"][url]

    assert lines[0].startswith(expected[0])
    column_count = len(expected[0].split(","))
    rows = [row[:column_count] for row in csv.reader(lines)]
    rows = [row for row in rows if row[0] != "facet"]  # A prompt kind that the release lacks.
    assert sorted(rows) == sorted(csv.reader(expected))


@pytest.mark.parametrize("username", EXPECTED["permissions"])
def test_permission_grants_the_same_admin_pages(username):
    client = log_in(username)
    allowed = [
        url for url in EXPECTED["permissions"]["member"] if client.get(url).status_code == 200
    ]
    assert allowed == EXPECTED["permissions"][username]


def test_every_granted_permission_is_still_declared():
    """A grant on a stale content type or codename is deleted by `remove_stale_contenttypes`."""
    member = User.objects.get(username="member")
    permissions = member.groups.get().permissions.all()

    # Every user but `member` and `unprivileged` is named after one permission.
    assert len(permissions) == len(EXPECTED["permissions"]) - 2
    for permission in permissions:
        options = permission.content_type.model_class()._meta
        declared = [f"{action}_{options.model_name}" for action in options.default_permissions]
        assert permission.codename in [*declared, *dict(options.permissions)]


def test_trained_policy_chooses_the_prompts(client):
    """The untrained rule chose another prompt for each of these searches."""
    prompts = {
        path: get_json(client, path)["prompt"]["kind"] for path in EXPECTED["policy_prompts"]
    }
    assert prompts == EXPECTED["policy_prompts"]


def test_trained_generator_renders_the_recorded_image(client):
    session, rendered = SESSIONS["sketch"], SESSIONS["rendered"]
    url = f"{API}sessions/{session['id']}/turns/{session['turns'][0]['id']}/render/"

    state = client.post(url).json()
    actual = get_pixels(client, state["turns"][0]["rendering"])
    expected = get_pixels(client, rendered["turns"][0]["rendering"])
    assert np.abs(actual - expected).mean() < 3
    assert_similar_ranking(get_ids(state), rendered["results"])


def test_snapshot_is_served_with_its_pending_edit(client):
    (product,) = get_json(client, "search/?min_price=900")["results"]
    status, recorded = get_status(), EXPECTED["status"]

    assert product["id"] == EXPECTED["edited_product"]
    assert get_json(client, "search/?q=snorkelwick")["results"][0]["group"] == product["group"]
    for key in ("searchable", "up_to_date", "counts", "encoder", "published", "snapshot_bytes"):
        assert find_missing(recorded[key], status[key], key) == []
    assert set(recorded) <= set(status)
    assert set(recorded["jobs"][0]) <= set(status["jobs"][0])
    assert find_missing([{"kind": job["kind"]} for job in recorded["jobs"]], status["jobs"]) == []


def count_encoded_images():
    return int(re.search(r"(\d+) photos? encoded", run_command("shopsearch_index"))[1])


def test_indexing_encodes_only_an_image_whose_content_changed(release_directory):
    # The first run republishes the stored rows with the current analyzer; the second does not.
    assert count_encoded_images() == 0
    published = get_status()["published"]
    assert published != EXPECTED["status"]["published"]
    assert (count_encoded_images(), get_status()["published"]) == (0, published)

    # A restored backup has the same content under new modification times.
    paths = sorted((release_directory / "media/photos").iterdir())
    for path in paths:
        os.utime(path)
    assert count_encoded_images() == 0

    original = paths[0].read_bytes()
    paths[0].write_bytes((release_directory / "inputs/photo.jpg").read_bytes())
    try:
        assert count_encoded_images() == 1
    finally:
        paths[0].write_bytes(original)
