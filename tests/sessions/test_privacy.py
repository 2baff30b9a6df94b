import io
import os
from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from django.core.files.storage import FileSystemStorage
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from PIL import Image

from shopsearch import retention
from shopsearch.models import ArchivedTurn, Session, Share, Turn
from shopsearch.scheduler.reconcile import reconcile_indexes
from tests.support.api_client import API_ROOT, ApiClient, get_shoe_id, parse_error, render_outline
from tests.support.images import encode_image


@pytest.fixture
def list_uploads(shop_directory):
    return lambda: list((shop_directory / "search/uploads").glob("*"))


def test_photo_is_rotated_stripped_of_exif_and_deleted_with_its_session(
    api_client, shoes, list_uploads, capture_on_commit
):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "SecretCamera"
    rotated = shoes[4].image.transpose(Image.Transpose.ROTATE_90)
    url = api_client.add_turn("photo", image=encode_image(rotated, "JPEG", exif=exif))["turns"][0][
        "image"
    ]
    assert api_client.state["results"][0]["group"] == shoes[4].group
    assert api_client.state["id"] not in url

    response = api_client.client.get(url)
    (stored_path,) = list_uploads()
    assert b"".join(response.streaming_content) == stored_path.read_bytes()
    assert response["Cache-Control"].startswith("private")
    assert b"SecretCamera" not in stored_path.read_bytes()
    assert not Image.open(io.BytesIO(stored_path.read_bytes())).getexif()
    assert api_client.client.get(url.replace(stored_path.stem, "0" * 32)).status_code == 404

    with capture_on_commit():
        assert api_client.client.delete(api_client.url).status_code == 204
    assert (list_uploads(), Turn.objects.count()) == ([], 0)
    assert api_client.client.get(url).status_code == 404
    assert parse_error(api_client.client.get(api_client.url)) == (404, "not_found", [])


def test_undoing_a_photo_deletes_it(api_client, shoes, list_uploads, capture_on_commit):
    api_client.add_turn("photo", image=shoes[0].png)
    with capture_on_commit():
        api_client.undo_turn()
    assert list_uploads() == []


def test_a_search_expires_thirty_days_after_its_last_turn(
    api_client, shoes, list_uploads, capture_on_commit, monkeypatch
):
    image_url = api_client.add_turn("photo", image=shoes[0].png)["turns"][0]["image"]
    Session.objects.update(updated=timezone.now() - timedelta(days=29))
    api_client.reload_state()
    Session.objects.update(updated=timezone.now() - timedelta(days=31))
    for url in (api_client.url, image_url, f"{API_ROOT}shares/{api_client.state['share']}/"):
        assert api_client.client.get(url).status_code == 404
    monkeypatch.setattr(retention, "_next_row_cleanup_at", 0.0)
    with capture_on_commit():
        ApiClient().start_session()
    assert (Session.objects.count(), list_uploads()) == (1, [])


def test_share_link_can_be_read_and_copied_without_the_session_id_or_photo(
    api_client, shoes, capture_on_commit
):
    api_client.add_turn("sketch", image=render_outline(shoes[4]))
    original, recipient = api_client.add_turn("photo", image=shoes[4].png), ApiClient()
    share = original["share"]
    assert recipient.client.get(f"{API_ROOT}sessions/{share}/").status_code == 404

    for state in (
        recipient.get_json(f"{API_ROOT}shares/{share}/"),
        recipient.start_session(**{"from": share}),
    ):
        assert original["id"] not in str(state)
        assert (state["results"], state["prompt"]) == (original["results"], original["prompt"])
        assert [bool(turn["image"]) for turn in state["turns"]] == [True, False]
    with capture_on_commit():
        recipient.add_turn("dislike", product=recipient.result_ids[1])
        recipient.undo_turn(0)
    assert api_client.reload_state() == original
    assert api_client.client.get(original["turns"][0]["image"]).status_code == 200

    with capture_on_commit():
        partial_copy = ApiClient().start_session(**{"from": share, "turns": 1})
        api_client.client.delete(api_client.url)
    assert [turn["kind"] for turn in partial_copy["turns"]] == ["sketch"]
    assert recipient.client.get(partial_copy["turns"][0]["image"]).status_code == 200
    assert [turn["kind"] for turn in recipient.reload_state()["turns"]] == ["dislike"]


