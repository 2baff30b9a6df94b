"""Build the snapshot arrays that need no image: IDs, groups, offers, facets and text indexes."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.snapshot.documents import Document
from shopsearch.core.index.snapshot.files import to_named_arrays
from shopsearch.core.index.snapshot.inverted_index import InvertedIndexBuilder, SearchField
from shopsearch.core.index.snapshot.string_table import StringTableBuilder
from shopsearch.core.index.snapshot.terms import extract_terms
from shopsearch.core.tokenizer import normalize_product_code

HIDDEN, SOLD_OUT, IN_STOCK = 0, 1, 2


class _SparseColumn:
    def __init__(self) -> None:
        self.indices, self.values = array("i"), array("d")

    def set_value(self, index: int, value: float) -> None:
        self.indices.append(index)
        self.values.append(value)

    def to_dense(self, length: int, fill_value: float) -> Array:
        column = np.full(length, fill_value, np.float64)
        column[np.asarray(self.indices)] = self.values
        return column


class MetadataBuilder:
    def __init__(self) -> None:
        self._ids, self._group_keys, self._product_codes = (StringTableBuilder() for _ in range(3))
        self._indexes = {field: InvertedIndexBuilder() for field in SearchField}
        self._group_starts, self._document_rows = array("i"), array("i")
        self._facet_starts, self._facet_value_ids = array("q", [0]), array("i")
        self._facet_pairs: dict[tuple[str, str], int] = {}
        self._prices: dict[str, _SparseColumn] = defaultdict(_SparseColumn)
        self._stock_status: dict[str, _SparseColumn] = defaultdict(_SparseColumn)
        self._numeric_columns: dict[str, _SparseColumn] = defaultdict(_SparseColumn)

    def start_group(self, group_key: str) -> int:
        self._group_keys.add_string(group_key)
        self._group_starts.append(len(self._ids))
        return len(self._group_keys) - 1

    def add_appearance(self, row: int, variants: Sequence[Document]) -> None:
        for document in variants:
            self._add_document(row, document)
        for field, terms in extract_terms(variants).items():
            self._indexes[field].add_terms(row, terms)
        for name in {name for document in variants for name in document.numeric_values}:
            minimum = min(v.numeric_values[name] for v in variants if name in v.numeric_values)
            self._numeric_columns[name].set_value(row, minimum)

    def _add_document(self, row: int, document: Document) -> None:
        index = len(self._ids)
        self._ids.add_string(document.id)
        self._document_rows.append(row)
        for code in set(map(normalize_product_code, (document.id, *document.product_codes))):
            self._product_codes.add_string(code, index)
        self._facet_value_ids.extend(
            self._facet_pairs.setdefault((name, value), len(self._facet_pairs))
            for name, values in document.facets.items()
            for value in values
        )
        self._facet_starts.append(len(self._facet_value_ids))
        for scope, offer in document.offers.items():
            self._stock_status[scope].set_value(index, IN_STOCK if offer.in_stock else SOLD_OUT)
            self._prices[scope].set_value(index, np.nan if offer.price is None else offer.price)

    def build_numeric_values(self, row_count: int) -> Array:
        """Return (row_count, numeric fields), set on primary image rows and NaN elsewhere."""
        columns = [column.to_dense(row_count, np.nan) for column in self._numeric_columns.values()]
        return np.array(columns, np.float32).reshape(len(columns), row_count).T

    def build_arrays(self, row_mapping: Array) -> dict[str, Array]:
        document_count = len(self._ids)
        shape = (len(self._stock_status), document_count)
        stock = [column.to_dense(document_count, HIDDEN) for column in self._stock_status.values()]
        prices = [column.to_dense(document_count, np.nan) for column in self._prices.values()]
        arrays = {
            **to_named_arrays("ids", self._ids.build()),
            **to_named_arrays("groups", self._group_keys.build()),
            **to_named_arrays("codes", self._product_codes.build()),
            "group_starts": np.array([*self._group_starts, document_count], np.int32),
            "item_rows": row_mapping[np.asarray(self._document_rows)],
            "facet_starts": np.asarray(self._facet_starts),
            "facet_values": np.asarray(self._facet_value_ids),
            "stock": np.array(stock, np.uint8).reshape(shape),
            "prices": np.array(prices, np.float64).reshape(shape),
        }
        for field, builder in self._indexes.items():
            arrays |= to_named_arrays(field.value, builder.build(row_mapping))
        return arrays

    def build_manifest(self) -> dict[str, Any]:
        scopes, facets = list(self._stock_status), list(self._facet_pairs)
        return {"scopes": scopes, "facets": facets, "numbers": list(self._numeric_columns)}
