"""The interface between a type of evidence and the belief."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Self

from shopsearch.core.arrays import Array
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import FilteredSet

Scorer = Callable[[Candidates], Array]
MaxCosine = Callable[[Array], float]  # An embedding's highest cosine with the top candidates.


class Evidence:
    """One turn. All turns of one type are scored jointly, since their errors are correlated."""

    name: ClassVar[str]  # The API's `reasons[].kind`; log-likelihoods are summed in this order.
    requires_image: ClassVar[bool] = True  # If so, a row with no image gets the median score.
    is_user_feedback: ClassVar[bool] = True

    @classmethod
    def build_scorer(cls, turns: Sequence[Self], catalog: Catalog) -> Scorer:
        """Return a function from candidates to the (n,) unnormalized log-likelihood of `turns`."""
        raise NotImplementedError

    def get_forced_candidates(self, catalog: Catalog) -> Array | Sequence[int]:
        """Return rows to score even if their cluster is not probed."""
        return ()

    def get_exact_match_ids(self, catalog: Catalog) -> Sequence[str]:
        """Return the IDs of the specific variants that the user requested."""
        return ()

    def get_match_mask(self, catalog: Catalog) -> Array | None:
        """Return which primary image rows match this turn, or None if it only ranks products."""
        return None

    def has_no_match(self, filtered_set: FilteredSet, compute_max_cosine: MaxCosine) -> bool:
        """Return whether no product in `filtered_set` is similar to this turn's query."""
        return False
