"""A synthetic catalog, with simulated episodes and queries to time on it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.catalogs import OUTPUT_DIRECTORY, load_zappos_documents
from benchmarks.common.synthetic_catalog import BATCH_SIZE, SyntheticCatalogGenerator
from benchmarks.common.timing import time_call
from shopsearch.core.arrays import Array, l2_normalize, top_k_indices
from shopsearch.core.attributes.vocabulary import get_adjective
from shopsearch.core.attributes.zero_shot import ZeroShotAttributeBuilder
from shopsearch.core.encoder import DEFAULT_ENCODER, get_encoder
from shopsearch.core.evaluation.baselines import make_schedule_selector
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import FilteredSet, filter_products
from shopsearch.core.index.filtering import Filter
from shopsearch.core.index.snapshot import Segment, write_snapshot
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods import Evidence, PhotoEvidence, TextEvidence
from shopsearch.core.ranking.results import PAGE_SIZE, get_ranked_rows
from shopsearch.core.simulation.episode import Episode, rollout
from shopsearch.core.simulation.perception import NoisyPerception
from shopsearch.core.simulation.user import SimulatedUser
from shopsearch.core.sketch.encoding import encode_sketch
from shopsearch.core.sketch.matching import build_sketch_evidence
from shopsearch.core.vision.decoding import decode_image
from shopsearch.core.vision.features import IMAGE_FEATURE_FORMAT, deserialize_features

EPISODE_COUNT = 20
ATTRIBUTES = "open pointy sporty comfortable high-heeled tall feminine light colorful".split()  # noqa: SIM905
TEXTS = [
    f"{color} {noun}"
    for color in ("red", "black", "white", "brown", "blue")
    for noun in ("stilettos", "cowboy footwear", "trainers", "thongs for the beach")
]


class Workload:
    """Its snapshot of `size` products is cached in benchmarks/out/."""

    def __init__(self, data_directory: Path, size: int) -> None:
        self.size, self._encoder = size, get_encoder(DEFAULT_ENCODER)
        self._sketch_directory = data_directory / "zappos" / "sketches"
        self._source_documents = load_zappos_documents(data_directory)
        directory = OUTPUT_DIRECTORY / f"synthetic-{size}-{IMAGE_FEATURE_FORMAT}"
        if not (directory / "meta.json").exists():
            documents = SyntheticCatalogGenerator(self._source_documents).generate_documents(size)
            write_snapshot(directory, documents, self._encoder.model_id)
        open_ms, segment = time_call(lambda: Segment.open(directory))
        size_gb = sum(path.stat().st_size for path in directory.iterdir()) / 1e9
        print(f"{size:,} synthetic products: {size_gb:.2f} GB, opened in {open_ms:.0f} ms")
        builder = ZeroShotAttributeBuilder.from_catalog(self._encoder, Catalog(segment))
        attributes = [builder.build_attribute(get_adjective(key)) for key in ATTRIBUTES]
        self.catalog = Catalog(segment, attributes=attributes)
        self.all_products = filter_products(self.catalog)
        self.rare_products = filter_products(self.catalog, filter=Filter({"range": ["rare"]}))

    def iter_batches(self) -> Iterator[Array]:
        """Yield the embeddings in document order."""
        segment = self.catalog.base
        for start in range(0, self.size, BATCH_SIZE):
            rows = segment.document_rows[start : start + BATCH_SIZE]
            yield l2_normalize(segment.get_embeddings(rows))

    def simulate_episodes(self, kinds: Sequence[str], turn_count: int) -> list[Episode]:
        """Each target is one of the top 10 `reference_sample` rows for a human-drawn sketch."""
        catalog, sample, rng = self.catalog, self.catalog.reference_sample, np.random.default_rng(1)
        selector = make_schedule_selector(kinds, ("pick", "question"))
        if set(kinds) == {"pick"}:
            selector = lambda episode: episode.candidates.get_prompt("pick")  # noqa: E731
        paths = sorted(self._sketch_directory.iterdir())[:: 600 // EPISODE_COUNT]
        episodes = []
        for seed, path in enumerate(paths[:EPISODE_COUNT]):
            image = decode_image(path.read_bytes(), keep_alpha=True)
            sketch = build_sketch_evidence(encode_sketch(image, self._encoder, catalog), catalog)
            scores = sketch.build_scorer([sketch], catalog)(sample)
            target = int(rng.choice(sample.rows[top_k_indices(scores, 10)]))
            user = SimulatedUser(target, NoisyPerception(catalog, rng), sketch, seed)
            states = rollout(Episode.start(self.all_products, user), selector)
            episodes.append(list(islice(states, turn_count))[-1])
        return episodes

    def clear_caches(self) -> None:
        """Simulate a web process that served none of the session's previous turns."""
        for owner in (self.catalog.centroids, self.catalog.all_candidates, self.catalog):
            owner.cache.clear()

    def build_queries(self) -> dict[str, list[tuple[Evidence, Array]]]:
        documents = self._source_documents[:: len(self._source_documents) // EPISODE_COUNT]
        images = [document.image_features[0] for document in documents]
        texts = zip(TEXTS, self._encoder.encode_texts(TEXTS), strict=True)
        return {
            "text": [(TextEvidence(text, embedding), embedding) for text, embedding in texts],
            "photo": [(PhotoEvidence(f), deserialize_features([f]).embeddings[0]) for f in images],
        }

    def measure_cold_ms(
        self, episodes: Sequence[Episode], function: Callable[[Episode], object]
    ) -> float:
        times = []
        for episode in episodes:
            self.clear_caches()
            times.append(time_call(partial(function, episode))[0])
        return float(np.median(times))


def compute_recall(products: FilteredSet, evidence_lists: Sequence[Sequence[Evidence]]) -> float:
    """Return the first page's mean recall, relative to a belief that scores every product."""
    overlaps = []
    for evidence in evidence_lists:
        exact_belief = Belief(products, evidence, max_candidates=products.catalog.row_count)
        products.catalog.all_candidates.cache.clear()
        rows = get_ranked_rows(Belief(products, evidence), PAGE_SIZE)
        overlaps.append(compute_overlap(rows, get_ranked_rows(exact_belief, PAGE_SIZE)))
    return float(np.mean(overlaps))


def compute_overlap(actual_ids: Any, expected_ids: Any) -> float:
    return float(np.isin(expected_ids, actual_ids).mean())
