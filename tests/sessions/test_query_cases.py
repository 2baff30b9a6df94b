"""Queries modeled on the bug reports of other search engines, through the API."""

import csv
import json
from pathlib import Path

import pytest

from catalog.models import Product
from shopsearch.index import get_index
from shopsearch.scheduler.dispatch import run_pending_jobs
from tests.support.api_client import API_ROOT

DIRECTORY = Path(__file__).parents[1] / "data/queries"
COLUMNS = ("id", "title", "price", "description", "sku", "barcode", "group", "stock")


@pytest.mark.django_db
@pytest.mark.usefixtures("shop_directory")
def test_expected_products_rank_first(client):
    with (DIRECTORY / "products.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            facets = {name: [row[name]] for name in ("brand", "color", "size") if row[name]}
            Product.objects.create(facets=facets, **{name: row[name] for name in COLUMNS})
    run_pending_jobs(get_index())

    failures = {}
    for case in json.loads((DIRECTORY / "cases.json").read_bytes()):
        query = {"q": case["query"], "sort": case.get("sort", "relevance")}
        state = client.get(f"{API_ROOT}search/", query | {"limit": len(case["first"])}).json()
        results = {(product["id"], product["match"]) for product in state["results"]}
        if results != {(id, True) for id in case["first"]}:
            failures[case["query"]] = results
    assert not failures
