"""The API under different settings of the host project."""

import base64
import json
import subprocess
import sys

import pytest
from django.contrib.auth.models import User
from django.db import connection

from shopsearch.serving.query_encoding import client as query_encoding
from tests.support.api_client import API_ROOT, ApiClient, parse_error
from tests.support.doc_examples import read_api_example

MINIMAL_PROJECT_SCRIPT = """
import json, sys, django
from django.conf import settings
from django.urls import include, path
admin_only = ["rest_framework.permissions.IsAdminUser"]
settings.configure(
    INSTALLED_APPS=["rest_framework", "shopsearch"], ROOT_URLCONF="__main__", SECRET_KEY="x",
    ALLOWED_HOSTS=["*"], SHOPSEARCH={"RATE_LIMITS": None},
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    REST_FRAMEWORK={
        "DEFAULT_PERMISSION_CLASSES": admin_only, "DEFAULT_PARSER_CLASSES": [],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.BrowsableAPIRenderer"],
        "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.NamespaceVersioning",
        "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.AnonRateThrottle"],
        "DEFAULT_THROTTLE_RATES": {"anon": "0/day"}, "URL_FORMAT_OVERRIDE": None,
    },
    SPECTACULAR_SETTINGS={"TITLE": "Host", "CAMELIZE_NAMES": True, "SERVE_PERMISSIONS": admin_only},
)
django.setup()
urlpatterns = [path("find/", include("shopsearch.urls"))]
from django.test import Client
schema = Client().get("/find/api/v1/schema/?format=json").json()
heavy_modules = sorted({"torch", "sklearn", "numba", "cv2", "onnxruntime"} & sys.modules.keys())
from drf_spectacular.generators import SchemaGenerator
print(json.dumps({
    "schema": schema, "heavy_modules": heavy_modules,
    "host": SchemaGenerator().get_schema(public=True),
    "docs": [Client().get(f"/find/api/v1/docs/{name}").status_code for name in ("", "start.js")],
    "start": Client().post("/find/api/v1/sessions/", {}, "application/json").json(),
}))
"""


def test_host_rest_framework_defaults_do_not_affect_the_api(db, client):
    command = [sys.executable, "-c", MINIMAL_PROJECT_SCRIPT]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stderr
    output = json.loads(process.stdout)
    expected_schema = client.get(f"{API_ROOT}schema/?format=json").text.replace(
        "/search/api", "/find/api"
    )
    assert output["schema"] == json.loads(expected_schema)
    assert (output["host"]["info"]["title"], output["host"]["paths"]) == ("Host", {})
    assert (output["heavy_modules"], output["docs"], output["start"]["code"]) == (
        [],
        [200, 200],
        "not_ready",
    )
    assert "Warning" not in process.stderr


def test_authentication_and_permission_classes_are_applied(shop, configure_shopsearch, client):
    configure_shopsearch(
        AUTHENTICATION_CLASSES=["rest_framework.authentication.BasicAuthentication"],
        PERMISSION_CLASSES=["rest_framework.permissions.IsAdminUser"],
    )

    def create_authenticated_client(name, **flags):
        User.objects.create_user(name, password="secret", **flags)
        token = base64.b64encode(f"{name}:secret".encode()).decode()
        return ApiClient(headers={"Authorization": f"Basic {token}"})

    anonymous_response = client.post(f"{API_ROOT}sessions/")
    assert parse_error(anonymous_response) == (401, "not_authenticated", [])
    assert anonymous_response["WWW-Authenticate"].startswith("Basic")
    assert parse_error(create_authenticated_client("ann").client.post(f"{API_ROOT}sessions/"))[
        :2
    ] == (
        403,
        "permission_denied",
    )
    staff = create_authenticated_client("bo", is_staff=True)
    assert staff.start_session()["results"]
    schema = staff.get_json(f"{API_ROOT}schema/", format="json")
    assert "basicAuth" in schema["components"]["securitySchemes"]


