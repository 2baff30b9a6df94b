"""The snapshot: an immutable set of arrays that holds all the data that a search reads."""

from shopsearch.core.index.snapshot.documents import Document, Offer
from shopsearch.core.index.snapshot.files import SNAPSHOT_FORMAT, InvalidSnapshotError
from shopsearch.core.index.snapshot.inverted_index import SearchField
from shopsearch.core.index.snapshot.segment import Segment
from shopsearch.core.index.snapshot.writer import has_current_terms, write_snapshot

__all__ = [
    "SNAPSHOT_FORMAT",
    "Document",
    "InvalidSnapshotError",
    "Offer",
    "SearchField",
    "Segment",
    "has_current_terms",
    "write_snapshot",
]
