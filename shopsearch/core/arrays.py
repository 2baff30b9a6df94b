"""The array type and the array operations that the core shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def l2_normalize(vectors: Array) -> Array:
    """Scale `vectors` to unit norm along the last axis, as float32. Zero vectors stay zero."""
    vectors = np.asarray(vectors, np.float32)
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def softmax(logits: Array, axis: int = -1) -> Array:
    weights: Array = np.exp(logits - logits.max(axis=axis, keepdims=True))
    weights /= weights.sum(axis=axis, keepdims=True)
    return weights


def compute_entropy(probabilities: Array, axis: int = -1) -> Array:
    """Return the Shannon entropy along `axis`, in nats."""
    entropy: Array = -(probabilities * np.log(probabilities + 1e-30)).sum(axis=axis)
    return entropy


def top_k_indices(values: Array, k: int) -> Array:
    """Return the indices of the `k` largest `values`, descending; the lower index wins a tie."""
    if k >= len(values):
        return np.argsort(-values, kind="stable")
    if k <= 0:
        return np.zeros(0, np.intp)
    indices = np.flatnonzero(values >= np.partition(values, -k)[-k])
    return indices[np.argsort(-values[indices], kind="stable")][:k]


def concatenate_ranges(starts: Array, stops: Array) -> Array:
    """Return the concatenation of `range(starts[i], stops[i])` over all i."""
    lengths = (stops - starts).astype(np.int64)
    offsets: Array = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    return offsets + np.arange(len(offsets))


def is_in_sorted(values: Array, sorted_array: Array) -> Array:
    """Return `np.isin(values, sorted_array)` by binary search, without copying `sorted_array`."""
    if not len(sorted_array):
        return np.zeros(len(values), bool)
    indices = sorted_array.searchsorted(values.astype(sorted_array.dtype, copy=False))
    return np.asarray(sorted_array.take(indices, mode="clip") == values)
