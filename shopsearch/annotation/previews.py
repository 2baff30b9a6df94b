"""A catalog sample sorted by a topic's score, for visual inspection."""

from dataclasses import dataclass

import numpy as np

from shopsearch.annotation.loaders import build_attribute, build_concept
from shopsearch.core.arrays import Array
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.normalization import AttributeNormalizer
from shopsearch.models import Topic, TopicModel


@dataclass(frozen=True)
class TopicPreview:
    catalog: Catalog
    rows: Array  # The rows that the topic applies to, by ascending score.
    coverage: float  # The fraction of products that an attribute applies to or a concept contains.
    member_count: int = 0  # A concept's members are the last `member_count` rows.

    def select_quantile_ids(self, quantile_count: int, group_size: int = 1) -> list[list[str]]:
        """Return groups of product IDs at evenly spaced ranks, including both extremes."""
        row_count = len(self.rows)
        group_size = max(1, min(group_size, row_count // quantile_count))
        starts = np.linspace(0, row_count - group_size, min(quantile_count, row_count)).astype(int)
        return [self._get_ids(self.rows[start : start + group_size]) for start in starts]

    def select_boundary_ids(self, group_size: int) -> list[list[str]]:
        """Return the IDs of a concept's top members, bottom members and top non-members."""
        members, non_members = np.split(self.rows[::-1], [self.member_count])
        groups = members[:group_size], members[group_size:][-group_size:], non_members[:group_size]
        return [self._get_ids(rows) for rows in groups]

    def _get_ids(self, rows: Array) -> list[str]:
        return [self.catalog.get_product_id(row) for row in rows]


def build_preview(catalog: Catalog, topic: Topic, model: TopicModel | None) -> TopicPreview | None:
    """Return None if `catalog` is empty or `topic` has not been fitted."""
    sample = catalog.reference_sample
    if not len(sample):
        return None
    if not topic.is_concept:
        if (attribute := build_attribute(topic, model)) is None:
            return None
        scores = AttributeNormalizer(attribute, sample).compute_scores(sample)
        is_applicable = ~np.isnan(scores)
        rows = sample.rows[is_applicable][scores[is_applicable].argsort()]
        return TopicPreview(catalog, rows, is_applicable.mean())
    if model is None:
        return None
    concept = build_concept(model)
    scores, is_member = (
        np.concatenate([compute(segment) for segment in catalog.segments])[sample.rows]
        for compute in (concept.compute_scores, concept.get_member_mask)
    )
    rows = sample.rows[np.lexsort((scores, is_member))]
    return TopicPreview(catalog, rows, is_member.mean(), is_member.sum())
