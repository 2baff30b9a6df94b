"""Record `shop.tar.xz`, `expected.json` and `openapi.json` with the code of the first release.

Run it from the root of a checkout of commit 320d3e2, after `make install` there:

    PYTHONPATH=. .venv/bin/python /path/to/tests/release/record.py

It imports that commit's modules, so its imports must not follow later renames.
"""

# ruff: noqa: E402  Models can be imported only after `django.setup()`.
import io
import json
import os
import tarfile
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import combinations
from pathlib import Path
from unittest import mock
from urllib.parse import urlencode

import django
import numpy as np

OUTPUT_DIRECTORY = Path(__file__).parent
TEMPORARY_DIRECTORY = tempfile.TemporaryDirectory()
DATA_DIRECTORY = Path(TEMPORARY_DIRECTORY.name)
SECRET_KEY = "public-key-of-the-release-fixture"
os.environ.update(
    DJANGO_SETTINGS_MODULE="catalog.settings",
    SHOP_DATA=str(DATA_DIRECTORY),
    SHOP_SECRET_KEY=SECRET_KEY,
    SHOP_URL="http://testserver",
    SHOPSEARCH='{"RATE_LIMITS": null, "DEVICE": "cpu"}',
    DATABASE_URL="",
    CELERY_BROKER_URL="",
)
django.setup()

from catalog.drawn import draw, stock
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Group, Permission, User
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import F
from django.test import Client
from django.utils import timezone
from shopsearch.core.packing import pack
from shopsearch.core.simulation.training import Settings
from shopsearch.core.sketch.plan import Plan
from shopsearch.insight.counting import BUSY
from shopsearch.insight.tables import TABLES

from catalog.models import Photo, Product
from shopsearch import models
from shopsearch.core.sketch.synthetic import draw_like_a_person

API = "/search/api/v1/"
ADMIN = "/admin/shopsearch/"
PROMPT_KINDS = ("sketch", "compare", "question", "pick")
client = Client()


def request_json(method, url, data=None, **options):
    response = getattr(client, method)(url, data, **options)
    assert response.status_code in (200, 201), (url, response.content)
    return response.json()


def post_json(url, data, **options):
    return request_json("post", url, data, content_type="application/json", **options)


def run_command(*arguments):
    output = io.StringIO()
    call_command(*arguments, stdout=output, stderr=io.StringIO())
    return output.getvalue()


def get_product_id(shoe):
    return f"{shoe.id}-{shoe.sizes[0]}"


def encode_image(image, image_format):
    buffer = io.BytesIO()
    image.save(buffer, image_format)
    return buffer.getvalue()


