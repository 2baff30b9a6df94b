import os
import subprocess
import sys
from unittest.mock import Mock

import pytest
from django.apps import apps
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError, connections
from django.db.models import F

import shopsearch
from shopsearch.checks import project
from shopsearch.checks.indexes import check_index
from tests.testapp.indexes import GadgetIndex, GarmentIndex
from tests.testapp.models import Gadget, Garment


def run_checks(**options):
    return [
        (m.id.partition(".")[2], m.hint) for m in checks.run_checks(tags=["shopsearch"], **options)
    ]


def test_valid_indexes_pass():
    class AnnotatedIndex(GadgetIndex):
        price_field = "gross"

        def get_queryset(self):
            return Gadget.objects.annotate(gross=F("price") * 2)

    assert run_checks(include_deployment_checks=True) == []
    assert check_index(GadgetIndex(Gadget)) == check_index(GarmentIndex(Garment)) == []
    assert check_index(AnnotatedIndex(Gadget)) == []


@pytest.mark.parametrize(
    ("overrides", "id", "hint"),
    [
        ({"name": "my shop"}, "E011", 'name = "products"'),
        ({"text_fields": "description"}, "E012", 'text_fields = ["description"]'),
        ({"title_field": ["name"]}, "E012", 'title_field = "name"'),
        ({"image_field": None}, "E013", "image_field = 'image'"),
        ({"title_field": "nme"}, "E014", "'name'"),
        ({"facet_fields": ["brand__nam"]}, "E014", "'name'"),
        ({"image_field": "name"}, "E015", "image_field = 'image'"),
        ({"price_field": "name"}, "E015", "a number"),
        ({"related": ["name"]}, "E015", "a relation"),
        ({"id_field": "name"}, "E016", "unique=True"),
        ({"get_id": lambda self, product: ""}, "E016", "id_field"),
        ({"get_price": lambda self: 1}, "E017", "def get_price(self, product)"),
        ({"get_scopes": lambda self: ["uk"]}, "E018", "get_scope(self, request)"),
        ({"get_scopes": lambda self: [1], "get_scope": lambda self, r: 1}, "E018", "str(site.pk)"),
        (
            {
                "facet_fields": [],
                "get_queryset": lambda self: Gadget.objects.filter(brand__name="A", tags__name="B"),
            },
            "W026",
            "related = ['brand']",
        ),
        ({"price_fields": "price"}, "W019", "price_field"),
        ({"get_image": lambda self, product: None}, "W019", "get_images"),
        ({"get_queryset": lambda self: Gadget.objects.all()[:5]}, "E023", "Gadget.objects"),
        ({"get_queryset": lambda self: Garment.objects.all()}, "E023", "Gadget.objects"),
        ({"get_queryset": lambda self: Gadget.objects.filter(no=1)}, "E023", "Gadget.objects"),
    ],
)
def test_invalid_index_class_reports_an_id_and_a_hint(overrides, id, hint):
    [message] = check_index(type("InvalidIndex", (GadgetIndex,), overrides)(Gadget))
    assert message.id == f"shopsearch.{id}"
    assert hint in message.hint


@pytest.mark.parametrize(
    ("value", "id", "hint"),
    [
        (["DEVICE"], "E001", "SHOPSEARCH = {"),
        ({"ENCODR": "x"}, "E002", '"ENCODER"'),
        ({"PROMPTS": "pick"}, "E003", "Sequence[str]"),
        ({"RESCAN_MINUTES": True}, "E003", "The default is 15"),
        ({"PROMPTS": ["draw"]}, "E004", "sketch"),
        ({"DEVICE": "gpu"}, "E004", '"cuda"'),
        ({"MAX_TURNS": 0}, "E004", "positive"),
        ({"TRUSTED_PROXIES": ["proxy"]}, "E004", "10.0.0.0/8"),
        ({"PERMISSION_CLASSES": ["no.Such"]}, "E004", "dotted path"),
    ],
)
def test_invalid_setting_reports_an_id_and_a_hint(settings, value, id, hint):
    settings.SHOPSEARCH = value
    [(actual_id, actual_hint)] = run_checks()
    assert actual_id == id
    assert hint in actual_hint


def test_private_files_may_not_be_in_media_root(settings):
    settings.SHOPSEARCH = {"FOLDER": settings.MEDIA_ROOT / "search"}
    settings.STORAGES = {k: v for k, v in settings.STORAGES.items() if k != "shopsearch"}
    assert [id for id, _ in run_checks()] == ["E021"]


def test_private_directory_must_be_configured_without_base_dir(settings, tmp_path):
    del settings.BASE_DIR
    settings.STORAGES = {k: v for k, v in settings.STORAGES.items() if k != "shopsearch"}
    settings.SHOPSEARCH = {}
    assert [id for id, _ in run_checks()] == ["E032"]
    settings.SHOPSEARCH = {"FOLDER": tmp_path}
    assert run_checks() == []


def test_missing_staticfiles_app_is_a_warning(monkeypatch):
    monkeypatch.delitem(apps.app_configs, "staticfiles")
    assert [id for id, _ in run_checks()] == ["W031"]


