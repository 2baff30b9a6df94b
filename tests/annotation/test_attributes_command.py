import copy
import csv
import io
import random

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from catalog.models import Product
from shopsearch.annotation import fitting
from shopsearch.annotation.csv_io import InvalidJudgementFileError, parse_judgements
from shopsearch.annotation.loaders import get_attribute_labels
from shopsearch.indexing import encode_images
from shopsearch.models import EncodedImage, Job, Judgement, Topic, TopicModel
from shopsearch.scheduler.commands import request_update
from shopsearch.scheduler.dispatch import run_pending_jobs, run_until_finished
from shopsearch.serving.catalog_cache import get_catalog
from tests.support.annotator_client import compute_shaft_correlation, get_attribute_scores
from tests.support.api_client import ApiClient

HEADER = "attribute,first,second,answer\n"


def run_command(*arguments):
    stdout = io.StringIO()
    call_command("shopsearch_attributes", *map(str, arguments), stdout=stdout)
    return stdout.getvalue()


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def pairs_path(tmp_path, shoes):
    """A CSV that labels "colorful" by shaft height, which the zero-shot model cannot predict."""
    rng, lines = random.Random(0), []
    for a, b in (rng.sample(shoes[:50], 2) for _ in range(200)):
        answer = "equal" if a.shaft == b.shaft else "more" if a.shaft > b.shaft else "less"
        lines.append(f"colorful,{a.product_id},{b.product_id},{answer}\n")
    (tmp_path / "pairs.csv").write_text(HEADER + "".join(lines))
    return tmp_path / "pairs.csv"


def test_word_arguments_set_enabled_attributes(shop):
    assert "Switched off: open, sporty" in run_command("Pointy", "knobbly", "price")
    call_command("shopsearch_index", verbosity=0)
    assert ApiClient().start_session()["attributes"] == [
        {"key": "pointy", "more": "pointier", "less": "less pointy"},
        {"key": "knobbly", "more": "more knobbly", "less": "less knobbly"},
        {"key": "price", "more": "more expensive", "less": "cheaper"},
    ]
    with pytest.raises(CommandError, match="at least one letter"):
        run_command("open", "??")
    assert list(get_catalog(shop).attributes) == ["pointy", "knobbly", "price"]


def test_scores_export_covers_every_product_and_orders_by_numeric_field(shop, tmp_path):
    run_command("tall", "price", "--scores", tmp_path / "scores.csv")
    rows = read_csv(tmp_path / "scores.csv")
    prices = dict(Product.objects.values_list("id", "price"))
    assert list(rows[0]) == ["id", "tall", "price"]
    assert {row["id"] for row in rows} == set(prices)
    sorted_prices = [prices[row["id"]] for row in sorted(rows, key=lambda row: float(row["price"]))]
    assert sorted_prices == sorted(sorted_prices)


def test_import_trains_the_ranker_and_is_idempotent(shop, shoes, pairs_path):
    run_command("--pairs", pairs_path)
    assert "Judgements loaded: 200" in run_command("--pairs", pairs_path)
    assert Judgement.objects.count() == 200
    assert compute_shaft_correlation(shop, "colorful", shoes[50:]) > 0.6


def test_import_before_the_first_snapshot_stores_judgements_without_fitting(db, pairs_path):
    assert "colorful" in run_command("colorful", "--pairs", pairs_path)
    assert (Judgement.objects.count(), TopicModel.objects.count()) == (200, 0)
    with pytest.raises(CommandError, match="shopsearch_index"):
        run_command("--scores", pairs_path.with_name("scores.csv"))


def test_judgements_of_hidden_products_are_still_used(shop, shoes, pairs_path):
    run_command("--pairs", pairs_path)
    initial_scores = get_attribute_scores(shop, "colorful", shoes[50:])
    hidden_ids = [document.id for shoe in shoes[:50] for document in shoe.documents]
    Product.objects.filter(id__in=hidden_ids).update(is_public=False)
    call_command("shopsearch_index", verbosity=0)
    TopicModel.objects.filter(topic__key="colorful").delete()
    run_until_finished(shop, Job.Kind.ATTRIBUTES)
    assert get_catalog(shop).get_row(hidden_ids[0]) is None
    assert (
        np.corrcoef(initial_scores, get_attribute_scores(shop, "colorful", shoes[50:]))[0, 1] > 0.85
    )


