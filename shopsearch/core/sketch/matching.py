"""Convert a sketch encoding to evidence, applying trained parameters if there are any."""

from collections.abc import Mapping

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods.sketch import GeneratedImageSvm, SketchEvidence
from shopsearch.core.sketch import keys
from shopsearch.core.vision.descriptor import build_shape_queries, mirror_descriptors

ORIENTATION_THRESHOLD = 0.97  # At or below this probability, both orientations are scored.
WHITENING_EXPONENT = 0.1  # Fitted on the `tune` sketches of the Zappos shoes.


def build_sketch_evidence(
    encoding: Mapping[str, Array], catalog: Catalog, parameters: Mapping[str, Array] | None = None
) -> SketchEvidence:
    """`encoding` is from `encode_sketch` or `render_sketch`; `parameters` from `SketchTrainer`."""
    parameters = parameters or {}
    spatial, embedding = (encoding[k].astype(np.float32) for k in (keys.SPATIAL, keys.EMBEDDING))
    if parameters:
        spatial = (spatial - parameters[keys.SPATIAL]) @ parameters[keys.SPATIAL_TRANSFORM]
        embedding = (embedding - parameters[keys.EMBEDDING]) @ parameters[keys.EMBEDDING_TRANSFORM]
    probability = float(encoding.get(keys.ORIENTATION_PROBABILITY, 1))
    orientations = (1.0,) if probability > ORIENTATION_THRESHOLD else (probability, 1 - probability)
    descriptors = np.stack([spatial, mirror_descriptors(spatial)][: len(orientations)])
    svm, weight = None, float(parameters.get(keys.GENERATED_WEIGHT, 0))
    if weight and (vectors := encoding.get(keys.SUPPORT_VECTORS)) is not None:
        svm = GeneratedImageSvm(vectors, encoding[keys.DUAL_COEFFICIENTS], weight)
    return SketchEvidence(
        whiten_queries(build_shape_queries(descriptors), catalog),
        orientations,
        embedding,
        hubness_query=parameters.get(keys.HUBNESS),
        valid_sketch_probability=float(encoding.get(keys.VALID_PROBABILITY, 1)),
        color_histogram=encoding.get(keys.COLOR_HISTOGRAM),
        color_confidence=float(encoding.get(keys.COLOR_CONFIDENCE, 0)),
        svm=svm,
    )


def whiten_queries(queries: Array, catalog: Catalog) -> Array:
    """Downweight the catalog's high-variance shape components, which would dominate the score."""
    axes = catalog.projection.shape_components
    if not axes.size or not len(catalog.reference_sample):
        return queries

    def compute_weights() -> Array:
        variances = np.square(catalog.reference_sample.shape_descriptors).mean(axis=0)
        return (variances + 0.1 / len(variances)) ** -WHITENING_EXPONENT

    weights = catalog.cache.get_or_compute("shape whitening", compute_weights)
    return queries @ axes * weights @ axes.T