LOGIN_MIDDLEWARE = "django.contrib.auth.middleware.LoginRequiredMiddleware"


def test_login_required_middleware_protects_the_api(api_client, settings, client):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, LOGIN_MIDDLEWARE]
    paths = [
        "search/?q=boots",
        "suggestions/?q=bo",
        f"shares/{api_client.state['share']}/",
        "docs/",
    ]
    urls = [api_client.url, *(API_ROOT + path for path in paths)]
    for response in [*map(client.get, urls), client.post(f"{API_ROOT}sessions/")]:
        assert response.status_code == 302
        assert response["Location"].startswith(settings.LOGIN_URL)
    client.force_login(User.objects.create_user("ann"))
    assert {client.get(url).status_code for url in [*urls, "/search/"]} == {200}


def test_permission_classes_replace_login_required_middleware(
    shop, settings, configure_shopsearch, client
):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, LOGIN_MIDDLEWARE]
    configure_shopsearch(
        AUTHENTICATION_CLASSES=["rest_framework.authentication.BasicAuthentication"],
        PERMISSION_CLASSES=["rest_framework.permissions.IsAuthenticated"],
    )
    User.objects.create_user("ann", password="secret")
    headers = {"Authorization": f"Basic {base64.b64encode(b'ann:secret').decode()}"}
    assert client.get(f"{API_ROOT}search/").status_code == 401
    assert client.get(f"{API_ROOT}search/", headers=headers).json()["results"]


@pytest.mark.parametrize("has_middleware", [True, False])
def test_docs_page_has_its_own_csp(db, client, settings, has_middleware):
    if not has_middleware:
        settings.MIDDLEWARE = []
    policy = client.get(f"{API_ROOT}docs/")["Content-Security-Policy"]
    assert policy.startswith("default-src 'self';")
    assert policy.endswith("style-src 'self' 'unsafe-inline'")


def test_api_sets_no_cookie_and_follows_accept_language(shop, settings):
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if "Locale" not in name]
    api_client = ApiClient(headers={"Accept-Language": "de-DE,de;q=0.9"})
    assert api_client.start_session()["results"][0]["price"]["text"].endswith(",00\xa0$")
    response = api_client.post_turn("text")
    assert response.json()["fields"] == {"text": ["Dieses Feld ist zwingend erforderlich."]}
    assert (response["Content-Language"], bool(api_client.client.cookies)) == ("de", False)
    assert ApiClient().start_session()["results"][0]["price"]["text"].startswith("$")


def test_no_transaction_is_open_while_the_encoder_runs(api_client, shoes, monkeypatch):
    depths, encode, initial_depth = [], query_encoding.encode_photo, len(connection.atomic_blocks)

    def record_transaction_depth(*args):
        depths.append(len(connection.atomic_blocks))
        return encode(*args)

    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)
    monkeypatch.setattr(query_encoding, "encode_photo", record_transaction_depth)
    api_client.add_turn("photo", image=shoes[0].png)
    assert depths == [initial_depth]


def test_documented_cors_settings_allow_a_cross_origin_turn(api_client, settings):
    documented_settings = {}
    exec(read_api_example("CORS", "python"), documented_settings)
    for name in filter(str.isupper, documented_settings):
        setattr(settings, name, documented_settings[name])
    settings.MIDDLEWARE = ["corsheaders.middleware.CorsMiddleware", *settings.MIDDLEWARE]
    cross_origin_client = ApiClient(headers={"Origin": "https://app.example.com"})
    cross_origin_client.state = api_client.state
    preflight_headers = {"Access-Control-Request-Method": "POST"}
    preflight = cross_origin_client.client.options(
        f"{cross_origin_client.url}turns/", headers=preflight_headers
    )
    assert "idempotency-key" in preflight["Access-Control-Allow-Headers"]
    assert (
        cross_origin_client.post_turn("skip")["Access-Control-Allow-Origin"]
        == "https://app.example.com"
    )