def test_judgements_are_refitted_after_encoder_change(
    shop, shoes, pairs_path, encoder, settings, monkeypatch
):
    run_command("--pairs", pairs_path)
    Topic.objects.exclude(key="colorful").delete()
    Product.objects.exclude(id__in=[shoe.product_id for shoe in shoes[:40]]).delete()
    monkeypatch.setattr(type(shop), "get_attributes", lambda self: ())

    def encode_negated_images(images):
        output = encoder.encode_images(images)
        return output._replace(embeddings=-output.embeddings)

    negated_encoder = copy.copy(encoder)
    negated_encoder.model_id = "other@1"
    negated_encoder.encode_texts = lambda texts: -encoder.encode_texts(texts)
    negated_encoder.encode_images = encode_negated_images
    for module in (encode_images, fitting):
        monkeypatch.setattr(module, "get_encoder", lambda name, device: negated_encoder)
    settings.SHOPSEARCH = {"ENCODER": "other"}
    request_update(shop)
    run_pending_jobs(shop)
    assert EncodedImage.objects.filter(encoder_id="other@1").count() == 40
    assert list(TopicModel.objects.values_list("encoder_id", "answer_count")) == [("other@1", 200)]
    assert compute_shaft_correlation(shop, "colorful", shoes[:40]) > 0.7


def test_attributes_are_proposed_when_none_are_declared(shop, monkeypatch):
    monkeypatch.setattr(type(shop), "get_attributes", lambda self: ())
    Topic.objects.all().delete()
    call_command("shopsearch_index", verbosity=0)
    assert 6 <= len(get_catalog(shop).attributes) <= 10
    assert get_attribute_labels(shop)["light"] == ("lighter in colour", "darker")
    monkeypatch.setattr(type(shop), "get_attributes", lambda self: ["light"])
    call_command("shopsearch_index", verbosity=0)
    assert list(get_catalog(shop).attributes) == ["light"]


def test_export_escapes_formulas_and_round_trips(db, tmp_path):
    source_path, export_path = tmp_path / "in.csv", tmp_path / "out.csv"
    source_path.write_text(f"{HEADER[:-1]},annotator\n=tall(),-1,+2,more,@ann\nParty,7,,yes,\n")
    run_command("--pairs", source_path, "--export", export_path)
    first_row = read_csv(export_path)[0]
    assert list(first_row.values())[:5] == ["'=tall()", "'-1", "'+2", "more", "'@ann"]
    fields = ("topic__key", "first", "second", "answer", "annotator__name")
    expected = set(Judgement.objects.values_list(*fields))
    Judgement.objects.all().delete()
    run_command("--pairs", export_path)
    assert set(Judgement.objects.values_list(*fields)) == expected
    assert not Topic.objects.get(key="Party", kind="concept").enabled


@pytest.mark.parametrize(
    "text",
    [
        "Answer;Attribute;First;Second\r\n MORE ;tall;a;b\r\n;;;\r\n",
        'My pairs\n\nattribute\tfirst\tsecond\tanswer\tnote\n\n"tall"\ta\tb\tmore\tx\n',
    ],
)
def test_parser_accepts_other_delimiters_case_and_leading_lines(text):
    [row] = parse_judgements(text)
    assert (row.topic_key, row.first, row.second, row.answer) == ("tall", "a", "b", 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        (HEADER, "no judgements"),
        (f"{HEADER}tall,a,b,more\ntall,a,b,maybe", "Line 3: .*maybe"),
        (f"{HEADER}tall,a,,more", "Line 2: .*missing"),
        (f"{HEADER}tall,a,a,more", "itself"),
        (f"{HEADER}tall,a\0,b,more", "not text"),
    ],
)
def test_invalid_file_error_names_the_line(text, message):
    with pytest.raises(InvalidJudgementFileError, match=message):
        parse_judgements(text)


def test_invalid_file_changes_nothing(shop, tmp_path):
    (path := tmp_path / "pairs.csv").write_text(f"{HEADER}tall,a,b,more\n!!,a,b,more\n")
    with pytest.raises(CommandError, match="Line 3"):
        run_command("open", "--pairs", path)
    with pytest.raises(CommandError, match="must be different files"):
        run_command("--pairs", path, "--export", path)
    assert not Judgement.objects.exists()
    assert not Topic.objects.filter(enabled=False).exists()
