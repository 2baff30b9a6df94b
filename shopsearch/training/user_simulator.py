"""Simulated users for an index, with synthetic sketches and its measured response times."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from zlib import crc32

import numpy as np
from PIL import Image

from shopsearch.analytics.prompt_stats import get_prompt_stats
from shopsearch.core.arrays import Array
from shopsearch.core.dialogue import DEFAULT_SECONDS, DEFAULT_SKIP_RATES, SKIP_TURN_KIND
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.ranking.likelihoods import Evidence
from shopsearch.core.simulation.population import (
    SKILL_RANGE,
    TARGET_COUNTS,
    UserPopulation,
    select_targets,
)
from shopsearch.core.sketch.synthetic import synthesize_sketch
from shopsearch.core.vision.decoding import InvalidImageError
from shopsearch.images.files import iter_primary_images
from shopsearch.index import ProductIndex
from shopsearch.serving.behavior import load_shop_profile
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.serving.query_encoding.client import encode_texts
from shopsearch.serving.sketch_models import build_evidence, encode_sketch_image

MIN_SAMPLE_COUNT = 30  # Real prompts that a measurement needs before it replaces a default.
_MAX_SECONDS_PER_SKETCH, _MIN_SKETCH_COUNT = 0.4, 20  # CPU time; a slower processor makes fewer.


class UserSimulator:
    def __init__(self, index: ProductIndex, seed: int = 0) -> None:
        self.index, self.catalog, self._seed = index, get_catalog(index), seed
        scope_sets = (filter_products(self.catalog, scope) for scope in index.get_scopes())
        self.filtered_set = max(scope_sets, key=lambda filtered_set: filtered_set.group_count)
        self.prompt_seconds, self.skip_rates = _measure_prompt_costs(index)
        self.profile = load_shop_profile(index, self.catalog)
        self.encode_text = cache(lambda text: encode_texts(index, self.catalog, [text])[0])
        # Sketch encodings by split, then by product ID.
        self._encodings: dict[str, dict[str, dict[str, Array]]] = defaultdict(dict)

    def synthesize_sketches(self, split: str, count: int | None = None) -> Iterator[int]:
        """Sketch and encode the split's targets, yielding the running count after each."""
        rows = select_targets(self.filtered_set, split)[: count or TARGET_COUNTS[split]]
        encodings = self._encodings[split]
        ids = [id for id in map(self.filtered_set.get_product_id, rows) if id not in encodings]
        deadline = time.process_time() + _MAX_SECONDS_PER_SKETCH * len(ids) + 5
        for product_id, image in iter_primary_images(self.index, ids):
            rng = np.random.default_rng([self._seed, crc32(product_id.encode())])
            sketch = synthesize_sketch(image, rng, rng.uniform(*SKILL_RANGE)).convert("RGBA")
            with suppress(InvalidImageError):
                encodings[product_id] = encode_sketch_image(self.catalog, sketch)
            yield len(encodings)
            if (
                count is None
                and len(encodings) >= _MIN_SKETCH_COUNT
                and time.process_time() > deadline
            ):
                return

    def get_population(self, split: str) -> UserPopulation:
        """Return users whose targets are the products sketched so far."""
        sketches = {
            row: build_evidence(self.index, self.catalog, encoding)
            for product_id, encoding in sorted(self._encodings[split].items())
            if self.filtered_set.contains_product(product_id)
            and (row := self.catalog.get_row(product_id)) is not None
        }
        seed = 3 * self._seed + list(TARGET_COUNTS).index(split)
        return UserPopulation(
            self.filtered_set,
            sketches,
            self.prompt_seconds,
            self.skip_rates,
            seed,
            self.profile,
            self.encode_text,
        )

    def create_population(self, split: str, count: int | None = None) -> UserPopulation:
        deque(self.synthesize_sketches(split, count), maxlen=0)
        return self.get_population(split)

    def encode_sketch(self, image: Image.Image) -> Evidence:
        return build_evidence(self.index, self.catalog, encode_sketch_image(self.catalog, image))

    def export_checkpoint(self) -> dict[str, Array]:
        return {
            f"{split} {name} {product_id}": array
            for split, encodings in self._encodings.items()
            for product_id, encoding in encodings.items()
            for name, array in encoding.items()
        }

    def load_checkpoint(self, arrays: Mapping[str, Array]) -> None:
        for key, array in arrays.items():
            split, name, product_id = key.split(" ", 2)
            self._encodings[split].setdefault(product_id, {})[name] = array


def _measure_prompt_costs(index: ProductIndex) -> tuple[dict[str, float], dict[str, float]]:
    """Return the response time in seconds, and the skip rate, of each prompt kind."""
    prompt_seconds, skip_rates = DEFAULT_SECONDS.copy(), DEFAULT_SKIP_RATES.copy()
    skip_seconds = []
    for kind, stats in get_prompt_stats(index).items():
        if stats.answer_count >= MIN_SAMPLE_COUNT:
            prompt_seconds[kind] = max(stats.median_answer_seconds or 0, 1.0)
        if stats.shown_count >= MIN_SAMPLE_COUNT:
            skip_rates[kind] = stats.skip_rate or 0.0
        if stats.skip_count >= MIN_SAMPLE_COUNT:
            skip_seconds.append(max(stats.median_skip_seconds or 0, 1.0))
    if skip_seconds:
        prompt_seconds[SKIP_TURN_KIND] = float(np.mean(skip_seconds))
    return prompt_seconds, skip_rates
