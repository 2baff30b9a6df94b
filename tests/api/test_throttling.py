from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.test import RequestFactory
from django.utils import timezone
from rest_framework.exceptions import Throttled

from shopsearch.api.throttling import apply_throttle
from shopsearch.models import RequestCount
from tests.support.api_client import ApiClient, parse_error

PUBLIC_IP, OTHER_IP, PROXY_IP = "93.184.216.34", "93.184.216.35", "10.0.0.2"


@pytest.fixture
def count_allowed(db, configure_shopsearch):
    """A function that counts the unthrottled requests among 40, at a rate of 2 per session."""
    configure_shopsearch(RATE_LIMITS={"requests": "2/min"})

    def count_allowed(peer, get_forwarded_header=lambda n: "", cookie=""):
        for n in range(40):
            request = RequestFactory().get(
                "/",
                REMOTE_ADDR=peer,
                HTTP_X_FORWARDED_FOR=get_forwarded_header(n),
                HTTP_COOKIE=cookie,
            )
            try:
                apply_throttle(request, "requests")
            except Throttled:
                return n
        return 40

    return count_allowed


def spoof_address(n):
    return f"8.8.{n}.1"


@pytest.mark.parametrize("peer", [PUBLIC_IP, "127.0.0.1", ""])
def test_spoofed_header_does_not_raise_the_limit(count_allowed, peer):
    assert count_allowed(peer, spoof_address) == 20


@pytest.mark.parametrize("trusted_proxies", [[], [PROXY_IP, "::1", "unix"]])
@pytest.mark.parametrize("header", ["", "unknown", "172.17.0.1"])
@pytest.mark.parametrize("peer", [PROXY_IP, "::1", ""])
def test_clients_with_no_forwarded_address_do_not_throttle_each_other(
    count_allowed, configure_shopsearch, peer, header, trusted_proxies
):
    configure_shopsearch(TRUSTED_PROXIES=trusted_proxies)
    count_allowed(peer, spoof_address)
    assert count_allowed(peer, lambda n: header, cookie="csrftoken=first") == 20
    assert count_allowed(peer, lambda n: header, cookie="csrftoken=second") == 20
    assert count_allowed(peer, lambda n: header) == 40


def test_claiming_another_clients_address_does_not_throttle_it(count_allowed):
    assert count_allowed(OTHER_IP, lambda n: PUBLIC_IP) == 6
    assert count_allowed(PROXY_IP, lambda n: PUBLIC_IP) == 6


@pytest.mark.parametrize("peer", [PROXY_IP, "", "93.184.216.1"])
def test_client_behind_an_untrusted_proxy_does_not_throttle_the_others(count_allowed, peer):
    assert count_allowed(peer, lambda n: f"{spoof_address(n)}, {PUBLIC_IP}") == 6
    assert count_allowed(peer, lambda n: OTHER_IP) == 6


@pytest.mark.parametrize("peer", [PROXY_IP, ""])
def test_each_address_behind_a_trusted_proxy_has_its_own_limit(
    count_allowed, configure_shopsearch, peer
):
    configure_shopsearch(TRUSTED_PROXIES=["10.0.0.0/8", "unix"])
    assert (
        count_allowed(peer, lambda n: f"{spoof_address(n)}, {PUBLIC_IP}:{n + 1000}, 10.1.1.1") == 20
    )
    assert count_allowed(peer, spoof_address) == 40


def test_ipv6_subnet_shares_one_limit_and_addresses_are_not_stored(count_allowed):
    assert count_allowed("2606:2800::1") == 20
    assert count_allowed("2606:2800::2") == 0
    assert "2606" not in str(list(RequestCount.objects.values()))


def test_limit_resets_after_its_period_and_can_be_disabled(count_allowed, configure_shopsearch):
    assert count_allowed(PUBLIC_IP) == 20
    RequestCount.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert count_allowed(PUBLIC_IP) == 20
    configure_shopsearch(RATE_LIMITS=None)
    assert count_allowed(PUBLIC_IP) == 40


def test_default_encoder_limit_is_lower_and_per_session(api_client):
    for _ in range(60):
        assert api_client.post_turn("photo", image=b"not an image").status_code == 400
    response = api_client.post_turn("text", text="boots")
    assert parse_error(response) == (429, "throttled", [])
    assert 0 < int(response["Retry-After"]) <= 60
    api_client.add_turn("skip")
    ApiClient().start_session(text="boots")


def test_concurrent_requests_are_counted_exactly(transactional_db, count_allowed):
    def send_requests(_):
        try:
            return count_allowed(PUBLIC_IP)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as executor:
        assert sum(executor.map(send_requests, range(6))) == 20
