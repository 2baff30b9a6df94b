import json

from PIL import Image

from shopsearch.models import Session
from tests.support.api_client import API_ROOT, ApiClient, parse_error
from tests.support.images import encode_image


def test_invalid_input_names_its_field_and_leaves_the_session_unchanged(
    api_client, shoes, shop_directory
):
    initial_state, (first_id, second_id) = api_client.state, api_client.result_ids[:2]
    compare = {
        "product": first_id,
        "attribute": initial_state["attributes"][0]["key"],
        "answer": "more",
    }
    for kind, fields, field in [
        ("dance", {}, "kind"),
        (["text"], {}, "kind"),
        *(("text", {"text": text}, "text") for text in (" ", None, "a\0", "\ud800", "x" * 501, [])),
        *(("like", {"product": id}, "product") for id in ("nope", "", None, {}, "\ud800")),
        ("compare", compare | {"attribute": "smelly"}, "attribute"),
        ("compare", compare | {"answer": "maybe"}, "answer"),
        ("pick", {"product": first_id, "among": [second_id]}, "product"),
        ("pick", {"among": [first_id]}, "product"),
        *(
            ("pick", {"product": None, "among": ids}, "among")
            for ids in ([], ["no"], [first_id] * 101)
        ),
        *(("filter", {"facets": f}, "facets") for f in ({"no": ["x"]}, {"size": "39"}, {"\0": []})),
        *(("filter", {"max_price": p}, "max_price") for p in (-1, "nan", "inf", 10**400, True)),
        ("filter", {"min_price": 9, "max_price": 1}, "min_price"),
        ("photo", {}, "image"),
        ("photo", {"image": b""}, "image"),
        *(
            ("photo", {"image": shoes[0].png, "crop": crop}, "crop")
            for crop in ("1,1,0,0", "0,0,2,1", "nan,0,1,1", "0,0,1")
        ),
    ]:
        assert parse_error(api_client.post_turn(kind, **fields)) == (400, "invalid", [field]), (
            kind,
            fields,
        )
    for kind, image, code in [
        ("photo", b"<svg/>", "image_unreadable"),
        ("photo", shoes[0].png[:2000], "image_unreadable"),
        ("sketch", Image.new("RGBA", (300, 300)), "image_blank"),
    ]:
        assert parse_error(api_client.post_turn(kind, image=image)) == (400, code, ["image"])
    bad_sort = api_client.client.post(f"{api_client.url}turns/?sort=age", {"kind": "skip"})
    assert parse_error(bad_sort) == (400, "invalid", ["sort"])
    assert api_client.reload_state() == initial_state
    assert not (shop_directory / "search/uploads").exists()


def test_rejected_create_request_stores_no_session(shop, client):
    for field, value in {"index": "x", "from": "x", "prompts": ["x"], "product": "x"}.items():
        response = client.post(f"{API_ROOT}sessions/", {field: value}, "application/json")
        assert parse_error(response) == (400, "invalid", [field])
    assert not Session.objects.exists()


def test_all_errors_have_the_same_body_format(api_client):
    client, turns_url = api_client.client, f"{api_client.url}turns/"
    for body in ("{", "[]", b"\xff", '{"kind": NaN}', "[" * 30000, '{"a":' * 9 + "1" + "}" * 9):
        assert parse_error(client.post(turns_url, body, "application/json")) == (
            400,
            "malformed",
            [],
        )
    assert parse_error(client.post(turns_url, "x", "multipart/form-data"))[:2] == (400, "malformed")
    chunked = client.generic(
        "POST", f"{API_ROOT}sessions/", headers={"Transfer-Encoding": "chunked"}
    )
    assert parse_error(chunked)[:2] == (400, "malformed")
    assert parse_error(client.post(turns_url, "x", "text/plain"))[:2] == (
        415,
        "unsupported_media_type",
    )
    assert (
        parse_error(client.get(turns_url, headers={"Accept": "text/html"}))[1]
        == "method_not_allowed"
    )
    assert parse_error(client.get(f"{API_ROOT}search/?" + "a=1&" * 2000))[:2] == (400, "malformed")
    for url in (f"{API_ROOT}sessions/1/", f"{turns_url}9/", f"{api_client.url}chips/t9/"):
        assert parse_error(client.delete(url)) == (404, "not_found", [])
    api_client.add_turn("skip")
    assert parse_error(client.post(f"{turns_url}1/render/")) == (400, "invalid", ["turn"])


def test_input_over_a_limit_is_rejected(api_client, configure_shopsearch):
    configure_shopsearch(MAX_TURNS=2, MAX_UPLOAD_BYTES=50_000)
    assert parse_error(api_client.post_turn("photo", image=b"x" * 50_001)) == (
        413,
        "too_large",
        ["image"],
    )
    decompression_bomb = encode_image(Image.new("1", (9_200, 9_000)))
    assert parse_error(api_client.post_turn("photo", image=decompression_bomb)) == (
        400,
        "image_too_large",
        ["image"],
    )
    transparent = encode_image(Image.new("1", (4_000, 4_000)), transparency=0)
    for kind in ("photo", "sketch"):
        assert parse_error(api_client.post_turn(kind, image=transparent))[:2] == (
            400,
            "image_too_large",
        )
    assert parse_error(api_client.post_turn("skip", pad=json.dumps("x" * 70_000)))[:2] == (
        413,
        "too_large",
    )
    oversized_page = api_client.client.get(f"{api_client.url}results/?limit=101")
    assert parse_error(oversized_page) == (400, "invalid", ["limit"])
    api_client.add_turn("skip")
    api_client.add_turn("skip")
    assert parse_error(api_client.post_turn("skip")) == (400, "too_many_turns", [])
    api_client.undo_turn()
    api_client.add_turn("skip")


def test_extreme_aspect_ratios_cause_no_server_error(api_client, shoes):
    assert (
        api_client.post_turn("photo", image=shoes[0].png, crop="0,0.5,1,0.5001").status_code == 201
    )
    for size in ((1, 1), (3000, 1), (2, 700), (130, 3)):
        thin_image = shoes[0].image.resize(size)
        assert api_client.post_turn("photo", image=thin_image).status_code == 201
        assert api_client.post_turn("sketch", image=thin_image).status_code in (201, 400)


def test_fifty_megapixel_photo_is_accepted(api_client, shoes):
    photo = encode_image(shoes[4].image.resize((7100, 7100), Image.Resampling.NEAREST), "JPEG")
    assert api_client.add_turn("photo", image=photo)["results"][0]["group"] == shoes[4].group


def test_missing_index_returns_503_and_only_the_log_has_the_cause(db, shop_directory, caplog):
    client = ApiClient().client
    for response in (
        client.post(f"{API_ROOT}sessions/"),
        client.get(f"{API_ROOT}suggestions/?q=a"),
    ):
        assert parse_error(response) == (503, "not_ready", [])
        assert response["Retry-After"]
        assert "shopsearch_index" not in response.text
    assert "shopsearch_index" in caplog.text
    assert not Session.objects.exists()
