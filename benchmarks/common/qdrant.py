"""The Qdrant engine, in process, as the baseline for pick feedback."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import qdrant_edge as q

from shopsearch.core.arrays import Array

Picks = Sequence[tuple[Array, Array]]  # per turn, the picked vector (d,) and the rejected (n, d)


def create_shard(
    directory: Path, batches: Iterable[Array], dim: int, *, use_hnsw: bool = False
) -> q.EdgeShard:
    """Point IDs are sequential, and `rare` is 1 on every hundredth. HNSW uses int8 vectors."""
    directory.mkdir(parents=True)
    int8 = q.ScalarQuantizationConfig(q.ScalarType.Int8, always_ram=True) if use_hnsw else None
    config = q.EdgeConfig(q.EdgeVectorParams(dim, q.Distance.Cosine), quantization_config=int8)
    shard, point_count = q.EdgeShard.create(str(directory), config), 0
    shard.update(q.UpdateOperation.create_field_index("rare", q.PayloadSchemaType.Integer))
    for batch in batches:
        points = [
            q.Point(point_id, vector, {"rare": int(point_id % 100 == 0)})
            for point_id, vector in enumerate(batch.tolist(), point_count)
        ]
        shard.update(q.UpdateOperation.upsert_points(points))
        point_count += len(points)
    if use_hnsw:
        shard.optimize()
    return shard


def search_shard(
    shard: q.EdgeShard, query: Any, limit: int, only_rare: bool = False, **params: Any
) -> list[int]:
    condition = q.Filter([q.FieldCondition("rare", q.MatchValue(1))]) if only_rare else None
    request = q.QueryRequest(limit, query=query, filter=condition, params=q.SearchParams(**params))
    return [int(point.id) for point in shard.query(request)]


def build_nearest_query(vector: Array) -> Any:
    return q.Query.Nearest(vector.tolist())


def build_discover_query(picks: Picks) -> Any:
    target = _stack_picked(picks).mean(axis=0).tolist()
    return q.Query.Discover(q.DiscoverQuery(target, _build_pairs(picks)))


def _stack_picked(picks: Picks) -> Array:
    return np.array([picked for picked, _ in picks])


def _stack_rejected(picks: Picks) -> Array:
    return np.concatenate([rejected for _, rejected in picks])


def _build_pairs(picks: Picks) -> list[q.ContextPair]:
    return [
        q.ContextPair(picked.tolist(), vector)
        for picked, rejected in picks
        for vector in rejected.tolist()
    ]


def _build_feedback_query(picks: Picks, weight: float) -> Any:
    picked, rejected = picks[-1]
    items = [q.FeedbackItem(picked.tolist(), 1), *(q.FeedbackItem(v, 0) for v in rejected.tolist())]
    target = _stack_picked(picks).mean(axis=0).tolist()
    strategy = q.NaiveFeedbackStrategy(1, 1, weight)
    return q.Query.FeedbackNaive(q.FeedbackNaiveQuery(target, items, strategy))


QUERY_BUILDERS: dict[str, Callable[[Picks], Any]] = {
    # Qdrant's server computes this vector for its default recommend strategy.
    "recommend average": lambda picks: build_nearest_query(
        2 * _stack_picked(picks).mean(axis=0) - _stack_rejected(picks).mean(axis=0)
    ),
    "recommend best score": lambda picks: q.Query.RecommendBestScore(
        q.RecommendQuery(_stack_picked(picks).tolist(), _stack_rejected(picks).tolist())
    ),
    "recommend sum of picks": lambda picks: q.Query.RecommendSumScores(
        q.RecommendQuery(_stack_picked(picks).tolist(), [])
    ),
    "discover": build_discover_query,
    "discover from last": lambda picks: q.Query.Discover(
        q.DiscoverQuery(picks[-1][0].tolist(), _build_pairs(picks))
    ),
    "context": lambda picks: q.Query.Context(q.ContextQuery(_build_pairs(picks))),
    "feedback 0.03": partial(_build_feedback_query, weight=0.03),
    "feedback 0.15": partial(_build_feedback_query, weight=0.15),
}
