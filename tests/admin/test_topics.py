import re

import pytest
from django.utils import translation

from catalog.models import Photo, Product
from shopsearch.admin.topic_forms import CATEGORY_LABELS
from shopsearch.annotation.loaders import get_attribute_labels
from shopsearch.core.attributes import vocabulary
from shopsearch.jobs import broker
from shopsearch.models import Annotator, Job, Judgement, Topic, TopicModel
from shopsearch.scheduler.dispatch import run_pending_jobs, run_until_finished
from shopsearch.serving.catalog_cache import get_catalog
from tests.support.annotator_client import AnnotatorClient, map_shoes_by_product_id
from tests.support.api_client import ApiClient
from tests.support.users import ADMIN_ROOT, create_staff_client

ATTRIBUTES_URL, CONCEPTS_URL = f"{ADMIN_ROOT}attributetopic/", f"{ADMIN_ROOT}concepttopic/"
EMPTY_LABEL_FORMSET = {"labels-TOTAL_FORMS": 0, "labels-INITIAL_FORMS": 0}


@pytest.fixture
def post_form(shop, capture_on_commit):
    verbs, models = ("add", "change", "delete"), ("attributetopic", "concepttopic")
    client = create_staff_client(*(f"{verb}_{model}" for verb in verbs for model in models))

    def send_form(url, **fields):
        form = {"index": shop.name, "_save": 1, **EMPTY_LABEL_FORMSET}
        with capture_on_commit():
            response = client.post(url, fields if "action" in fields else form | fields)
        return client.get(response.url) if response.status_code == 302 else response

    send_form.client = client
    return send_form


def test_new_attribute_preview_is_sorted_by_score(post_form, shop, shoes):
    page = post_form(f"{ATTRIBUTES_URL}add/", key=" boot-like ", enabled="on")
    lowest_shafts, *_, highest_shafts = (
        [map_shoes_by_product_id(shoes)[card.id].shaft for card in cards]
        for cards in page.context["card_groups"]
    )
    assert max(lowest_shafts) < min(highest_shafts)
    assert "boot-like" in get_catalog(shop).attributes
    assert "already there" in post_form(f"{ATTRIBUTES_URL}add/", key="BOOT-like").text


def test_labels_are_translated_and_escaped(post_form, shop):
    label_fields = {"labels-0-language": "en", "labels-0-more": "<b>up", "labels-0-less": "down"}
    page = post_form(
        f"{ATTRIBUTES_URL}add/", key="shiny", **label_fields, **{"labels-TOTAL_FORMS": 1}
    )
    assert "&lt;b&gt;up" in page.text
    with translation.override("de-at"):
        assert get_attribute_labels(shop)["shiny"] == ("glänzender", "matter")
    with translation.override("fr"):
        assert get_attribute_labels(shop)["shiny"] == ("<b>up", "down")


def test_disabled_attribute_is_not_served_but_keeps_its_judgements(post_form, shop, shoes):
    api_client = ApiClient()
    api_client.start_session()
    api_client.add_turn("compare", product=shoes[0].product_id, attribute="tall", answer="more")
    AnnotatorClient("tall").send_action("left")
    pk = Topic.objects.get(key="tall").pk
    post_form(ATTRIBUTES_URL, action="disable_topics", _selected_action=pk, index=0)
    assert "tall" not in [attribute["key"] for attribute in api_client.reload_state()["attributes"]]
    post_form(f"{ATTRIBUTES_URL}{pk}/delete/", post="yes")
    export = post_form(ATTRIBUTES_URL, action="export_judgements", _selected_action=pk, index=0)
    assert re.search(r'"tall",".+","more","staff1"', export.text)


def test_attribute_without_judgements_can_be_deleted(post_form, shop):
    post_form(f"{ATTRIBUTES_URL}add/", key="cost", field="price", enabled="on")
    assert get_catalog(shop).attributes["cost"].field == "price"
    for key in ("cost", "open"):
        post_form(f"{ATTRIBUTES_URL}{Topic.objects.get(key=key).pk}/delete/", post="yes")
        assert key not in get_catalog(shop).attributes


