"""Extract facet values from rows."""

import re
from collections.abc import Collection, Iterable, Iterator

from catalog.importer.availability import TRUE_PATTERN, normalize_keyword
from catalog.importer.columns import (
    FIELD_BY_COLUMN,
    OPTION_COLUMN,
    PRODUCT_TYPES,
    is_feature_column,
    parse_heading,
)
from catalog.importer.records import CatalogParseError
from catalog.importer.rows import SourceRow, SourceTable
from catalog.importer.text import clean_label

UNESCAPED_COMMA = re.compile(r"(?<!\\),")
LIST_SEPARATOR = re.compile(r"(?<!\\)[,|]")
# Google separates colors and materials with a slash. `N/A` and `80/20` are single values.
SLASH_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d]{2}) ?/ ?(?=[^\W\d]{2}|\d+ ?%)")
# Magento encloses values in quotes only if the export has Fields Enclosure set.
ADDITIONAL_ATTRIBUTE = re.compile(r'(?s)(?:^|,)(\w+)=((?:"[^"]*+"\|?)++(?=,|$)|.*?(?=,\w+=|$))')
MAX_VALUE_LENGTH = 100

type FacetItems = Iterator[tuple[str, list[str]]]


def get_attribute_names(table: SourceTable) -> set[str]:
    """Return the names of all options and Magento attributes in `table`, public or not."""
    names = {name for row in table.rows for name, _ in _parse_additional_attributes(row)}
    for column in filter(OPTION_COLUMN.fullmatch, table.columns):
        names |= table.get_distinct_values(column)
    return names - {"Title"}


def select_facet_columns(table: SourceTable, requested_headings: Iterable[str]) -> list[str]:
    """Return the feature columns, and the columns or attributes in `requested_headings`."""
    columns = set(filter(is_feature_column, table.columns - FIELD_BY_COLUMN.keys()))
    for heading in requested_headings:
        name = parse_heading(heading).column
        candidates = {
            *table.columns,
            *(parse_heading(text).column for text in get_attribute_names(table)),
        }
        if not (
            matches := {
                column for column in candidates if name in (column, column.rpartition(":")[2])
            }
        ):
            raise CatalogParseError(f"The --facet column {heading!r} does not exist.")
        columns |= matches
    return sorted(columns)


def get_facet_name(name: str) -> str:
    key = re.sub(r"\W+", "_", clean_label(name).lower()).strip("_")
    return "brand" if key == "manufacturer" else re.sub(r"^colou?rs?$", "color", key)


def extract_facets(
    row: SourceRow, parent: SourceRow | None, columns: Collection[str], axes: Collection[str]
) -> dict[str, list[str]]:
    """Return values by facet name. Private attributes must be in `columns` or `axes`."""
    public_names = {*columns, *axes}
    items = list(get_options(row, parent, public_names))
    items += [("brand", _parse_brands(row)), ("category", _parse_categories(row))]
    items += [_parse_facet_cell(name, row.cells[name]) for name in columns if name in row.cells]
    for name, values in _parse_additional_attributes(row):
        column = parse_heading(name).column
        is_feature = column in ("brand", "manufacturer") or is_feature_column(column)
        if column in public_names or (is_feature and values not in (["Yes"], ["No"])):
            items.append((name, values))
    facets: dict[str, list[str]] = {}
    for name, values in items:
        labels = [clean_label(value.replace("\\,", ",")) for value in values]
        labels = [label for label in labels if 0 < len(label) <= MAX_VALUE_LENGTH]
        if labels and (facet_name := get_facet_name(name)):
            facets.setdefault(facet_name, list(dict.fromkeys(labels)))
    return facets


def get_variation_axes(row: SourceRow, parent: SourceRow) -> set[str]:
    """Return the names of the attributes that distinguish the variants of `parent`."""
    if row is parent:
        return set()
    names = re.findall(r"(?:^|[|,])(\w+)=", parent["variations"])
    names += [name for column, name in row.cells.items() if OPTION_COLUMN.fullmatch(column)]
    return {parse_heading(name).column for name in names} - {"sku", "price", "image"}


def get_options(
    row: SourceRow, parent: SourceRow | None, public_names: Collection[str] = ()
) -> FacetItems:
    """Yield `(name, values)` for each option that is visible or is in `public_names`."""
    # Shopify has option names only on the first row of a product.
    cells = {**parent.cells, **row.cells} if parent else row.cells
    for column in sorted(filter(OPTION_COLUMN.fullmatch, cells)):
        prefix, name = column.removesuffix("name"), cells[column]
        visible_flag = normalize_keyword(row.cells.get(f"{prefix}visible", "1"))
        is_visible = re.fullmatch(TRUE_PATTERN, visible_flag)
        if not is_visible and parse_heading(name).column not in public_names:
            continue
        if value_list := row.cells.get(f"{prefix}values"):
            yield name, UNESCAPED_COMMA.split(value_list)
        elif (value := row.cells.get(f"{prefix}value")) and value != "Default Title":
            yield "option" if name == "Title" else name, [value]


def _parse_facet_cell(column: str, cell: str) -> tuple[str, list[str]]:
    namespace, _, name = column.rpartition(":")
    values = re.split(r"[;|,\n]" if FIELD_BY_COLUMN.get(column) == "tags" else "[;|]", cell)
    if namespace:  # A metafield's value may be a reference: `shopify--fabric.linen`, or a GID.
        values = [re.sub(r"^\s*(shopify--[\w-]+\.|gid://.*)", "", value) for value in values]
    elif get_facet_name(name) in ("color", "material"):
        values = [part for value in values for part in SLASH_BETWEEN_WORDS.split(value)]
    elif name == "size":  # Spreadsheets may save 39 as 39.0.
        values = [re.sub(r"^(\d+)[.,]0+$", r"\1", value) for value in values]
    return name, values


def _parse_brands(row: SourceRow) -> list[str]:
    """WooCommerce's `Brands` is a list of paths. Any other brand column has one value."""
    if row["brand"]:
        return [row["brand"]]
    return [name for path in LIST_SEPARATOR.split(row["brands"]) for name in path.split(" > ")]


def _parse_categories(row: SourceRow) -> list[str]:
    """Return each category with its ancestors, so that `Boots` matches `Boots > Ankle`."""
    if (cell := row["categories"]) and row["attribute set"]:
        # Magento escapes slashes in names but not commas. Each path starts at a root category.
        root = re.escape(re.split("[/,|]", cell)[0])
        texts = re.split(rf"(?<!\\)[,|](?:(?! )| +(?={root}))", cell)
        paths = [re.split(r"(?<!\\)/", text)[1:] for text in texts]
    else:
        texts = [text for text in row.get_values("category") if not PRODUCT_TYPES.fullmatch(text)]
        texts = (
            LIST_SEPARATOR.split(cell)
            if cell
            else [text for text in texts if not text.isdigit()][:1]
        )
        paths = [clean_label(text).split(">") for text in texts]
    categories = []
    for path in paths:
        levels = [level.strip().replace("\\/", "/") for level in path if level.strip()][:10]
        categories += [" > ".join(levels[: depth + 1]) for depth in range(len(levels))]
    return categories


def _parse_additional_attributes(row: SourceRow) -> FacetItems:
    """Yield `(name, values)` from Magento's `size=XS,material=Wool|Cotton`."""
    for name, text in ADDITIONAL_ATTRIBUTE.findall(row["attributes"]):
        yield (
            name,
            [re.sub(r'(?s)^"(.*)"$', r"\1", value).replace('""', '"') for value in text.split("|")],
        )
