"""The indexed data of one product variant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class Offer:
    price: float | None = None
    in_stock: bool = True


@dataclass(frozen=True)
class Document:
    """One variant. It is hidden in any scope that `offers` lacks; "" is the default scope."""

    id: str
    group_key: str
    title: str
    text: str = ""
    product_codes: Sequence[str] = ()
    facets: Mapping[str, Sequence[str]] = field(default_factory=dict)
    numeric_values: Mapping[str, float] = field(default_factory=dict)
    offers: Mapping[str, Offer] = field(default_factory=lambda: {"": Offer()})
    image_features: Sequence[bytes] = ()
    translated_titles: Sequence[str] = ()
    translated_labels: Sequence[str] = ()  # of facet values

    @classmethod
    def from_json(cls, record: Mapping[str, Any], group_key: str, images: Sequence[bytes]) -> Self:
        """Build a document from its stored `record` and the serialized features of its `images`."""
        offers = {scope: Offer(*offer) for scope, offer in record["offers"].items()}
        product_id, title, text = record["id"], record["title"], record["text"]
        codes, facets, numeric_values = record["codes"], record["facets"], record["numbers"]
        return cls(
            product_id,
            group_key,
            title,
            text,
            codes,
            facets,
            numeric_values,
            offers,
            images,
            record.get("translated_titles", ()),
            record.get("translated_labels", ()),
        )
