import gc

import pytest
from django.core.management import call_command

import shopsearch
from shopsearch.core.attributes.binary_codes import compute_partial_scores
from shopsearch.core.encoder.preprocessing import load_tokenizer
from shopsearch.core.kernels import KERNELS
from shopsearch.models import Session
from tests.support.api_client import ApiClient, render_outline


@pytest.fixture(autouse=True)
def _unfreeze_gc():
    yield
    gc.unfreeze()


def test_encoder_uses_the_preloaded_tokenizer(shop, encoder):
    load_tokenizer.cache_clear()
    shopsearch.preload()
    assert load_tokenizer.cache_info().currsize == 1
    encoder.encode_texts(["words that no other test encodes"])
    assert load_tokenizer.cache_info().misses == 1


def test_preload_skips_the_tokenizer_if_query_queue_is_set(shop, configure_shopsearch):
    configure_shopsearch(QUERY_QUEUE="queries")
    load_tokenizer.cache_clear()
    shopsearch.preload()
    assert load_tokenizer.cache_info().currsize == 0


def test_preload_succeeds_without_a_snapshot(db, shop_directory):
    shopsearch.preload()
    assert gc.get_freeze_count()


def test_search_compiles_no_kernel_after_warm_up(shop, shoes, capsys, monkeypatch):
    kernels = [kernel for kernel in KERNELS if kernel is not compute_partial_scores]  # Annotation.
    for kernel in kernels:  # Discard the overloads that earlier tests compiled.
        monkeypatch.delitem(vars(kernel), "dispatcher", raising=False)

    def count_overloads():
        return [len(kernel.dispatcher.overloads) for kernel in kernels]

    assert shopsearch.warm_up()
    call_command("shopsearch_warm_up")
    assert "ready" in capsys.readouterr().out
    assert not Session.objects.exists()
    overload_counts, api_client = count_overloads(), ApiClient()
    assert all(overload_counts)
    api_client.start_session(text="red bootz, size 39, no laces")
    api_client.add_turn("sketch", image=render_outline(shoes[0]))
    api_client.add_turn("photo", image=shoes[0].png)
    for kind in ("pick", "question"):
        api_client.get_json(f"{api_client.url}prompt/", kind=kind)
    assert count_overloads() == overload_counts


def test_warm_up_without_a_snapshot_logs_the_cause_and_returns_false(db, shop_directory, caplog):
    assert shopsearch.warm_up() is False
    assert "shopsearch_index" in caplog.text
