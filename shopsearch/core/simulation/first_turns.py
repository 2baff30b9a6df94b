"""What a simulated user knows about the target, and the query or photo that they start with."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from shopsearch.core.arrays import Array, top_k_indices
from shopsearch.core.index.catalog import COLOR_FACET_NAMES, Catalog
from shopsearch.core.index.facet_table import PATH_SEPARATOR
from shopsearch.core.index.similarity import compute_distances
from shopsearch.core.ranking.likelihoods import PhotoEvidence, TextEvidence
from shopsearch.core.simulation.user import SimulatedResponse
from shopsearch.core.vision.color_and_mask import SILHOUETTE_SIZE
from shopsearch.core.vision.color_names import BASIC_COLORS
from shopsearch.core.vision.features import ImageFeatures, serialize_features

TYPING_SECONDS, PHOTO_SECONDS = 10.0, 15.0  # assumed
_CATEGORY_FACET_NAMES = ("category", "categories", "product_type", "type")
_PHOTO_NEIGHBOR_COUNT = 20


def describe_target(catalog: Catalog, row: int, rng: np.random.Generator) -> dict[str, list[str]]:
    """Return the facet values of `row`. A derived color is sampled from its probabilities."""
    table, target, facet_values = catalog.facet_table, catalog.get_candidates([row]), {}
    for name in table.value_counts:
        if table.is_derived(name):
            weights = table.get_memberships(target, name, list(BASIC_COLORS))[0][0].astype(float)
            facet_values[name] = [str(rng.choice(list(BASIC_COLORS), p=weights / weights.sum()))]
        elif values := table.get_present_values(target, name):
            facet_values[name] = values
    return facet_values


def simulate_query(
    facet_values: Mapping[str, Sequence[str]], encode_text: Callable[[str], Array] | None
) -> SimulatedResponse | None:
    """Type the target's color and category. Return None if it has neither."""
    words = [
        max(values, key=len).rpartition(PATH_SEPARATOR)[2].lower()
        for names in (COLOR_FACET_NAMES, _CATEGORY_FACET_NAMES)
        for name, values in facet_values.items()
        if name.casefold() in names
    ]
    return build_query_turn(" ".join(words), encode_text) if words else None


def build_query_turn(text: str, encode_text: Callable[[str], Array] | None) -> SimulatedResponse:
    evidence = TextEvidence(text, encode_text(text) if encode_text else None)
    return SimulatedResponse("text", evidence, TYPING_SECONDS)


def simulate_photo(catalog: Catalog, row: int, rng: np.random.Generator) -> SimulatedResponse:
    """Upload the image of one of the products that are most similar to `row`."""
    sample = catalog.reference_sample
    distances = compute_distances(catalog.get_candidates([row]), sample)[0]
    neighbors = sample.rows[top_k_indices(-distances, _PHOTO_NEIGHBOR_COUNT)]
    image = catalog.get_candidates(rng.choice(neighbors, 1))
    features = ImageFeatures(  # A photo query uses only the embedding and the color histogram.
        embeddings=image.embeddings,
        pooled_hidden_states=np.zeros((1, 1)),
        color_histograms=image.color_histograms,
        silhouettes=np.zeros((1, SILHOUETTE_SIZE**2)),
        shape_descriptors=np.zeros((1, 512), np.uint8),
    )
    evidence = PhotoEvidence(serialize_features(features)[0])
    return SimulatedResponse(PhotoEvidence.name, evidence, PHOTO_SECONDS)
