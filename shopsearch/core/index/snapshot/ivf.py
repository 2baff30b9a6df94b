"""Partition rows into the clusters of an IVF index, by hierarchical k-means."""

import numpy as np

from shopsearch.core.arrays import Array, top_k_indices

TARGET_CLUSTER_SIZE = 160
_BRANCHING_FACTOR, _KMEANS_ITERATIONS = 64, 10
_REFINEMENT_ITERATIONS, _NEIGHBOR_COUNT = 4, 256


def build_clusters(features: Array, rows: Array) -> list[Array]:
    """Partition `rows` by `features[rows]` into arrays of about TARGET_CLUSTER_SIZE rows."""
    clusters = _split_rows(features, rows)
    for _ in range(_REFINEMENT_ITERATIONS * (len(clusters) > _BRANCHING_FACTOR)):
        clusters = _refine_clusters(features, clusters)
    return clusters


def _refine_clusters(features: Array, clusters: list[Array]) -> list[Array]:
    """Reassign each row to the nearest neighboring centroid, which may be in another subtree."""
    centroids = np.array([features[rows].mean(axis=0, dtype=np.float32) for rows in clusters])
    half_squared_norms, assignments = np.square(centroids).sum(axis=1) / 2, []
    for i, rows in enumerate(clusters):
        neighbors = top_k_indices(centroids @ centroids[i] - half_squared_norms, _NEIGHBOR_COUNT)
        # Duplicate images give equal centroids, whose clusters would otherwise merge.
        neighbors = np.append(i, neighbors[(centroids[neighbors] != centroids[i]).any(axis=1)])
        points = features[rows].astype(np.float32)
        assignments.append(neighbors[_assign_points(points, centroids[neighbors])])
    labels = np.concatenate(assignments)
    order = labels.argsort(kind="stable")
    return np.split(np.concatenate(clusters)[order], np.flatnonzero(np.diff(labels[order])) + 1)


def _split_rows(features: Array, rows: Array) -> list[Array]:
    """Apply k-means recursively until no cluster exceeds twice TARGET_CLUSTER_SIZE."""
    rng = np.random.default_rng(0)
    clusters, pending = [], [rows] if len(rows) else []
    while pending:
        cluster = pending.pop()
        if len(cluster) <= 2 * TARGET_CLUSTER_SIZE:
            clusters.append(cluster)
            continue
        k = min(_BRANCHING_FACTOR, len(cluster) // TARGET_CLUSTER_SIZE + 1)
        sample = rng.choice(cluster, min(len(cluster), 256 * k), replace=False)
        centroids = _fit_kmeans(features[sample].astype(np.float32), k)
        chunks = np.array_split(cluster, len(cluster) // 65536 + 1)
        labels = np.concatenate([_assign_points(features[chunk], centroids) for chunk in chunks])
        if labels.min() == labels.max():  # k-means cannot separate duplicate images.
            labels = np.arange(len(cluster)) % k
        pending.extend(cluster[labels == label] for label in np.unique(labels))
    return clusters


def _fit_kmeans(points: Array, k: int) -> Array:
    centroids = points[:k].copy()
    for _ in range(_KMEANS_ITERATIONS):
        one_hot = (_assign_points(points, centroids) == np.arange(k)[:, None]).astype(np.float32)
        sizes = one_hot.sum(axis=1, keepdims=True)
        centroids = np.where(sizes > 0, one_hot @ points / np.maximum(sizes, 1), centroids)
    return centroids


def _assign_points(points: Array, centroids: Array) -> Array:
    return np.asarray((points @ centroids.T - np.square(centroids).sum(axis=1) / 2).argmax(axis=1))
