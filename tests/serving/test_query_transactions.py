"""`QUERY_QUEUE` under `ATOMIC_REQUESTS`. A thread with its own connection acts as the worker."""

from concurrent.futures import ThreadPoolExecutor

from django.db import connection, connections

from shopsearch.core.cache import LockedLruCache
from shopsearch.models import EncodeRequest
from shopsearch.serving.query_encoding import client as encoding_client
from shopsearch.serving.query_encoding import rpc
from tests.support.api_client import ApiClient
from tests.support.html import get_card_ids


def test_embedded_search_is_encoded_without_opening_the_circuit_breaker(
    transactional_db, shop, shoes, client, configure_shopsearch, monkeypatch
):
    url = "/category/Boots/?q=something+for+deep+snow"
    expected = get_card_ids(client.get(url))
    assert expected
    operations = []

    def send_to_worker(task, args, queue):
        operations.append(args[1])
        worker.submit(rpc.handle_request, *args)
        worker.submit(connections.close_all)
        return True

    configure_shopsearch(QUERY_QUEUE="queries", QUERY_SECONDS=20)
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)
    monkeypatch.setattr(encoding_client, "_text_cache", LockedLruCache(8))
    monkeypatch.setattr(rpc, "circuit_breaker", rpc.CircuitBreaker())
    monkeypatch.setattr(rpc.broker, "send_task", send_to_worker)
    with ThreadPoolExecutor(1) as worker:
        assert get_card_ids(client.get(url)) == expected
        assert ("text" in operations) == (connection.vendor == "postgresql")
        api_client = ApiClient()
        api_client.start_session()
        assert api_client.post_turn("photo", image=shoes[0].png).status_code == 201
    assert operations[-1] == "photo"
    assert not EncodeRequest.objects.exists()
