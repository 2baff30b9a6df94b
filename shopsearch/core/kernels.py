"""Numba kernels for the loops that NumPy cannot run without copying."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from shopsearch.core.arrays import Array

KERNELS: list["LazyKernel"] = []


class LazyKernel:
    """A `numba.njit` function that defers importing Numba until its first call."""

    def __init__(self, function: Callable[..., Array], options: dict[str, Any]) -> None:
        self.function, self._options = function, options
        KERNELS.append(self)

    @cached_property
    def dispatcher(self) -> Callable[..., Array]:
        from numba import njit

        return njit(**self._options)(self.function)

    def __call__(self, *args: Any) -> Array:
        return self.dispatcher(*args)


def lazy_jit(**options: Any) -> Callable[[Callable[..., Array]], LazyKernel]:
    return partial(LazyKernel, options=options)


@lazy_jit(fastmath=True, nogil=True)
def compute_row_dots(quantized: Array, scales: Array, rows: Array, queries: Array) -> Array:
    """Return (m, len(rows)) dot products of float32 `queries` (m, d) with int8 `quantized`."""
    dots = np.empty((len(queries), len(rows)), np.float32)
    for i in range(len(rows)):
        row = quantized[rows[i]]
        for q in range(len(queries)):
            query, total = queries[q], np.float32(0)
            for j in range(len(row)):
                total += row[j] * query[j]
            dots[q, i] = total * scales[rows[i]]
    return dots


@lazy_jit(nogil=True)
def filter_groups(
    groups: Array,
    group_starts: Array,
    facet_starts: Array,
    facet_value_ids: Array,
    value_bits: Array,
    is_selected: Array,
    required_bits: int,
    is_eligible: Array,
    in_price_range: Array,
    in_stock: Array,
    facet_mask: Array,
) -> Array:
    """Set `facet_mask` for eligible documents with a selected value of every required facet.

    Return, per facet value, the number of groups that would match if it were selected. The last
    element is the number of groups with a document in both `facet_mask` and `in_price_range`.
    """
    counts = np.zeros(len(is_selected) + 1, np.int64)
    last_counted_group = np.full(len(is_selected), -1, np.int64)
    for group in groups:
        has_match = False
        for document in range(group_starts[group], group_starts[group + 1]):
            if not is_eligible[document]:
                continue
            missing = required_bits
            for i in range(facet_starts[document], facet_starts[document + 1]):
                if missing and is_selected[facet_value_ids[i]]:
                    missing &= ~value_bits[facet_value_ids[i]]
            facet_mask[document] = missing == 0
            has_match |= missing == 0 and in_price_range[document]
            if not (in_price_range[document] and in_stock[document]) or missing & (missing - 1):
                continue
            for i in range(facet_starts[document], facet_starts[document + 1]):
                value_id = facet_value_ids[i]
                if not missing & ~value_bits[value_id] and last_counted_group[value_id] != group:
                    last_counted_group[value_id] = group
                    counts[value_id] += 1
        counts[-1] += has_match
    return counts
