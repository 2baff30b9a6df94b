"""Rate limits, counted in the database so that they apply across processes and hosts."""

import logging
from datetime import datetime, timedelta
from functools import cache

from django.conf import settings as django_settings
from django.db import router, transaction
from django.db.models import F
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac
from rest_framework.exceptions import Throttled

from shopsearch.api.client_ip import get_client_ip
from shopsearch.conf import get_rate_limit
from shopsearch.models import RequestCount
from shopsearch.retention import delete_expired_if_due

logger = logging.getLogger(__name__)

KEY_SALT = "shopsearch.api.throttling"
# `RATE_LIMITS` is per session. Many clients can share one IP address, through NAT or a proxy.
ADDRESS_MULTIPLIER = 10
# An address forwarded by an untrusted proxy gets a fraction of the proxy's quota: one client
# cannot exhaust it, and spoofing the header does not raise the total.
CLAIMED_ADDRESS_MULTIPLIER = 3


def apply_throttle(request: HttpRequest, limit_name: str, session_id: object = None) -> None:
    """Count `request` against `RATE_LIMITS[limit_name]`, or raise `Throttled` without counting."""
    if (rate := get_rate_limit(limit_name)) is None:
        return
    request_count, period_seconds = rate
    ip = get_client_ip(request)
    address_key = _build_key(limit_name, "address", ip.verified)
    limits = {}
    if ip.is_public or ip.claimed:
        limits[address_key] = request_count * ADDRESS_MULTIPLIER
    else:
        # All clients may share this address, so counting it would let one throttle the others.
        _warn_no_client_address()
        if cookie := request.COOKIES.get(django_settings.CSRF_COOKIE_NAME):
            limits[_build_key(limit_name, "cookie", cookie)] = request_count * ADDRESS_MULTIPLIER
    if ip.claimed:
        claimed_key = _build_key(limit_name, "claimed", ip.verified, ip.claimed)
        limits[claimed_key] = request_count * CLAIMED_ADDRESS_MULTIPLIER
    if session_id:
        limits[_build_key(limit_name, "session", session_id)] = request_count
    if not limits:
        return

    now = timezone.now()
    counters = list(RequestCount.objects.filter(key__in=limits, expires_at__gt=now))
    if exhausted := {row.key: row.expires_at for row in counters if row.count >= limits[row.key]}:
        if ip.claimed and address_key in exhausted:
            logger.warning("All clients behind a proxy are throttled. Set TRUSTED_PROXIES.")
        raise Throttled((max(exhausted.values()) - now).total_seconds())
    if new_keys := limits.keys() - {row.key for row in counters}:
        delete_expired_if_due()
    # Rows are locked in a fixed order, the most contended last. The UPDATE checks each limit
    # again, for concurrent requests.
    with transaction.atomic(router.db_for_write(RequestCount)):
        for key, limit in reversed(limits.items()):
            if key in new_keys:
                _reset_counter(key, now, now + timedelta(seconds=period_seconds))
            counter = RequestCount.objects.filter(key=key, count__lt=limit)
            if not counter.update(count=F("count") + 1):
                raise Throttled(1)


@cache
def _warn_no_client_address() -> None:
    """Log once per process."""
    logger.warning(
        "A request has no public client address, so RATE_LIMITS applies to it per session and per "
        "cookie only. In production, have the proxy set X-Forwarded-For, and set TRUSTED_PROXIES."
    )


def _reset_counter(key: str, now: datetime, expires_at: datetime) -> None:
    counters = RequestCount.objects
    if not counters.filter(key=key, expires_at__lte=now).update(count=0, expires_at=expires_at):
        counters.bulk_create([RequestCount(key, 0, expires_at)], ignore_conflicts=True)


def _build_key(*parts: object) -> str:
    return salted_hmac(KEY_SALT, " ".join(map(str, parts)), algorithm="sha256").hexdigest()[:32]
