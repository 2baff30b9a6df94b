"""The quantized columns that likelihoods read, with one row per image or per IVF centroid."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from shopsearch.core.arrays import Array


@dataclass(frozen=True)
class VectorTable:
    embeddings: Annotated[Array, "vectors"]  # (n, d) int8, centered on the catalog mean
    embedding_scales: Annotated[Array, "vector_scales"]  # (n,)
    norms: Annotated[Array, "lengths"]  # (n,) of the centered embeddings
    shape_descriptors: Annotated[Array, "shapes"]  # (n, SHAPE_DIM) int8
    shape_scales: Annotated[Array, "shape_scales"]  # (n,)
    similarity_features: Annotated[Array, "features"]  # (n, SIMILARITY_DIM) int8, primary image's
    similarity_scales: Annotated[Array, "feature_scales"]  # (n,)
    color_histograms: Annotated[Array, "colours"]  # (n, COLOR_BIN_COUNT) uint8
    numeric_values: Annotated[Array, "numbers"]  # (n, numeric fields), on primary image rows
    has_image: Annotated[Array, "pictured"]  # (n,) bool
    primary_image_rows: Annotated[Array, "covers"]  # (n,)
    log_priors: Annotated[Array, "log_priors"]  # (n,) the priors of an appearance's rows sum to 1


def quantize_rows(values: Array) -> tuple[Array, Array]:
    """Return int8 values (n, d) and scales (n,). Per-row scales never clip rows added later."""
    scales = (np.abs(values).max(axis=1, initial=1e-9) / 127).astype(np.float32)
    return np.rint(values / scales[:, None]).astype(np.int8), scales
