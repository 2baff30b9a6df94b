"""Core catalogs built from the synthetic shoes."""

from dataclasses import replace

import numpy as np

from benchmarks.common.synthetic_catalog import SyntheticCatalogGenerator
from shopsearch.core.index.attribute import Attribute
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.snapshot import Segment
from shopsearch.core.vision.features import deserialize_features


def fit_ground_truth_attributes(shoes):
    """Fit heel and shaft height by ridge regression on the generator's parameters."""
    embeddings = deserialize_features([shoe.features for shoe in shoes]).embeddings
    centered = embeddings - embeddings.mean(axis=0)
    ridge = centered.T @ np.linalg.inv(centered @ centered.T + 0.05 * np.eye(len(shoes)))
    return [
        Attribute(key, ridge @ [getattr(shoe, key) for shoe in shoes], reliability=0.9)
        for key in ("heel", "shaft")
    ]


def build_documents(shoes):
    """Return one document per shoe, with the shoe's ID as both its ID and its group key."""
    return [replace(shoe.documents[0], id=shoe.id, group_key=shoe.id) for shoe in shoes]


def build_small_catalog(shoes):
    documents = build_documents(shoes)
    return Catalog(Segment.build(documents, "e"), attributes=fit_ground_truth_attributes(shoes))


def build_synthetic_catalog(shoes, product_count):
    documents = SyntheticCatalogGenerator([shoe.documents[0] for shoe in shoes]).generate_documents(
        product_count
    )
    return Catalog(Segment.build(documents, "e"), attributes=fit_ground_truth_attributes(shoes))
