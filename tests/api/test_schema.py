import importlib
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from openapi_spec_validator import validate
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from shopsearch.api.schema.operations import OPERATIONS
from shopsearch.sessions.turn_types import TURN_TYPES
from tests.support.api_client import API_ROOT, ApiClient, render_outline
from tests.support.doc_examples import read_api_example
from tests.support.images import encode_image

CONFORMANCE_CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def server_url(live_server, shop, configure_shopsearch):
    configure_shopsearch(RATE_LIMITS=None)
    return live_server.url


def test_schema_is_valid_and_covers_every_turn_type(db):
    schema = ApiClient().get_json(f"{API_ROOT}schema/", format="json")
    validate(schema)
    components = schema["components"]["schemas"]
    assert components["Turn"]["discriminator"]["mapping"].keys() == TURN_TYPES.keys()
    assert len(components["Prompt"]["oneOf"]) == 5
    assert components["PictureTurnRequest"]["properties"]["image"]["format"] == "binary"
    assert ApiClient().client.get(f"{API_ROOT}schema/").content.startswith(b"openapi: 3.0")


def test_generated_client_completes_a_search_with_an_upload(
    server_url, shoes, tmp_path, monkeypatch
):
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    generate_command = [sys.executable, "-m", "openapi_python_client", "generate", "--meta", "none"]
    options = ["--config", "config.json", "--output-path", "generated", "--fail-on-warning"]
    url = f"{server_url}{API_ROOT}schema/?format=json"
    subprocess.run([*generate_command, "--url", url, *options], cwd=tmp_path, check=True)
    monkeypatch.syspath_prepend(tmp_path)
    models, types, start, add_turn, get_prompt = (
        importlib.import_module(f"generated.{name}")
        for name in (
            *("models", "types", "api.sessions.start_session"),
            *("api.sessions.add_turn", "api.sessions.get_prompt"),
        )
    )
    target = shoes[4]
    with importlib.import_module("generated").Client(server_url) as client:
        id = start.sync(client=client, body=models.StartRequest(text="boots")).id
        photo = models.PictureTurnRequest(
            models.PictureTurnRequestKind.PHOTO, types.File(io.BytesIO(target.png), "shoe.png")
        )
        first = add_turn.sync(id, client=client, body=photo, idempotency_key="1").results[0]
        prompt = get_prompt.sync(id, client=client, kind=models.GetPromptKind.PICK)
        found_turn = models.FoundTurnRequest(
            product=first.id, kind=models.FoundTurnRequestKind.FOUND
        )
        state = add_turn.sync(id, client=client, body=found_turn)
    assert first.group == target.group
    assert isinstance(prompt, models.PickPrompt)
    assert [type(turn).__name__ for turn in state.turns] == ["TextTurn", "PhotoTurn", "FoundTurn"]


def test_schemathesis_finds_no_server_error_or_schema_mismatch(server_url, shoes):
    """`SCHEMATHESIS_EXAMPLES` sets the number of examples per operation."""
    api_client = ApiClient()
    attribute, (first_id, second_id) = (
        api_client.start_session()["attributes"][0]["key"],
        api_client.result_ids[:2],
    )
    api_client.add_turn("sketch", image=render_outline(shoes[0]))
    api_client.add_turn("photo", image=shoes[0].png, crop="0,0,1,1")
    api_client.add_turn("compare", product=first_id, attribute=attribute, answer="same")
    api_client.add_turn("pick", product=None, among=[first_id, second_id])
    for kind in ("like", "dislike", "view", "found"):
        api_client.add_turn(kind, product=first_id)
    api_client.add_turn("skip")
    api_client.add_turn("filter", facets={"size": ["39"]})
    api_client.add_text("bootz under 500")
    share = api_client.state["share"]
    *_, number, secret, _ = api_client.state["turns"][0]["image"].split("/")

    schema = schemathesis.openapi.from_url(f"{server_url}{API_ROOT}schema/?format=json")
    operations, succeeded = [result.ok() for result in schema.get_all_operations()], set()
    for operation in operations:
        path_values = {
            "id": api_client.start_session(**{"from": share})["id"],
            "share": share,
            "turn": 1,
        }
        path_values |= {"chip": "t1", "number": number, "secret": secret}
        modes = [operation.as_strategy(mode) for mode in schemathesis.GenerationMode]

        @settings(
            max_examples=int(os.environ.get("SCHEMATHESIS_EXAMPLES", 4)),
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(case=st.one_of(modes), path_values=st.just(path_values))
        def check_conformance(case, path_values):
            case.path_parameters = {name: path_values[name] for name in case.path_parameters or ()}
            if "product" in (case.query or ()):
                case.query["product"] = first_id
            if case.call_and_validate(checks=CONFORMANCE_CHECKS).status_code < 300:
                succeeded.add(case.operation.label)

        check_conformance()
    assert len(operations) == len(OPERATIONS)
    assert len(succeeded) >= len(operations) - 2  # Random bytes are not a valid image.


def test_documented_curl_example_runs(server_url, shoes, tmp_path):
    script = read_api_example("A whole search in curl", "sh")
    (tmp_path / "drawing.png").write_bytes(encode_image(render_outline(shoes[4])))
    script = script.replace("http://127.0.0.1:8000", server_url).replace("curl -s", "curl -fs")
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", "-eo", "pipefail", "-c", script]
    process = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, text=True, check=True
    )
    assert process.stdout.splitlines()[-1] == "['text', 'sketch', 'pick', 'found']"