def test_enabled_concept_is_a_facet_that_includes_new_products(post_form, shop, shoes):
    shoes_by_id = map_shoes_by_product_id(shoes)
    boot = max(shoes, key=lambda shoe: shoe.shaft)
    post_form(f"{CONCEPTS_URL}add/", key="Our winter edit", example_1=boot.product_id)
    assert "collection" not in ApiClient().start_session()["facets"]
    AnnotatorClient("Our winter edit").answer_items(
        lambda id_: "yes" if shoes_by_id[id_].shaft > 8 else "no", 30
    )
    pk = Topic.objects.get(kind="concept").pk
    post_form(f"{CONCEPTS_URL}{pk}/change/", key="Winter", enabled="on")

    new_product = Product.objects.create(id="new", title="New boot", price=9)
    Photo.objects.create(
        product=new_product, image=Photo.objects.get(product=boot.product_id).image.name
    )
    run_pending_jobs(shop)
    api_client = ApiClient()
    api_client.start_session()
    api_client.add_turn("filter", facets={"collection": ["Winter"]})
    result_ids = [product["id"] for product in api_client.get_all_results()]
    groups = {shoes_by_id[id_].group for id_ in result_ids if id_ != "new"}
    expected_groups = {shoe.group for shoe in shoes if shoe.shaft > 8}
    assert "new" in result_ids
    assert len(groups & expected_groups) >= 0.8 * len(groups | expected_groups)
    assert "Winter" in post_form.client.get(CONCEPTS_URL).text


def test_worker_refits_topic_when_broker_is_configured(shop, monkeypatch, capture_on_commit):
    sent_kinds = []
    monkeypatch.setattr(broker, "get_celery_app", lambda: True)
    monkeypatch.setattr(broker, "send_task", lambda task, args, *_: not sent_kinds.append(args[1]))
    Job.objects.update(requested_at=None, sent_at=None)
    annotator = AnnotatorClient("tall")
    with capture_on_commit():
        annotator.send_action("left")
    assert (sent_kinds, annotator.state["fit"]) == ([Job.Kind.ATTRIBUTES], False)
    run_until_finished(shop, Job.Kind.ATTRIBUTES)
    assert TopicModel.objects.get(topic__key="tall").answer_count == 1
    for _ in range(11):
        annotator.send_action("same")
    assert annotator.state["fit"], "the client must request a refit when the worker lags"


def test_view_permission_does_not_allow_changes(post_form, shop):
    post_form(f"{CONCEPTS_URL}add/", key="Party")
    AnnotatorClient("tall").send_action("left")
    viewer = create_staff_client("view_attributetopic", "view_concepttopic", "view_annotator")
    for list_url, key in ((ATTRIBUTES_URL, "tall"), (CONCEPTS_URL, "Party")):
        url = f"{list_url}{Topic.objects.get(key=key).pk}/"
        assert all(
            key in viewer.get(page).text for page in (list_url, f"{url}change/", f"{url}layout/")
        )
        assert viewer.post(f"{url}change/").status_code == 403
        assert create_staff_client("teach").get(f"{url}layout/").status_code == 403
    assert Annotator.objects.get().name in viewer.get(f"{ADMIN_ROOT}annotator/").text
    assert Judgement.objects.count() == 1


def test_pages_load_before_the_first_snapshot(db, capture_on_commit):
    client = create_staff_client("add_attributetopic", "view_attributetopic")
    with capture_on_commit():
        fields = {"index": "products", "key": "shiny", "_save": 1, **EMPTY_LABEL_FORMSET}
        assert "Not ready yet" in client.post(f"{ATTRIBUTES_URL}add/", fields, follow=True).text
    assert "shopsearch_index" in AnnotatorClient("shiny").state["message"]


def test_every_category_has_a_label():
    assert list(CATEGORY_LABELS) == list(vocabulary.get_category_nouns())
