from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from catalog.models import Product
from shopsearch.merchandising import get_active_rules
from shopsearch.models import Rule, Synonym
from shopsearch.scheduler.dispatch import run_pending_jobs
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.sessions.service import create_search, run_search
from shopsearch.sessions.types import PageParams, TurnInput


@pytest.fixture
def rank_groups(shop):
    """A function that returns the ranked group keys for the query `texts`."""

    def get_group_keys(*texts):
        turns = [TurnInput("text", {"text": text}) for text in texts]
        result = run_search(create_search(shop, prompt_kinds=()), turns, PageParams(limit=100))
        return list(map(result.state.context.catalog.get_group_key, result.product_ids))

    return get_group_keys


@pytest.fixture
def create_rule(shop):
    def create(action, group, **fields):
        fields.setdefault("product", Product.objects.filter(group=group).earliest("id").id)
        return Rule.objects.create(index=shop.name, action=action, **fields)

    return create


def test_boost_raises_rank_by_strength_and_bury_lowers_it(rank_groups, create_rule):
    group = rank_groups("boots")[30]
    rule, ranks = create_rule("boost", group), []
    for strength in (Rule.Strength.LOW, Rule.Strength.HIGH):
        rule.strength = strength
        rule.save()
        ranks.append(rank_groups("boots").index(group))
    rule.action = "bury"
    rule.save()
    assert ranks[1] < ranks[0] < 30 < rank_groups("boots").index(group)


def test_boost_and_bury_apply_without_a_query(rank_groups, create_rule):
    initial_groups = rank_groups()
    create_rule("boost", initial_groups[-1])
    create_rule("bury", initial_groups[0])
    assert (rank_groups()[0], rank_groups()[-1]) == (initial_groups[-1], initial_groups[0])


def test_hide_rule_removes_every_variant_until_deleted(rank_groups, create_rule):
    initial_groups = rank_groups("boots")
    rule = create_rule("hide", initial_groups[0])
    assert rank_groups("boots") == initial_groups[1:]
    rule.delete()
    assert rank_groups("boots") == initial_groups


def test_hide_rule_for_one_variant_keeps_the_others(shop, rank_groups, create_rule):
    group = rank_groups()[0]
    rule = create_rule("hide", group, all_variants=False)
    assert group in rank_groups()
    assert get_active_rules(shop, get_catalog(shop), []).hidden_ids == {rule.product}


def test_group_stays_hidden_after_the_rule_product_is_deleted(shop, rank_groups, create_rule):
    group = rank_groups()[0]
    Product.objects.get(id=create_rule("hide", group).product).delete()
    run_pending_jobs(shop)
    assert Product.objects.filter(group=group).exists()
    assert group not in rank_groups()


def test_pins_are_ordered_by_position_and_overridden_by_hide_rules(rank_groups, create_rule):
    initial_groups = rank_groups("boots")
    for position, group in [
        (2, initial_groups[-1]),
        (1, initial_groups[-2]),
        (0, initial_groups[-3]),
    ]:
        create_rule("pin", group, query="boots", position=position)
    create_rule("hide", initial_groups[-3])
    assert rank_groups("boots") == [initial_groups[-2], initial_groups[-1], *initial_groups[:-3]]


def test_pinned_product_must_pass_the_filter(rank_groups, create_rule):
    most_expensive = Product.objects.latest("price")
    create_rule("pin", most_expensive.group, query="boots")
    assert most_expensive.group not in rank_groups("boots under 60")


@pytest.mark.parametrize(
    ("match", "texts", "is_applicable"),
    [
        ("contains", ["Ankle BOOTS"], True),
        ("contains", ["boot, black, ankle"], True),
        ("contains", ["boots", "ankle"], True),
        ("contains", ["boots"], False),
        ("contains", [], False),
        ("exact", ["boots ankle"], True),
        ("exact", ["black ankle boots"], False),
        ("exact", ["ankle wellies"], True),
    ],
)
def test_rule_query_matches_by_stems_and_synonyms(
    shop, shoes, create_rule, match, texts, is_applicable
):
    Synonym.objects.create(index=shop.name, words="boots, wellies")
    create_rule("pin", shoes[0].group, query="ankle boots", match=match)
    assert bool(get_active_rules(shop, get_catalog(shop), texts).pinned_ids) is is_applicable


@pytest.mark.parametrize("query", ["", "boots"])
def test_rule_is_active_only_between_start_and_end(shop, shoes, create_rule, monkeypatch, query):
    now, hour = timezone.now(), timedelta(hours=1)
    create_rule("hide", shoes[0].group, query=query, starts_at=now + hour, ends_at=now + 3 * hour)
    catalog, is_hidden = get_catalog(shop), []
    for hours in (0, 2, 4):
        monkeypatch.setattr(timezone, "now", lambda hours=hours: now + hours * hour)
        is_hidden.append(bool(get_active_rules(shop, catalog, ["boots"]).hidden_ids))
    assert is_hidden == [False, True, False]


def test_rules_are_cached_and_scoped_to_their_index(shop, shoes, django_assert_num_queries):
    Rule.objects.create(index="another", action="hide", product=shoes[0].product_id)
    catalog = get_catalog(shop)
    get_active_rules(shop, catalog, [])
    with django_assert_num_queries(0):
        assert not get_active_rules(shop, catalog, ["boots"]).hidden_ids


def test_synonym_matches_products_of_its_target_phrase(shop, shoes, rank_groups):
    brand = shoes[0].brand
    expected = {shoe.group for shoe in shoes if shoe.brand == brand}
    assert set(rank_groups("house label")[: len(expected)]) != expected
    Synonym.objects.create(index=shop.name, words=f"house label, {brand}")
    assert set(rank_groups("house label")[: len(expected)]) == expected


def test_one_way_synonym_is_not_symmetric(shop):
    Synonym.objects.create(index=shop.name, words="Footwear", one_way_words="boots, flip flops")
    catalog = get_catalog(shop)
    assert get_active_rules(shop, catalog, ["footwear"]).synonyms == {
        "footwear": ("boots", "flip flops")
    }
    assert get_active_rules(shop, catalog, ["boots"]).synonyms == {}


@pytest.mark.parametrize(
    ("instance", "field"),
    [
        (Rule(action="pin"), "query"),
        (Rule(action="hide", query="?!"), "query"),
        (Rule(starts_at=timezone.now(), ends_at=timezone.now() - timedelta(1)), "ends_at"),
        (Synonym(words="boots wellies"), "words"),
        (Synonym(words="boots, Boots"), "words"),
    ],
)
def test_ineffective_rule_or_synonym_fails_validation(instance, field):
    with pytest.raises(ValidationError) as error:
        instance.clean()
    assert list(error.value.message_dict) == [field]
