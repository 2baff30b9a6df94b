"""Convert the `seen` products of a search's turns to evidence."""

from shopsearch.core.dialogue import OUTCOME_TURN_KINDS
from shopsearch.core.ranking.likelihoods import SeenEvidence
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.turn_types import TURN_TYPES


def build_seen_evidence(context: SearchContext) -> list[SeenEvidence]:
    """Return one item per feedback turn, without the groups that the user opened or liked.

    An outcome turn takes effect with the next feedback turn. Opening a product therefore does not
    reorder the results that the user is paging through.
    """
    impressions: list[set[str]] = []
    pending_ids: set[str] = set()
    pending_interests: set[str] = set()
    interest_ids: set[str] = set()
    for turn in context.turns:
        pending_ids.update(turn.seen_ids)
        if TURN_TYPES[turn.kind].shows_interest:
            pending_interests.update(context.catalog.get_variant_ids(turn.input["product"]))
        if turn.kind not in OUTCOME_TURN_KINDS:
            impressions.append(pending_ids)
            pending_ids = set()
            interest_ids |= pending_interests
    row_sets = ({context.products.get_row(id) for id in ids - interest_ids} for ids in impressions)
    evidence = (
        SeenEvidence(frozenset(row for row in rows if row is not None)) for rows in row_sets
    )
    return [item for item in evidence if item.rows]
