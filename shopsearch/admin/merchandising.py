"""The admin pages for rules and synonyms."""

from collections import defaultdict
from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from shopsearch.admin.fields import ProductField, get_selected_index
from shopsearch.admin.mixins import IndexedAdmin, IndexedForm
from shopsearch.admin.products import MAX_TERM_LENGTH, autocomplete_view, image_view, load_cards
from shopsearch.diagnostics.product_lookup import find_product_ids
from shopsearch.index import find_index, get_indexes
from shopsearch.models import Rule, Synonym


class RuleForm(IndexedForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["product"] = ProductField(get_selected_index(self), self.instance.product)


class RuleChangeList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        """Load the page's products in one batch for each index."""
        super().get_results(request)
        rules_by_index = defaultdict(list)
        for rule in self.result_list:
            rules_by_index[rule.index].append(rule)
        for index_name, rules in rules_by_index.items():
            cards = load_cards(find_index(index_name), [rule.product for rule in rules])
            for rule in rules:
                rule.card = cards[rule.product]


@admin.register(Rule)
class RuleAdmin(IndexedAdmin):
    form = RuleForm
    fieldsets = [
        (None, {"fields": ["index", "product", "all_variants", "action", "strength", "position"]}),
        (_("When"), {"fields": ["query", "match", "starts_at", "ends_at"]}),
        (None, {"fields": ["note"]}),
    ]
    radio_fields = dict.fromkeys(["action", "strength", "match"], admin.HORIZONTAL)
    list_display = ["display_product", "display_action", "display_query", "is_active", "note"]
    list_filter = ["action"]
    list_per_page = 50
    search_fields = ["query", "product", "note"]
    search_help_text = _("By product, query or note.")

    class Media:
        css = {"all": ["shopsearch/admin/products.css"]}

    def get_urls(self) -> list[URLPattern]:
        admin_view = self.admin_site.admin_view
        return [
            path("products/", admin_view(autocomplete_view), name="shopsearch_product_choices"),
            path("photo/", admin_view(image_view, cacheable=True), name="shopsearch_product_photo"),
            *super().get_urls(),
        ]

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return RuleChangeList

    def get_list_display(self, request: HttpRequest) -> Any:
        can_preview = request.user.has_perm("shopsearch.view_preview")
        return [*super().get_list_display(request), *(["display_preview"] if can_preview else [])]

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Rule], search_term: str
    ) -> tuple[QuerySet[Rule], bool]:
        matches, has_duplicates = super().get_search_results(request, queryset, search_term)
        if search_term:
            for index in get_indexes():
                ids = find_product_ids(index, search_term[:MAX_TERM_LENGTH], limit=300)
                group_keys = map(index.get_group_key, index.get_existing_products(ids).values())
                matches |= queryset.filter(index=index.name, group__in=set(group_keys))
        return matches, has_duplicates

    @admin.display(description=_("product"), ordering="product")
    def display_product(self, rule: Any) -> str:
        return render_to_string("admin/shopsearch/product.html", {"card": rule.card})

    @admin.display(description=_("action"), ordering="action")
    def display_action(self, rule: Rule) -> str:
        if rule.action == Rule.Action.HIDE:
            return rule.get_action_display()
        detail = rule.position if rule.action == Rule.Action.PIN else rule.get_strength_display()
        return f"{rule.get_action_display()} ({detail})"

    @admin.display(description=_("searches"), ordering="query")
    def display_query(self, rule: Rule) -> str:
        if not rule.query:
            return str(_("All"))
        is_exact = rule.match == Rule.Match.EXACT
        message = _("For just “%(query)s”") if is_exact else _("With “%(query)s”")
        return message % {"query": rule.query}

    @admin.display(description=_("in force"), boolean=True)
    def is_active(self, rule: Rule) -> bool:
        return rule.is_active(timezone.now())

    @admin.display(description=_("preview"))
    def display_preview(self, rule: Rule) -> str:
        url = reverse("admin:shopsearch_preview_changelist")
        query = urlencode({"index": rule.index, "q": rule.query, "product": rule.product})
        return format_html('<a class="viewlink" href="{}?{}">{}</a>', url, query, _("Preview"))


@admin.register(Synonym)
class SynonymAdmin(IndexedAdmin):
    fields = ["index", "words", "one_way_words"]
    list_display = ["words", "one_way_words"]
    ordering = ["words"]
    search_fields = ["words", "one_way_words"]