def test_share_link_excludes_later_turns_and_outcome_turns(api_client):
    api_client.add_text("boots under 500")
    api_client.add_turn("view", product=api_client.result_ids[0])
    api_client.add_turn("found", product=api_client.result_ids[0])
    share = api_client.add_turn("like", product=api_client.result_ids[1])["share"]
    url, recipient = f"{API_ROOT}shares/{share}/", ApiClient()
    expected = recipient.get_json(url)
    assert [turn["kind"] for turn in expected["turns"]] == ["text", "like"]

    api_client.undo_turn()
    api_client.remove_chip(api_client.chip_ids["boots"])
    api_client.add_text("sandals")
    assert recipient.get_json(url) == expected
    assert recipient.start_session(**{"from": share})["turns"] == expected["turns"]
    assert recipient.add_turn("skip")["turns"][-1]["id"] == 5
    assert list(api_client.chip_ids) == [
        chip["label"]
        for chip in recipient.get_json(f"{API_ROOT}shares/{api_client.state['share']}/")["chips"]
    ]
    api_client.client.delete(api_client.url)
    assert recipient.client.get(url).status_code == 404
    assert not ArchivedTurn.objects.exists()


@pytest.mark.parametrize("path", ["", "turns/1/"])
def test_deleting_a_photo_removes_it_from_copies_and_links(api_client, shoes, path):
    api_client.add_turn("photo", image=shoes[4].png)
    recipient, second_recipient = ApiClient(), ApiClient()
    recipient.start_session(**{"from": api_client.state["share"]})
    second_recipient.start_session(**{"from": recipient.state["share"]})
    assert get_shoe_id(second_recipient.result_ids[0]) == shoes[4].id
    assert Turn.objects.exclude(encoding=b"").count() == 1

    api_client.client.delete(api_client.url + path)
    assert (Turn.objects.count(), ArchivedTurn.objects.count()) == (0, 0)
    assert recipient.get_json(f"{API_ROOT}shares/{recipient.state['share']}/")["turns"] == []


def test_the_migration_freezes_released_links_and_removes_copied_encodings(
    transactional_db, api_client, shoes
):
    api_client.add_turn("photo", image=shoes[4].png)
    api_client.add_turn("view", product=api_client.result_ids[0])
    recipient = ApiClient()
    recipient.start_session(**{"from": api_client.state["share"]})
    # The rows as release 0.1.0 stored them.
    original = Turn.objects.get(kind="photo", copied=False)
    Turn.objects.filter(copied=True).update(source=None, encoding=original.encoding)
    Turn.objects.create(
        session_id=recipient.state["id"], number=2, kind="photo", copied=True, encoding=b"deleted"
    )
    Share.objects.all().delete()

    migration_name = "0003_freeze_shares"
    migration = import_module(f"shopsearch.migrations.{migration_name}")
    state = MigrationExecutor(connection).migrate([("shopsearch", migration_name)])
    try:
        for operation in migration.Migration.operations:
            operation.code(state.apps, SimpleNamespace(connection=connection))
    finally:
        call_command("migrate", "shopsearch", verbosity=0)
    api_client.add_text("sandals")
    state = recipient.get_json(f"{API_ROOT}shares/{original.session.public_id}/")
    assert [turn["kind"] for turn in state["turns"]] == ["photo"]
    assert list(Turn.objects.filter(copied=True).values_list("source", flat=True)) == [original.pk]
    assert not Turn.objects.filter(copied=True).exclude(encoding=b"").exists()
    assert get_shoe_id(recipient.reload_state()["results"][0]["id"]) == shoes[4].id


class BackendError(Exception):
    """Like the errors of botocore, Azure and Google Cloud, it is not an `OSError`."""


def test_failed_deletion_affects_one_upload_and_is_retried_by_reconciliation(
    api_client, shoes, list_uploads, capture_on_commit
):
    for shoe in shoes[:3]:
        api_client.add_turn("photo", image=shoe.png)
    other_client = ApiClient()
    other_client.start_session()
    other_client.add_turn("photo", image=shoes[0].png)
    delete, errors = FileSystemStorage.delete, [BackendError()]

    def fail_once(storage, name):
        if errors:
            raise errors.pop()
        delete(storage, name)

    with patch.object(FileSystemStorage, "delete", fail_once), capture_on_commit():
        assert api_client.client.delete(api_client.url).status_code == 204
    reconcile_indexes()
    assert len(list_uploads()) == 2  # A recent upload may belong to an uncommitted turn.
    for path in list_uploads():
        os.utime(path, (0, 0))
    reconcile_indexes()
    assert [f"uploads/{path.name}" for path in list_uploads()] == [Turn.objects.get().image_name]


def test_any_storage_error_is_a_json_503(api_client, shoes):
    state = api_client.add_turn("sketch", image=render_outline(shoes[0]))
    with patch.object(FileSystemStorage, "_save", side_effect=BackendError):
        responses = [api_client.post_turn("photo", image=shoes[0].png)]
    with patch.object(FileSystemStorage, "_open", side_effect=BackendError):
        responses.append(api_client.client.get(state["turns"][0]["image"]))
        responses.append(api_client.client.post(f"{API_ROOT}sessions/", {"from": state["share"]}))
    assert list(map(parse_error, responses)) == [(503, "not_ready", [])] * 3
    assert api_client.reload_state() == state
