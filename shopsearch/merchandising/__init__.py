"""Apply merchandising rules and synonyms to a search."""

from shopsearch.merchandising.rules import ActiveRules, get_active_rules

__all__ = ["ActiveRules", "get_active_rules"]