def build_s3_config(bucket_name, backend="S3Storage", **options):
    options = {"bucket_name": bucket_name, **options}
    return {"BACKEND": f"storages.backends.s3.{backend}", "OPTIONS": options}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AWS_DEFAULT_ACL", "public-read"),
        ("AWS_DEFAULT_ACL", "authenticated-read"),
        ("AWS_S3_OBJECT_PARAMETERS", {"ACL": "public-read"}),
        ("AWS_S3_OBJECT_PARAMETERS", {"GrantRead": "uri=/groups/global/AllUsers"}),
    ],
)
def test_the_private_bucket_may_not_inherit_a_public_acl(settings, name, value):
    setattr(settings, name, value)
    settings.STORAGES = settings.STORAGES | {"shopsearch": build_s3_config("private")}
    assert [id for id, _ in run_checks()] == ["E021"]
    config = build_s3_config("private", default_acl=None, object_parameters={})
    settings.STORAGES = settings.STORAGES | {"shopsearch": config}
    assert run_checks() == []


@pytest.mark.parametrize(
    ("alias", "config", "expected"),
    [
        ("default", build_s3_config("shop", location="media"), ["E021"]),
        ("staticfiles", build_s3_config("shop", "S3ManifestStaticStorage"), ["E021"]),
        ("banners", build_s3_config("shop", querystring_auth=False), ["E021"]),
        ("invoices", build_s3_config("shop", location="invoices"), []),
        ("default", build_s3_config("media"), []),
    ],
)
def test_the_private_bucket_may_not_be_a_served_one(settings, monkeypatch, alias, config, expected):
    monkeypatch.setattr("boto3.Session", None)  # The check must not contact S3.
    private = build_s3_config("shop", location="search")
    settings.STORAGES = settings.STORAGES | {alias: config, "shopsearch": private}
    assert [id for id, _ in run_checks()] == expected


@pytest.mark.parametrize("is_remote", [False, True])
@pytest.mark.parametrize("case", ["list", "prefix", "whitenoise", "location", "app"])
def test_private_files_may_not_be_in_any_served_directory(settings, tmp_path, case, is_remote):
    if is_remote:
        settings.STORAGES = settings.STORAGES | {"shopsearch": build_s3_config("private")}
    settings.SHOPSEARCH = {"FOLDER": tmp_path / "search"}
    assert run_checks() == []
    media = {**settings.STORAGES["default"], "OPTIONS": {"location": tmp_path}}
    name, value = {
        "list": ("STATICFILES_DIRS", [tmp_path]),
        "prefix": ("STATICFILES_DIRS", [("assets", str(tmp_path))]),
        "whitenoise": ("WHITENOISE_ROOT", tmp_path),
        "location": ("STORAGES", settings.STORAGES | {"default": media}),
        "app": ("SHOPSEARCH", {"FOLDER": settings.BASE_DIR / "catalog/static/search"}),
    }[case]
    setattr(settings, name, value)
    assert [id for id, _ in run_checks()] == ["E021"]


def test_a_deployment_with_workers_needs_the_periodic_task(monkeypatch):
    from catalog.celery import app

    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    assert run_checks(include_deployment_checks=True) == []
    monkeypatch.delitem(app.conf.beat_schedule, "shopsearch")
    assert [id for id, _ in run_checks(include_deployment_checks=True)] == ["W022"]


def test_django_celery_beat_needs_an_enabled_schedule(monkeypatch):
    from catalog.celery import app

    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    monkeypatch.delitem(app.conf.beat_schedule, "shopsearch")
    model = Mock()
    monkeypatch.setattr(
        project, "apps", Mock(**{"get_app_config.return_value.get_model.return_value": model})
    )
    exists = model.objects.filter.return_value.exists
    exists.side_effect = [False, OperationalError("no such table"), True]
    assert [len(project.check_beat()) for _ in range(3)] == [1, 1, 0]
    model.objects.filter.assert_called_with(
        task="shopsearch.reconcile", enabled=True, one_off=False
    )


@pytest.mark.parametrize("vendor", ["mysql", "oracle"])
def test_an_unsupported_database_is_an_error(monkeypatch, vendor):
    monkeypatch.setattr(connections["default"], "vendor", vendor)
    [(id, hint)] = run_checks()
    assert id == "E030"
    assert "PostgreSQL or SQLite" in hint


def test_two_indexes_cannot_share_a_name():
    with pytest.raises(ImproperlyConfigured, match='named "products"'):
        shopsearch.register(Gadget)(type("DuplicateIndex", (GadgetIndex,), {"name": "products"}))


def test_startup_checks_and_migrations_import_no_heavy_library(tmp_path):
    script = """if True:
        import sys, django
        from django.core.management import call_command
        django.setup()
        call_command("check", verbosity=0)
        call_command("migrate", verbosity=0)
        libraries = "torch transformers onnxruntime sklearn scipy numba cv2 matplotlib".split()
        sys.exit(" ".join(name for name in libraries if name in sys.modules) or 0)
    """
    env = {
        "DJANGO_SETTINGS_MODULE": "catalog.settings",
        "SHOP_DATA": str(tmp_path),
        "DATABASE_URL": "",
    }
    result = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
