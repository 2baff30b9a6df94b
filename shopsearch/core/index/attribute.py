"""The interfaces through which a catalog reads learned attributes and concepts."""

from dataclasses import dataclass
from typing import Protocol

from shopsearch.core.arrays import Array
from shopsearch.core.index.snapshot import Segment

CONCEPT_FACET = "collection"


@dataclass(frozen=True, eq=False)
class Attribute:
    """A product's score is `embedding @ direction`, (d,), or its numeric value named `field`.

    `reliability` is the score's correlation with human judgments. With a `gate`, (d,), the
    attribute applies only where `embedding @ gate + gate_offset > 0`.
    """

    key: str
    direction: Array | None = None
    field: str | None = None
    reliability: float = 0.7
    gate: Array | None = None
    gate_offset: float = 0.0


class ConceptFacet(Protocol):
    @property
    def name(self) -> str: ...

    def get_member_mask(self, segment: Segment) -> Array:
        """Return which rows belong to the concept: (segment.row_count,) bool."""
