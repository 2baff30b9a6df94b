from dataclasses import replace

import numpy as np
import pytest

from shopsearch.core.attributes.classifier import Hyperplane, LearnedConcept
from shopsearch.core.dialogue import select_next_prompt
from shopsearch.core.index.attribute import Attribute
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.index.snapshot import Document, InvalidSnapshotError, Segment, write_snapshot
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods import LikeEvidence, PhotoEvidence, TextEvidence
from shopsearch.core.ranking.results import get_ranked_ids
from tests.support.catalogs import build_documents


def get_top_ids(catalog, *evidence, count=1):
    return get_ranked_ids(Belief(filter_products(catalog), evidence), 0, count)


def test_snapshot_round_trip(tmp_path, shoes):
    write_snapshot(tmp_path, build_documents(shoes), "encoder")
    catalog = Catalog(Segment.open(tmp_path))
    assert {id for id, _ in catalog.iter_products()} == {shoe.id for shoe in shoes}
    assert get_top_ids(catalog, PhotoEvidence(shoes[7].features)) == [shoes[7].id]


def test_truncating_any_file_raises_invalid_snapshot(tmp_path, shoes):
    write_snapshot(tmp_path, build_documents(shoes[:5]), "encoder")
    for path in tmp_path.iterdir():
        content = path.read_bytes()
        path.write_bytes(content[:-1])
        with pytest.raises(InvalidSnapshotError):
            Segment.open(tmp_path)
        path.write_bytes(content)


def test_size_variants_do_not_change_ranks(shoes):
    documents = build_documents(shoes)
    size_variants = [replace(documents[3], id=f"size-{n}") for n in range(30)]
    catalogs = [
        Catalog(Segment.build(subset, "e"))
        for subset in (documents, [*documents[:4], *size_variants, *documents[4:]])
    ]
    before, after = (
        [
            c.get_group_key(id)
            for id in get_top_ids(c, LikeEvidence(c.get_row(shoes[20].id)), count=80)
        ]
        for c in catalogs
    )
    assert before == after


def test_secondary_image_matches_a_photo_query(shoes):
    documents = build_documents(shoes[:40])
    documents[0] = replace(documents[0], image_features=[shoes[0].features, shoes[60].features])
    assert get_top_ids(
        Catalog(Segment.build(documents, "e")), PhotoEvidence(shoes[60].features)
    ) == [shoes[0].id]


def test_delta_segment_adds_updates_and_deletes_groups(shoes):
    documents = build_documents(shoes)
    base = Segment.build(documents[:60], "e")
    delta = Segment.build([replace(documents[1], title="Zanzibar"), documents[70]], "e", base=base)
    catalog = Catalog(
        base,
        delta,
        replaced_groups=[documents[0].group_key, documents[1].group_key, documents[70].group_key],
    )
    assert catalog.get_row(documents[0].id) is None
    assert sorted(get_top_ids(catalog, count=99)) == sorted(
        document.id for document in [*documents[1:60], documents[70]]
    )
    assert get_top_ids(catalog, TextEvidence("zanzibar")) == [documents[1].id]
    assert get_top_ids(catalog, PhotoEvidence(shoes[70].features)) == [documents[70].id]


def test_refitting_replaces_cache_entries(shoe_catalog):
    base = shoe_catalog.base

    def get_cache_size_after_refit(seed):
        direction = np.random.default_rng(seed).standard_normal(
            base.projection.embedding_mean.shape, np.float32
        )
        concept = LearnedConcept(
            "new", Hyperplane(direction, -direction @ base.projection.embedding_mean), {}
        )
        catalog = Catalog(base, attributes=[Attribute("tall", direction)], concepts=[concept])
        scores = catalog.all_candidates.attribute_scores[0]
        assert np.corrcoef(scores, catalog.all_candidates.embeddings @ direction)[0, 1] > 0.999
        assert np.array_equal(concept.get_member_mask(base), concept.compute_scores(base) > 0)
        filter_products(catalog)
        return len(base.cache._entries)

    assert len({get_cache_size_after_refit(seed) for seed in range(5)}) == 1


@pytest.mark.parametrize("count_without_image", [0, 1, 3])
@pytest.mark.parametrize("count_with_image", [0, 1, 2])
def test_empty_and_tiny_catalogs_are_searchable(shoes, count_without_image, count_with_image):
    base = Segment.build(
        [Document(f"b{n}", f"b{n}", "Gift card") for n in range(count_without_image)], "e"
    )
    catalog = Catalog(
        base, Segment.build(build_documents(shoes[:count_with_image]), "e", base=base)
    )
    belief = Belief(
        filter_products(catalog),
        [PhotoEvidence(shoes[0].features), TextEvidence("gift", np.ones(768) / 28)],
    )
    assert len(get_ranked_ids(belief, 0, 24)) == count_without_image + count_with_image
    prompt = select_next_prompt(belief, [], ["pick"])
    assert (prompt is not None) == (count_with_image > 1)


def test_features_of_different_encoders_are_rejected(shoes):
    documents = [
        Document("a", "a", "", image_features=[shoes[0].features]),
        Document("b", "b", "", image_features=[b"0" * 900]),
    ]
    with pytest.raises(ValueError, match="must come from one encoder"):
        Segment.build(documents, "e")


def test_snapshot_file_names_are_those_of_format_1(tmp_path):
    write_snapshot(tmp_path, [Document("a", "a", "Gift card")], "e")
    columns = {
        "rows centres": "vectors vector_scales lengths shapes shape_scales features "
        "feature_scales colours numbers pictured covers log_priors",
        "basis": "mean shape_mean shape_axes feature_mean feature_axes",
        "ids groups codes": "text starts digests owners",
        "keywords headings phrases labels names pairs code_parts": "words counts starts postings",
    }
    expected = {
        f"{prefix}.{name}"
        for prefixes, names in columns.items()
        for prefix in prefixes.split()
        for name in names.split()
    }
    expected |= {"cluster_starts", "row_groups", "reference", "group_starts", "item_rows"}
    expected |= {"facet_starts", "facet_values", "stock", "prices", "meta", "analyzer-2"}
    assert {path.stem for path in tmp_path.iterdir()} == expected
