"""Run an operation on the query worker and wait for its result.

The payload and the result are passed in an `EncodeRequest` row. That works with any broker, needs
no result backend, and keeps uploaded images out of the broker.
"""

import logging
import time
from concurrent.futures import ThreadPoolExecutor

from django.db import connections, router

from shopsearch.conf import settings
from shopsearch.core.encoder import EncoderUnavailable
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.serialization import deserialize_arrays, serialize_arrays
from shopsearch.core.vision.decoding import InvalidImageError
from shopsearch.exceptions import IndexNotReadyError, QueryWorkerUnavailableError
from shopsearch.index import ProductIndex, get_index
from shopsearch.jobs import broker
from shopsearch.models import EncodeRequest
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.serving.query_encoding.operations import (
    OPERATIONS,
    TEXTS_KEY,
    Arrays,
    decode_utf8,
    encode_utf8,
)

logger = logging.getLogger(__name__)

TASK_NAME = "shopsearch.answer_query"
POLL_SECONDS = 0.01
PROBE_SECONDS = 5
INVALID_IMAGE_KEY, UNAVAILABLE_KEY = "bad_image", "unavailable"  # Error results.


class CircuitBreaker:
    """Opens after a timeout. Calls then fail immediately, until the worker answers a probe."""

    def __init__(self) -> None:
        self._probe: tuple[EncodeRequest, float] | None = None

    def open(self, index: ProductIndex, catalog: Catalog) -> None:
        payload = serialize_arrays({TEXTS_KEY: encode_utf8('["probe"]')})
        request = EncodeRequest.objects.create(payload=payload)
        self._probe = request, time.monotonic()
        _send_request(request, "text", index, catalog)

    def check_open(self, index: ProductIndex, catalog: Catalog) -> bool:
        """Return whether the circuit is still open, replacing the probe if it has timed out."""
        if not (probe := self._probe):
            return False
        request, sent_at = probe
        if _load_result(request) is not None:
            self._probe = None
        elif time.monotonic() - sent_at > PROBE_SECONDS:
            self.open(index, catalog)
        else:
            return True
        EncodeRequest.objects.filter(pk=request.pk).delete()
        return self._probe is not None


circuit_breaker = CircuitBreaker()


def is_blocked_by_transaction() -> bool:
    """SQLite has one write lock, so no worker can answer while the caller's transaction is open."""
    connection = connections[router.db_for_write(EncodeRequest)]
    return connection.vendor == "sqlite" and not connection.get_autocommit()


def call_worker(operation: str, index: ProductIndex, catalog: Catalog, payload: Arrays) -> Arrays:
    """Return the worker's result. It reads the request's row, which must therefore be committed."""
    if connections[router.db_for_write(EncodeRequest)].get_autocommit():
        return _send_and_wait(operation, index, catalog, payload)
    # A template tag runs inside the host view's transaction; a new thread has its own connection.
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(_send_and_wait, operation, index, catalog, payload)
        executor.submit(connections.close_all)
        return future.result()


def _send_and_wait(
    operation: str, index: ProductIndex, catalog: Catalog, payload: Arrays
) -> Arrays:
    error = QueryWorkerUnavailableError(f'No worker answers on the queue "{settings.QUERY_QUEUE}".')
    if circuit_breaker.check_open(index, catalog):
        raise error
    request = EncodeRequest.objects.create(payload=serialize_arrays(payload))
    timeout_seconds = settings.QUERY_SECONDS * OPERATIONS[operation].timeout_multiplier
    try:
        is_sent = _send_request(request, operation, index, catalog)
        serialized_result = _wait_for_result(request, timeout_seconds) if is_sent else None
    finally:
        request.delete()
    if serialized_result is None:
        logger.error("%s Text queries use keyword matching only; image queries fail.", error)
        circuit_breaker.open(index, catalog)
        raise error
    result = deserialize_arrays(serialized_result)
    if INVALID_IMAGE_KEY in result:
        code, _, message = decode_utf8(result[INVALID_IMAGE_KEY]).partition(" ")
        raise InvalidImageError(message, code)
    if UNAVAILABLE_KEY in result:
        raise QueryWorkerUnavailableError(decode_utf8(result[UNAVAILABLE_KEY]))
    return result


def handle_request(request_id: str, operation: str, index_name: str, version: str) -> None:
    """Run on the worker. The row no longer exists if the caller has timed out."""
    row = EncodeRequest.objects.filter(pk=request_id, result=None)
    if request := row.first():
        payload = deserialize_arrays(request.payload)
        result = _compute_result(operation, get_index(index_name), version, payload)
        row.update(result=serialize_arrays(result))


def _compute_result(operation: str, index: ProductIndex, version: str, payload: Arrays) -> Arrays:
    try:
        catalog = get_catalog(index)
        if (worker_version := OPERATIONS[operation].get_version(catalog)) != version:
            message = f'The worker has encoding version "{worker_version}"; expected "{version}".'
            return {UNAVAILABLE_KEY: encode_utf8(message)}
        return OPERATIONS[operation].run(index, catalog, payload)
    except InvalidImageError as error:
        return {INVALID_IMAGE_KEY: encode_utf8(f"{error.code} {error}")}
    except (EncoderUnavailable, IndexNotReadyError) as error:
        logger.error("The %s operation failed for index %s: %s", operation, index.name, error)
        return {UNAVAILABLE_KEY: encode_utf8(str(error))}


def _send_request(
    request: EncodeRequest, operation: str, index: ProductIndex, catalog: Catalog
) -> bool:
    args = [str(request.pk), operation, index.name, OPERATIONS[operation].get_version(catalog)]
    return broker.send_task(TASK_NAME, args, settings.QUERY_QUEUE)


def _wait_for_result(request: EncodeRequest, timeout_seconds: float) -> bytes | None:
    deadline, poll_seconds = time.monotonic() + timeout_seconds, POLL_SECONDS
    while time.monotonic() < deadline:
        time.sleep(poll_seconds)
        if (result := _load_result(request)) is not None:
            return result
        poll_seconds *= 1.1
    return None


def _load_result(request: EncodeRequest) -> bytes | None:
    result = EncodeRequest.objects.filter(pk=request.pk).values_list("result", flat=True).first()
    return None if result is None else bytes(result)