def pack_rounded(arrays):
    """Serialize a model with its large float32 matrices rounded to 8 significant bits.

    The format is unchanged, and the archive compresses to less than half the size.
    """
    arrays = dict(arrays)
    for name, array in arrays.items():
        if array.dtype == np.float32 and array.size > 100_000:
            arrays[name] = ((array.view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)
    return pack(arrays)


def create_products():
    """Create 32 product groups, more than one page, as policy training requires."""
    shoes = stock(80)
    shoes = shoes[:8] + list({shoe.group: shoe for shoe in shoes[8:]}.values())
    groups = list(dict.fromkeys(shoe.group for shoe in shoes))[:32]
    shoes = [shoe for shoe in shoes if shoe.group in groups]
    for shoe in shoes:
        content = ContentFile(encode_image(draw(shoe, 224), "JPEG"))
        name = default_storage.save(f"photos/{shoe.id}.jpg", content)
        # The index stores modification times; whole seconds survive extraction on any file system.
        os.utime(default_storage.path(name), (1_700_000_000, 1_700_000_000))
        for size in shoe.sizes[:2]:
            product = Product.objects.create(
                id=f"{shoe.id}-{size}",
                group=shoe.group,
                title=shoe.title,
                description=shoe.description,
                price=shoe.price,
                stock=0 if size in shoe.sold_out else 12,
                facets={
                    "category": [shoe.category],
                    "brand": [shoe.brand],
                    "color": [shoe.colour.capitalize()],
                    "material": [shoe.material.capitalize()],
                    "size": [size],
                },
            )
            Photo.objects.create(product=product, image=name)
    return shoes


def create_users():
    """Grant each permission to one user, and all of them to `member` through a group."""
    permissions = Permission.objects.filter(content_type__app_label="shopsearch")
    for permission in permissions:
        user = User.objects.create_user(permission.codename, is_staff=True)
        user.user_permissions.add(permission)
    group = Group.objects.create(name="Search staff")
    group.permissions.set(permissions)
    User.objects.create_user("member", is_staff=True).groups.add(group)
    User.objects.create_user("unprivileged", is_staff=True)
    User.objects.create_superuser("owner")


def annotate_topics(shoes):
    """Import judgements from a CSV file, and answer others on the Teach page."""
    lines = ["attribute,first,second,answer,annotator"]
    for first, second in zip(shoes, shoes[5:], strict=False):
        answer = {1: "more", 0: "same", -1: "less"}[np.sign(first.platform - second.platform)]
        lines.append(f"chunky,{get_product_id(first)},{get_product_id(second)},{answer},Ada")
    for shoe in shoes[:24]:
        lines.append(f"gala,{get_product_id(shoe)},,{'yes' if shoe.heel > 5 else 'no'},Grace")
    path = DATA_DIRECTORY / "judgements.csv"
    path.write_text("\n".join(lines))
    run_command("shopsearch_attributes", "--pairs", path)
    topic = models.Topic.objects.get(key="chunky")
    topic.wordings.all().delete()
    topic.wordings.create(language="en", more="chunkier", less="daintier")
    topic.wordings.create(language="de", more="klobiger", less="zierlicher")
    models.Topic.objects.filter(key="chunky").update(opposite="dainty", budget=500)
    models.Topic.objects.filter(key="feminine").update(enabled=False)
    models.Annotator.objects.filter(name="Grace").update(price="2.50")

    client.force_login(User.objects.get(username="teach"))
    url = f"{ADMIN}lesson/{models.Topic.objects.get(key='tall').pk}/turn/"
    shafts = {f"{shoe.id}-{size}": shoe.shaft for shoe in shoes for size in shoe.sizes}
    state = request_json("post", url, {"action": "show"})
    for number in range(7):
        first, second = (product["id"] for product in state["products"])
        action = {1: "left", 0: "same", -1: "right"}[np.sign(shafts[first] - shafts[second])]
        data = {"action": action if number else "skip", "first": first, "second": second}
        state = request_json("post", url, data)
    client.logout()


def train_models():
    run_command("shopsearch_train", "attributes")
    plan = Plan(photos=40, sketches=24, held_out=3, side=32, width=8, depth=3, batch=4, steps=100)
    with mock.patch.object(Plan, "choose", return_value=plan):
        run_command("shopsearch_train", "sketch")
    # A policy goes live only if it passes validation, which depends on the seed.
    for seed in range(20):
        settings = Settings(epochs=2, searches=12, validation=6, steps=50, seed=seed)
        with mock.patch("shopsearch.training.policy.SETTINGS", settings):
            run_command("shopsearch_train", "policy")
        if "policy" in models.IndexState.objects.get().artifacts:
            return
    raise RuntimeError("No policy passed validation with seeds 0 to 19.")


def create_rules(shoes):
    """Create every action and match type, and return the product ID of each rule by its note."""
    past, future = datetime(2020, 1, 1, tzinfo=UTC), datetime(2999, 1, 1, tzinfo=UTC)
    rules = {
        "pin": {"action": "pin", "query": "boots", "match": "exact"},
        "boost": {"action": "boost", "query": "leather", "strength": 12, "starts": past},
        "bury": {"action": "bury", "strength": 12, "ends": future},
        "hide": {"action": "hide"},
        "hide for query": {"action": "hide", "query": "sandals", "all_variants": False},
        "expired": {"action": "hide", "ends": past},
        "scheduled": {"action": "hide", "starts": future},
    }
    index = models.IndexState.objects.get().name
    candidates = [shoe for shoe in shoes[12:] if "boot" not in shoe.style]
    for (note, fields), shoe in zip(rules.items(), candidates, strict=False):
        models.Rule.objects.create(index=index, product=get_product_id(shoe), note=note, **fields)
    models.Synonym.objects.create(index=index, words="zorbles, loafer")
    models.Synonym.objects.create(index=index, words="quaffles", also="sandal")
    return dict(models.Rule.objects.values_list("note", "product"))


def create_sessions(shoes):
    """Return the initial state of each session by name. Together they have every turn type."""
    ids = [get_product_id(shoe) for shoe in shoes]
    states = {}

    def start_session(name, **data):
        states[name] = post_json(f"{API}sessions/", data)
        return f"{API}sessions/{states[name]['id']}/"

    def add_turn(url, kind, **fields):
        return post_json(f"{url}turns/", {"kind": kind, **fields})

    def upload_image(url, kind, filename, **fields):
        with (DATA_DIRECTORY / "inputs" / filename).open("rb") as image:
            return request_json("post", f"{url}turns/", {"kind": kind, "image": image, **fields})

    url = start_session("text", text="black sandles under 300")
    for text in ("no laces", "in red", "less pointy"):
        add_turn(url, "text", text=text)
    add_turn(url, "text", text="lether", exact=True)

    url = start_session("feedback", text="shoes")
    question = request_json("get", f"{url}prompt/?kind=question")
    product, attribute = question["product"]["id"], question["attribute"]
    add_turn(url, "compare", product=product, attribute=attribute, answer="more")
    among = [p["id"] for p in request_json("get", f"{url}prompt/?kind=pick")["products"]]
    add_turn(url, "pick", product=among[1], among=among)
    add_turn(url, "pick", product=None, among=ids[8:11])
    add_turn(url, "compare", product=ids[2], attribute="chunky", answer="less")
    add_turn(url, "skip")
    add_turn(url, "like", product=ids[3])
    add_turn(url, "dislike", product=ids[9])
    add_turn(url, "view", product=ids[3])
    found = {"kind": "found", "product": ids[3]}
    post_json(f"{url}turns/", found, headers={"Idempotency-Key": "recorded"})

    url = start_session("filter", product=ids[0], prompts=["pick", "question"])
    add_turn(url, "filter", facets={"size": ["37", "38"]}, min_price=40, max_price=200)
    upload_image(start_session("photo"), "photo", "photo.jpg", crop="0.02,0.02,0.98,0.98")
    upload_image(start_session("sketch"), "sketch", "sketch.png")
    url = start_session("rendered")
    turn = upload_image(url, "sketch", "sketch.png")["turns"][0]
    request_json("post", f"{url}turns/{turn['id']}/render/")
    url = start_session("copy", **{"from": states["photo"]["share"]})
    add_turn(url, "text", text="gala")
    start_session("unmatched", text="lawn mower")
    start_session("empty")
    return states


def create_busy_day(shoes):
    """Create enough sessions, dated two days ago, for their daily aggregate to be stored."""
    data = {"product": get_product_id(shoes[0]), "prompts": ["sketch"]}
    ids = [post_json(f"{API}sessions/?limit=1", data)["id"] for _ in range(BUSY)]
    created = F("created") - timedelta(days=2)
    models.Session.objects.filter(id__in=ids).update(created=created, updated=created)
    models.Turn.objects.filter(session__in=ids).update(created=created)


def record_state(path):
    state = request_json("get", f"{API}{path}")
    return state | {"results": [product["id"] for product in state["results"]], "facets": None}


def record_exports():
    today = timezone.now().date()
    period = f"first={today - timedelta(days=3)}&last={today}"
    client.force_login(User.objects.get(username="owner"))
    urls = [f"{ADMIN}insight/{table}.csv?{period}" for table in TABLES]
    exports = {url: client.get(url).getvalue().decode("utf-8-sig").splitlines() for url in urls}
    client.logout()
    assert models.DayTally.objects.exists()
    return exports


def record_permissions():
    """Return the admin URLs that each user may open."""
    pages = [model.__name__.lower() for model in admin.site._registry]
    pages = [page for page in pages if page in apps.all_models["shopsearch"]]
    urls = [f"{ADMIN}{page}/" for page in pages] + [f"{ADMIN}rule/add/", f"{ADMIN}synonym/add/"]
    allowed = {}
    for user in User.objects.filter(is_superuser=False):
        client.force_login(user)
        allowed[user.username] = [url for url in urls if client.get(url).status_code == 200]
    client.logout()
    return allowed


def dump_database():
    """Serialize the rows of every table except login sessions, with the applied migrations."""
    tables = {}
    for model in apps.get_models(include_auto_created=True):
        if not model._meta.proxy and model._meta.app_label != "sessions":
            tables[model._meta.label_lower] = [
                {
                    field.attname: field.value_to_string(row)
                    if field.value_from_object(row) is not None
                    else None
                    for field in model._meta.concrete_fields
                }
                for row in model._base_manager.order_by("pk")
            ]
    return {"migrations": MigrationLoader(connection).graph.leaf_nodes(), "tables": tables}


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def remove_owner(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def record_release():
    run_command("migrate")
    shoes = create_products()
    boot = max(shoes, key=lambda shoe: shoe.shaft)
    sketch = draw_like_a_person(draw(boot), np.random.default_rng(0), 0.7)
    (DATA_DIRECTORY / "inputs").mkdir()
    (DATA_DIRECTORY / "inputs/sketch.png").write_bytes(encode_image(sketch, "PNG"))
    (DATA_DIRECTORY / "inputs/photo.jpg").write_bytes(encode_image(draw(shoes[9], 300), "JPEG"))
    run_command("shopsearch_index")
    create_users()
    annotate_topics(shoes)
    train_models()
    rules = create_rules(shoes)

    edited = Product.objects.get(id=get_product_id(shoes[10]))
    edited.title, edited.price = f"Snorkelwick {edited.title}", 987
    edited.save()
    state = models.IndexState.objects.get()
    assert models.ChangedGroup.objects.filter(sequence__gt=state.snapshot_sequence).exists()

    sessions = create_sessions(shoes)
    create_busy_day(shoes)
    queries = ["boots", "red+leather", "sandals", "zorbles", "quaffles", "gala", "snorkelwick"]
    searches = [f"search/?q={query}" for query in queries]
    searches += ["search/?q=pumps&max_price=120", f"similar/?product={get_product_id(boot)}"]

    # Searches for which the trained policy and the untrained rule choose different prompts.
    paths = [
        f"search/?{urlencode({'like': product, 'prompts': kinds}, doseq=True)}"
        for product in map(get_product_id, shoes[:3])
        for kinds in combinations(PROMPT_KINDS, 2)
    ]
    paths += [
        f"search/?{urlencode({'prompts': k}, doseq=True)}" for k in combinations(PROMPT_KINDS, 3)
    ]
    prompts = {path: record_state(path)["prompt"]["kind"] for path in paths}
    with mock.patch("shopsearch.policies.KIND", "absent"):
        prompts = {p: k for p, k in prompts.items() if record_state(p)["prompt"]["kind"] != k}
    assert prompts

    run_command("shopsearch_attributes", "--export", DATA_DIRECTORY / "judgements.csv")
    run_command("shopsearch_attributes", "--scores", DATA_DIRECTORY / "scores.csv")
    with (DATA_DIRECTORY / "inputs/photo.jpg").open("rb") as image:
        photo_results = request_json("post", f"{API}search/", {"image": image})["results"]
    products = request_json("get", f"{API}search/?limit=100")["results"]
    expected = {
        "secret_key": SECRET_KEY,
        "rules": rules,
        "edited_product": edited.id,
        "sessions": {name: record_state(f"sessions/{s['id']}/") for name, s in sessions.items()},
        "searches": {path: record_state(path)["results"] for path in searches},
        "photo_search": [product["id"] for product in photo_results],
        "policy_prompts": prompts,
        "thumbnails": {product["id"]: product["image"] for product in products},
        "exports": record_exports(),
        "judgements": (DATA_DIRECTORY / "judgements.csv").read_text("utf-8-sig").splitlines(),
        "scores": (DATA_DIRECTORY / "scores.csv").read_text("utf-8-sig").splitlines(),
        "permissions": record_permissions(),
        "status": json.loads(run_command("shopsearch_status", "--json"))[0],
    }
    write_json(OUTPUT_DIRECTORY / "expected.json", expected)
    write_json(OUTPUT_DIRECTORY / "openapi.json", request_json("get", f"{API}schema/?format=json"))
    write_json(DATA_DIRECTORY / "database.json", dump_database())
    with tarfile.open(OUTPUT_DIRECTORY / "shop.tar.xz", "w:xz") as archive:
        for name in ("database.json", "inputs", "media", "search"):
            archive.add(DATA_DIRECTORY / name, name, filter=remove_owner)


if __name__ == "__main__":
    with TEMPORARY_DIRECTORY, mock.patch("shopsearch.stored.artifacts.pack", pack_rounded):
        record_release()
