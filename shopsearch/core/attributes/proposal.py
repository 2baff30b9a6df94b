"""Select built-in attributes for a catalog that declares none."""

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.attributes.vocabulary import get_builtin_adjectives
from shopsearch.core.attributes.zero_shot import ZeroShotAttributeBuilder
from shopsearch.core.index.attribute import Attribute

_MIN_COVERAGE, _MIN_RELIABILITY = 0.02, 0.5
_MAX_CORRELATION = 0.85  # with any attribute that is already selected


def propose_attributes(
    builder: ZeroShotAttributeBuilder, attribute_count: int = 10
) -> list[Attribute]:
    """Greedily select the `attribute_count` attributes that explain the most additional variance.

    A category for which no category-specific attribute was selected gets an additional one.
    """
    fractions, labels = builder.categories.fractions, builder.categories.labels
    pool: dict[str, Attribute] = {}
    scores: dict[str, dict[str, Array]] = {}  # by attribute key, then by category
    for adjective in get_builtin_adjectives():
        names = builder.get_present_categories(adjective.categories)
        if sum(fractions[name] for name in names) < _MIN_COVERAGE:
            continue
        if (attribute := builder.build_attribute(adjective)).reliability >= _MIN_RELIABILITY:
            pool[attribute.key] = attribute
            scores[attribute.key] = {
                name: _standardize(builder.embeddings[labels == name] @ attribute.direction)
                for name in names
            }
    selected: list[Attribute] = []

    def compute_utility(key: str) -> float:
        total = 0.0
        for name, values in scores[key].items():
            others = [scores[other.key][name] for other in selected if name in scores[other.key]]
            novelty = _compute_novelty(values, others)
            total += np.sqrt(fractions[name]) * novelty / (1 + 0.2 * len(others))
        return total * pool[key].reliability ** 2

    while pool and len(selected) < attribute_count:
        if compute_utility(best := max(pool, key=compute_utility)) <= 0:
            break
        selected.append(pool.pop(best))
    for name, fraction in fractions.items():
        specific_keys = [key for key in scores if list(scores[key]) == [name]]
        if fraction >= _MIN_COVERAGE and specific_keys and pool.keys() >= set(specific_keys):
            selected.append(pool.pop(max(specific_keys, key=compute_utility)))
    return selected


def _standardize(scores: Array) -> Array:
    return (scores - scores.mean()) / max(scores.std(), 1e-6)


def _compute_novelty(scores: Array, others: list[Array]) -> float:
    """Return the variance of `scores` that the most correlated of `others` leaves unexplained.

    It is estimated from the mean absolute deviation, so that a few outliers do not dominate.
    """
    r = max((abs(scores @ other) / len(scores) for other in others), default=0.0)
    return 0.0 if r > _MAX_CORRELATION else float(np.abs(scores).mean() ** 2 * (1 - r**2))
