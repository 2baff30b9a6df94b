"""Assign image URLs and paths to variants."""

import re

from catalog.importer.facets import get_options
from catalog.importer.rows import SourceRow
from catalog.importer.translations import ENGLISH_FACETS
from catalog.importer.variant_groups import VariantGroup

MAX_IMAGES_PER_PRODUCT = 12
URL_PREFIX = re.compile(r"(?i)(https?:)?//")


def get_image_sources(group: VariantGroup) -> list[list[str]]:
    """Return the URLs and paths of each row in `group.variants`, primary image first."""
    if group.handle_rows:
        source_lists = _assign_gallery_images(group)
    else:
        parent_sources = _parse_image_cells(group.parent) if group.parent else []
        source_lists = [_parse_image_cells(row) or parent_sources for row in group.variants]
    return [list(dict.fromkeys(sources))[:MAX_IMAGES_PER_PRODUCT] for sources in source_lists]


def _parse_image_cells(row: SourceRow) -> list[str]:
    parts = []
    for field in ("image", "images"):
        for cell in row.get_values(field):
            # A URL, or the path in a single-image column, may itself contain commas.
            has_commas = field == "image" or URL_PREFIX.match(cell)
            parts += re.split(r"\n|[,;| ](?= {0,9}https?://)" if has_commas else r"[\n,;|]", cell)
    sources = (part.strip(" ,;|") for part in parts)
    hidden_sources = {source.strip(" /") for source in re.split("[,;|]", row["hidden images"])}
    excluded_sources = {*hidden_sources, "", "no_selection"}
    return [source for source in sources if source.strip("/") not in excluded_sources]


def _assign_gallery_images(group: VariantGroup) -> list[list[str]]:
    rows = sorted(group.handle_rows, key=lambda row: (row["image position"] or "9999").zfill(4))
    gallery = [source for row in rows for source in _parse_image_cells(row)]
    variants = [(_get_color(row, group), row["variant image"]) for row in group.variants]
    # Often only one size of each color has a variant image.
    image_by_color = {color: image for color, image in variants if color and image}
    variant_images = [image or image_by_color.get(color) for color, image in variants]
    # If the variant images differ, the file does not say which variant a gallery image shows.
    shared_images = gallery if len(set(variant_images)) == 1 else []
    return [[image, *shared_images] if image else gallery for image in variant_images]


def _get_color(row: SourceRow, group: VariantGroup) -> str:
    options = get_options(row, group.parent)
    colors = (
        values[0]
        for name, values in options
        if re.match("(?i)colou?r", ENGLISH_FACETS.get(name.lower(), name))
    )
    return next(colors, "")
