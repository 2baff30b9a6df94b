"""Load libraries, models and catalogs at process start, so that the first search is fast."""

import gc
import logging
from collections.abc import Callable
from importlib import import_module

import numpy as np
from django.db import DatabaseError, connections
from django.urls import get_resolver
from PIL import Image, ImageDraw
from threadpoolctl import threadpool_limits

from shopsearch.conf import settings
from shopsearch.core.encoder import EncoderUnavailable
from shopsearch.core.encoder.download import get_model_directory
from shopsearch.core.encoder.memory import limit_malloc_arenas, release_freed_memory
from shopsearch.core.encoder.preprocessing import load_tokenizer
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.index.snapshot import Document, Segment
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods import Evidence, PhotoEvidence, TextEvidence
from shopsearch.core.text.spelling import correct_spelling
from shopsearch.exceptions import IndexNotReadyError
from shopsearch.index import ProductIndex, get_indexes
from shopsearch.serving import sketch_models
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.serving.query_encoding import operations
from shopsearch.serving.query_encoding.operations import IMAGE_KEY, OPERATIONS, Arrays
from shopsearch.sessions.presentation.explanations import serialize_explanation
from shopsearch.sessions.presentation.state import serialize_state
from shopsearch.sessions.service import create_search, run_search
from shopsearch.sessions.types import TurnInput
from shopsearch.storage.index_state import load_index_state

logger = logging.getLogger(__name__)

MAX_WARM_UP_SCOPES = 4  # A process caches the filter masks of only a few scopes.
MISSPELLED_TERM = "yelllow"  # Correcting it loads the dictionaries.


def preload() -> None:
    """Load what forked workers can share. It runs no model and leaves no thread or connection."""
    limit_malloc_arenas()
    get_resolver().url_patterns  # noqa: B018  Imports every view.
    import_module("numba")
    # The real catalog would open the storage.
    catalog = Catalog(Segment.build([Document("id", "group", "yellow")], ""))
    correct_spelling(MISSPELLED_TERM, filter_products(catalog))
    if not settings.QUERY_QUEUE:
        import_module("cv2")
        _apply_to_indexes(_load_model_libraries)
    for connection in connections.all(initialized_only=True):
        if connection.settings_dict["OPTIONS"].get("pool"):
            connection.close_pool()  # type: ignore[attr-defined]
    gc.collect()
    release_freed_memory()
    gc.freeze()  # Otherwise a worker's garbage collector triggers copy-on-write for every object.


def warm_up() -> bool:
    """Warm up a web process after it has forked. Return whether every index is searchable."""
    is_ready = _apply_to_indexes(warm_up_index)
    # A turn's matrices are small, and BLAS threads that contend for a core double its latency.
    threadpool_limits(1, "blas")
    release_freed_memory()
    return is_ready


def warm_up_worker() -> bool:
    """Warm up the worker that consumes `QUERY_QUEUE`."""
    return _apply_to_indexes(_run_models)


def warm_up_index(index: ProductIndex) -> None:
    """Open the snapshot, load the models unless `QUERY_QUEUE` is set, and compile the kernels."""
    evidence = [] if settings.QUERY_QUEUE else _run_models(index)
    for scope in list(index.get_scopes())[:MAX_WARM_UP_SCOPES]:
        search = create_search(index, scope)
        turns = [TurnInput("filter", {"min_price": 0.0})]
        if ids := run_search(search).product_ids:
            turns.append(TurnInput("like", {"product": ids[0]}))
            turns.append(TurnInput("pick", {"product": ids[0], "among": ids}))
        result = run_search(search, turns)
        serialize_state(result)
        if result.product_ids:
            serialize_explanation(result.state, result.product_ids[0])
        Belief(result.state.filtered_set, evidence)
        correct_spelling(MISSPELLED_TERM, result.state.filtered_set)


def _run_models(index: ProductIndex) -> list[Evidence]:
    catalog = get_catalog(index)
    sketch = Image.new("RGBA", (128, 128), "white")
    ImageDraw.Draw(sketch).polygon([(10, 90), (118, 90), (100, 30), (70, 60)], outline="black")
    pixels = np.asarray(sketch)

    def run_operation(name: str, payload: Arrays) -> Arrays:
        return OPERATIONS[name].run(index, catalog, payload)

    sketch_encoding = run_operation("sketch", {IMAGE_KEY: pixels})
    rendered_encoding = run_operation("render", {IMAGE_KEY: pixels, **sketch_encoding})
    rendered_encoding.pop(IMAGE_KEY, None)
    text_result = run_operation("text", {operations.TEXTS_KEY: operations.encode_utf8('["shoe"]')})
    photo_result = run_operation("photo", {IMAGE_KEY: pixels[..., :3]})
    return [
        TextEvidence("shoe", text_result[operations.EMBEDDINGS_KEY][0]),
        PhotoEvidence(photo_result[operations.FEATURES_KEY].tobytes()),
        sketch_models.build_evidence(index, catalog, rendered_encoding or sketch_encoding),
    ]


def _load_model_libraries(index: ProductIndex) -> None:
    state = load_index_state(index)
    if state.encoder_id:
        load_tokenizer(get_model_directory(state.encoder_id).resolve())
    if sketch_models.GENERATOR_ARTIFACT in state.artifacts:
        import_module("shopsearch.core.sketch.gan.inference")
        import_module("sklearn.svm")


def _apply_to_indexes(function: Callable[[ProductIndex], object]) -> bool:
    """Log failures instead of raising: the process must start, so that the admin can show them."""
    is_ready = True
    for index in get_indexes():
        try:
            function(index)
        except (IndexNotReadyError, EncoderUnavailable, DatabaseError) as error:
            logger.warning("Index %s was not warmed up: %s", index.name, error)
            is_ready = False
    for connection in connections.all(initialized_only=True):
        if not connection.in_atomic_block:  # No request on this thread will close it.
            connection.close()
    return is_ready
