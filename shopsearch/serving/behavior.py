"""The user behavior that was learned from an index's finished searches."""

from shopsearch.core.dialogue import DEFAULT_PROFILE, UserProfile
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods.pick import DEFAULT_PICK_MODEL, PickModel
from shopsearch.index import ProductIndex
from shopsearch.storage.artifacts import get_artifact_entry
from shopsearch.storage.index_state import get_cached_state

# The artifact has no arrays: its `meta` is read from the cached index state.
BEHAVIOR_ARTIFACT, BEHAVIOR_FORMAT = "behavior", 1


def load_shop_profile(index: ProductIndex, catalog: Catalog) -> UserProfile:
    state = get_cached_state(index)
    entry = get_artifact_entry(state, BEHAVIOR_ARTIFACT, catalog.encoder_id, BEHAVIOR_FORMAT)
    if not entry:
        return DEFAULT_PROFILE
    meta = entry["meta"]
    pick_model = PickModel.from_json(meta["pick_model"]) if meta["pick_model"] else None
    return UserProfile(pick_model or DEFAULT_PICK_MODEL, meta["seconds"], meta["facet_outcomes"])
