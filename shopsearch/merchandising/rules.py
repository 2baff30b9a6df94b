"""Select the rules that apply to a search and combine their effects."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from weakref import WeakKeyDictionary

from django.utils import timezone

from shopsearch.core.analyzer import analyze
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods import BoostEvidence
from shopsearch.index import ProductIndex
from shopsearch.merchandising.synonyms import SynonymIndex, stem_words
from shopsearch.models import Rule, Synonym
from shopsearch.storage.index_state import get_revision


@dataclass(frozen=True)
class ResolvedRule:
    """A rule with its query stemmed and its products located in one catalog."""

    rule: Rule
    query_stems: frozenset[str]
    product_ids: tuple[str, ...]
    rows: frozenset[int]


@dataclass(frozen=True)
class ActiveRules:
    hidden_ids: frozenset[str]
    pinned_ids: list[str]
    evidence: list[BoostEvidence]
    synonyms: Mapping[str, tuple[str, ...]]
    resolved_rules: Sequence[ResolvedRule]

    def get_promoted_rows(self) -> list[int]:
        """Return the rows that are pinned or boosted for the query, and therefore match it."""
        actions = (Rule.Action.PIN, Rule.Action.BOOST)
        entries = (entry for entry in self.resolved_rules if entry.rule.action in actions)
        return [row for entry in entries if entry.query_stems for row in entry.rows]

    def get_product_rules(self, product_id: str) -> list[Rule]:
        return [entry.rule for entry in self.resolved_rules if product_id in entry.product_ids]


def get_active_rules(index: ProductIndex, catalog: Catalog, texts: Sequence[str]) -> ActiveRules:
    """Return the rules that now apply to the query `texts`. Rows are cached per revision."""
    return _get_matcher(index, catalog).match_rules(texts, timezone.now())


def has_query_rules(index: ProductIndex, catalog: Catalog) -> bool:
    """Return whether any rule depends on the query."""
    return _get_matcher(index, catalog).has_query_rules


def _get_matcher(index: ProductIndex, catalog: Catalog) -> _RuleMatcher:
    revision = get_revision(index)
    matcher = _matchers.get(catalog)
    if matcher is None or matcher.revision != revision:
        matcher = _matchers[catalog] = _RuleMatcher(index, catalog, revision)
    return matcher


class _RuleMatcher:
    def __init__(self, index: ProductIndex, catalog: Catalog, revision: int) -> None:
        self.revision = revision
        self._synonyms = SynonymIndex(Synonym.objects.filter(index=index.name))
        self._global_rules: list[ResolvedRule] = []
        self._rules_by_stem: dict[str, list[ResolvedRule]] = defaultdict(list)
        self._scheduled_rules: list[Rule] = []
        # The combined global rules, keyed by which of `_scheduled_rules` are active.
        self._global_cache: tuple[list[bool], ActiveRules] | None = None
        for rule in Rule.objects.filter(index=index.name):
            resolved = _resolve_rule(rule, catalog)
            if resolved.query_stems:
                self._rules_by_stem[min(resolved.query_stems)].append(resolved)
            elif not rule.query:
                self._global_rules.append(resolved)
                if rule.starts_at or rule.ends_at:
                    self._scheduled_rules.append(rule)
        self.has_query_rules = bool(self._rules_by_stem)

    def match_rules(self, texts: Sequence[str], now: datetime) -> ActiveRules:
        cache_key = [rule.is_active(now) for rule in self._scheduled_rules]
        cached = self._global_cache
        if cached is None or cached[0] != cache_key:
            global_rules = [entry for entry in self._global_rules if entry.rule.is_active(now)]
            cached = self._global_cache = (cache_key, _combine_rules(global_rules))
        rules = cached[1]

        words = [word for text in texts for word in analyze(text)]
        if matches := [entry for entry in self._match_query(words) if entry.rule.is_active(now)]:
            rules = _combine_rules([*rules.resolved_rules, *matches])
        return replace(rules, synonyms=self._synonyms.get_alternatives(words))

    def _match_query(self, words: Sequence[str]) -> Iterable[ResolvedRule]:
        matches = {}
        for stems in self._synonyms.expand_query(words):
            for stem in stems:
                for entry in self._rules_by_stem.get(stem, ()):
                    is_exact = entry.rule.match == Rule.Match.EXACT
                    if entry.query_stems == stems if is_exact else entry.query_stems <= stems:
                        matches[entry.rule.pk] = entry
        return matches.values()


_matchers: WeakKeyDictionary[Catalog, _RuleMatcher] = WeakKeyDictionary()


def _resolve_rule(rule: Rule, catalog: Catalog) -> ResolvedRule:
    variant_ids = _get_variant_ids(rule, catalog) if rule.all_variants else ()
    product_ids = tuple(dict.fromkeys([rule.product, *variant_ids]))
    rows = frozenset(row for row in map(catalog.get_row, product_ids) if row is not None)
    return ResolvedRule(rule, frozenset(stem_words(analyze(rule.query))), product_ids, rows)


def _get_variant_ids(rule: Rule, catalog: Catalog) -> list[str]:
    if variant_ids := catalog.get_variant_ids(rule.product):
        return variant_ids
    for segment in reversed(catalog.segments):
        if (group := segment.group_keys.find(rule.group)) is not None:
            return catalog.get_variant_ids(segment.product_ids[segment.group_starts[group]])
    return []


def _combine_rules(resolved_rules: list[ResolvedRule]) -> ActiveRules:
    hidden_ids: set[str] = set()
    pinned_ids: list[str] = []
    log_weights: dict[int, float] = defaultdict(float)
    for entry in sorted(resolved_rules, key=lambda entry: (entry.rule.position, entry.rule.pk)):
        rule = entry.rule
        if rule.action == Rule.Action.HIDE:
            hidden_ids.update(entry.product_ids)
        elif rule.action == Rule.Action.PIN:
            pinned_ids.extend(entry.product_ids)
        else:
            for row in entry.rows:
                log_weights[row] += rule.strength * (1 if rule.action == Rule.Action.BOOST else -1)
    return ActiveRules(
        hidden_ids=frozenset(hidden_ids),
        pinned_ids=[id_ for id_ in dict.fromkeys(pinned_ids) if id_ not in hidden_ids],
        evidence=[BoostEvidence(dict(log_weights))] if log_weights else [],
        synonyms={},
        resolved_rules=resolved_rules,
    )
