"""Tags for the app's own templates, and for a shop's overrides of them."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from django import template
from django.utils.html import format_html
from django.utils.http import urlencode

from shopsearch.images.thumbnails import WIDTHS
from shopsearch.sessions.turn_types import PROMPT_PRESENTERS
from shopsearch.sessions.types import Json

register = template.Library()

# SVG path data for a 24x24 viewBox. Inline, because `<use>` cannot load a cross-origin sprite.
ICON_PATHS = {
    "arrow": "M4 12h16m-6-6 6 6-6 6",
    "camera": "M3 8h4l2-3h6l2 3h4v11H3zm9 1.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7",
    "check": "m5 12.5 5 5 9-11",
    "close": "M6 6l12 12M18 6 6 18",
    "dislike": "M17 14V4h4v10zm0-1-4 8c-2 0-3-1.5-2.5-3.5L11 15H5c-1.5 0-2.3-1.2-2-2.5"
    "L4.5 6C4.8 4.8 5.7 4 7 4h10",
    "eraser": "M9 20l-5-5L15 4l6 6-10 10zm0 0h11M9 10l6 6",
    "filter": "M4 7h16M7 12h10m-7 5h4",
    "like": "M7 10v10H3V10zm0 1 4-8c2 0 3 1.5 2.5 3.5L13 9h6c1.5 0 2.3 1.2 2 2.5"
    "L19.5 18c-.3 1.2-1.2 2-2.5 2H7",
    "picture": "M4 4h16v16H4zm0 12 5-5 4 4 2-2 5 5M15 8.5h.01",
    "search": "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14m5 12 5 5",
    "sort": "M8 19V5M4 9l4-4 4 4m4-4v14m-4-4 4 4 4-4",
    "trash": "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
    "undo": "M9 5 4 10l5 5m-5-5h11a5 5 0 0 1 0 10h-3",
    **{kind: presenter.icon_path for kind, presenter in PROMPT_PRESENTERS.items()},
}


@register.simple_tag(name="icon")
def render_icon(name: str) -> str:
    return format_html(
        '<svg class="ss-icon" viewBox="0 0 24 24" aria-hidden="true"><path d="{}"/></svg>',
        ICON_PATHS[name],
    )


@register.simple_tag(name="do")
def render_action_attributes(**fields: Any) -> str:
    """Return the HTML attributes that make a button submit `fields` with the action form."""
    return format_html('form="ss-action-form" name="do" value="{}"', urlencode(fields, doseq=True))


@register.filter(name="ids")
def get_product_ids(products: Iterable[Json]) -> list[str]:
    return [product["id"] for product in products]


@register.filter(name="option_values")
def get_option_values(options: Iterable[Json]) -> list[str]:
    return [option["value"] for option in options]


@register.filter(name="srcset")
def build_srcset(image_url: str) -> str:
    path = urlsplit(image_url).path
    return ", ".join(f"{path}?width={width} {width}w" for width in WIDTHS)
