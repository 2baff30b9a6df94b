import shutil
import subprocess
import sys
from pathlib import Path

import polib

import shopsearch
from tests.support.dependencies import require_dependency
from tests.support.html import submit_form

APP_DIRECTORY = Path(shopsearch.__file__).parent
GERMAN_DIRECTORY = Path("locale/de/LC_MESSAGES")
FRONTEND_PATHS = ("api/", "contrib/", "sessions/", "storefront/", "templates/shopsearch/")


def test_every_frontend_string_is_in_the_compiled_german_catalog(tmp_path, monkeypatch):
    require_dependency(shutil.which("xgettext"), "gettext")
    for directory in FRONTEND_PATHS:
        shutil.copytree(APP_DIRECTORY / directory, tmp_path / directory)
    (tmp_path / "locale").mkdir()
    command = [sys.executable, "-m", "django", "makemessages", "--locale=de"]
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE", raising=False)
    subprocess.run(command, cwd=tmp_path, check=True)

    expected = {
        (entry.msgctxt, entry.msgid)
        for entry in polib.pofile(tmp_path / GERMAN_DIRECTORY / "django.po")
    }
    compiled = {
        (entry.msgctxt, entry.msgid)
        for entry in polib.mofile(str(APP_DIRECTORY / GERMAN_DIRECTORY / "django.mo"))
    }
    assert (None, "Like this, but…") in expected
    assert expected - compiled == set()


def test_compiled_german_catalog_matches_its_source():
    def get_translations(entries):
        return {(e.msgctxt, e.msgid): e.msgstr_plural or e.msgstr for e in entries}

    source = polib.pofile(APP_DIRECTORY / GERMAN_DIRECTORY / "django.po").translated_entries()
    assert get_translations(
        polib.mofile(str(APP_DIRECTORY / GERMAN_DIRECTORY / "django.mo"))
    ) == get_translations(source)


def test_page_is_translated_for_a_german_request(shop, client):
    client.defaults["HTTP_ACCEPT_LANGUAGE"] = "de"
    page = submit_form(
        client, client.get("/search/"), kind="text", text="Stiefel bis 200", ask="question"
    )
    for phrase in ('lang="de"', "So, aber …", "Etwa gleich", "als dieses?", "Entfernen: Bis 200"):
        assert phrase in page.text
    assert 'max="1" value="0.' in page.text
