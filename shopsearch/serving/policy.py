"""Load the trained dialogue policy of an index."""

from shopsearch.core.dialogue import POLICY_FORMAT, LearnedPolicy
from shopsearch.core.index.catalog import Catalog
from shopsearch.index import ProductIndex
from shopsearch.storage.artifacts import load_artifact

POLICY_ARTIFACT = "policy"
# An artifact with no arrays, whose `meta` holds the outcome of the last training.
POLICY_REPORT_ARTIFACT = "policy-report"


def load_active_policy(index: ProductIndex, catalog: Catalog) -> LearnedPolicy | None:
    """Return None if no policy is trained, in which case the greedy policy applies."""
    artifact = load_artifact(index, POLICY_ARTIFACT, catalog.encoder_id, POLICY_FORMAT)
    return LearnedPolicy(artifact.arrays, artifact.meta["seconds"]) if artifact else None
