"""The read-only view of a search that turn types receive."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from shopsearch.core.dialogue import UserProfile
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtering import Filter
from shopsearch.core.text.parser import ParsedQuery
from shopsearch.exceptions import InvalidRequestError
from shopsearch.index import ProductIndex
from shopsearch.merchandising.rules import ActiveRules
from shopsearch.models import Turn
from shopsearch.sessions.visibility import VisibleProducts


@dataclass(frozen=True)
class SearchContext:
    products: VisibleProducts
    turns: Sequence[Turn]
    active_turns: Sequence[Turn]  # Excludes turns that a later turn replaced.
    queries: Mapping[int, ParsedQuery]  # By turn number, without the terms replaced later.
    query_texts: Sequence[str]  # Merchandising rules are matched against these.
    rules: ActiveRules
    filter: Filter
    hidden_ids: frozenset[str]  # Excluded from the results; a superset of `rules.hidden_ids`.
    is_shared: bool  # Whether the search was loaded from a share link.
    profile: UserProfile
    is_personalized: bool  # Whether `profile` depends on the user's earlier searches.

    @property
    def index(self) -> ProductIndex:
        return self.products.index

    @property
    def catalog(self) -> Catalog:
        return self.products.catalog

    def get_product(self, product_id: str | None) -> Any | None:
        """Return the model instance, or None if the product is unknown or hidden."""
        return self.products.get_product(product_id, self.rules.hidden_ids)

    def validate_product(self, product_id: str) -> None:
        if self.get_product(product_id) is None:
            raise InvalidRequestError("product", _("There is no such product."))
