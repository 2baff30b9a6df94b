"""Ranking latency, against the fastest faiss and Qdrant settings with the same recall."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any

import faiss
import numpy as np

from benchmarks.common import qdrant
from benchmarks.common.timing import measure_median_ms, print_comparison
from benchmarks.performance.core.workload import Workload, compute_overlap, compute_recall
from shopsearch.core.arrays import Array
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods import Evidence, PickEvidence
from shopsearch.core.ranking.results import PAGE_SIZE, get_ranked_ids

HNSW_EF_VALUES = (24, 32, 48, 64, 96, 128, 192, 256, 512, 1024, 2048)


def measure_reranking(workload: Workload, shard: Any) -> None:
    episodes, products = workload.simulate_episodes(["pick"], 10), workload.all_products
    elapsed_ms = workload.measure_cold_ms(
        episodes, lambda episode: _rank_first_page(products, episode.belief.evidence)
    )
    queries = []
    for episode in episodes[:8]:
        picks = [pick for pick in episode.belief.evidence if isinstance(pick, PickEvidence)]
        row_lists = [np.array([p.row, *(r for r in p.shown_rows if r != p.row)]) for p in picks]
        embeddings = [workload.catalog.get_candidates(rows).embeddings for rows in row_lists]
        queries.append(qdrant.build_discover_query([(e[0], e[1:]) for e in embeddings]))
    qdrant_ms, qdrant_recall = _tune_qdrant(shard, queries, 0.95, only_rare=False)
    recall = compute_recall(products, [episode.belief.evidence for episode in episodes])
    label = f"Reranking after ten picks at {workload.size:,}"
    note = f"recall {recall:.1%} against {qdrant_recall:.1%}"
    print_comparison(label, elapsed_ms, "Qdrant discovery", qdrant_ms, note)


def measure_single_queries(workload: Workload, flat_index: Any, shard: Any) -> None:
    """Each engine's recall is relative to its own exact ranking, since their scores differ."""
    description = f"IVF{int(workload.size**0.5)},SQ8"
    ivf_index = faiss.index_factory(flat_index.d, description, faiss.METRIC_INNER_PRODUCT)
    ivf_index.train(np.vstack(list(islice(workload.iter_batches(), 8))))
    for batch in workload.iter_batches():
        ivf_index.add(batch)
    bitmap = np.packbits(np.arange(workload.size) % 100 == 0, bitorder="little")
    for kind, pairs in workload.build_queries().items():
        evidence_lists = [[evidence] for evidence, _ in pairs]
        embeddings = [embedding for _, embedding in pairs]
        for products in (workload.all_products, workload.rare_products):
            only_rare = products is workload.rare_products
            selector = faiss.IDSelectorBitmap(bitmap) if only_rare else None
            search_flat = partial(_search_faiss, flat_index, faiss.SearchParameters(sel=selector))
            exact_results = list(map(search_flat, embeddings))
            recall = compute_recall(products, evidence_lists)
            workload.clear_caches()
            elapsed_ms = measure_median_ms(partial(_rank_first_page, products), evidence_lists)
            ivf_params = [faiss.SearchParametersIVF(nprobe=2**n, sel=selector) for n in range(11)]
            searchers = [*(partial(_search_faiss, ivf_index, p) for p in ivf_params), search_flat]
            baselines = {"faiss": _tune_baseline(searchers, embeddings, exact_results, recall)}
            if shard is not None:
                queries = list(map(qdrant.build_nearest_query, embeddings))
                baselines["Qdrant"] = _tune_qdrant(shard, queries, recall, only_rare)
            for name, (baseline_ms, baseline_recall) in baselines.items():
                label = f"One {kind} search at {workload.size:,}{', 1% filter' * only_rare}"
                note = f"recall {recall:.1%} against {baseline_recall:.1%}"
                print_comparison(label, elapsed_ms, name, baseline_ms, note)


def _rank_first_page(filtered_set: FilteredSet, evidence: Sequence[Evidence]) -> object:
    return get_ranked_ids(Belief(filtered_set, evidence), 0, PAGE_SIZE)


def _search_faiss(index: Any, params: Any, embedding: Array) -> Array:
    return np.asarray(index.search(embedding[None], PAGE_SIZE, params=params)[1][0])


def _tune_qdrant(
    shard: Any, queries: Sequence[Any], target_recall: float, only_rare: bool
) -> tuple[float, float]:
    search = partial(qdrant.search_shard, shard, limit=PAGE_SIZE, only_rare=only_rare)
    searchers = [partial(search, hnsw_ef=ef) for ef in HNSW_EF_VALUES]
    exact_results = [search(query, exact=True) for query in queries]
    return _tune_baseline(searchers, queries, exact_results, target_recall)


def _tune_baseline(
    searchers: Sequence[Callable[[Any], Any]],
    queries: Sequence[Any],
    exact_results: Sequence[Any],
    target_recall: float,
) -> tuple[float, float]:
    """Return the latency and recall of the first searcher to reach `target_recall`, or the last."""
    for search in searchers:
        overlaps = map(compute_overlap, map(search, queries), exact_results, strict=True)
        recall = float(np.mean(list(overlaps)))
        if recall >= min(target_recall, 0.99):
            break
    return measure_median_ms(search, queries), recall
