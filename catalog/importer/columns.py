"""Map each platform's column headings to importer fields."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from catalog.importer.price_parser import parse_currency
from catalog.importer.translations import ENGLISH_COLUMNS, ENGLISH_FACETS

# Column names by field, in order of precedence: the first non-empty column is used.
COLUMN_ALIASES = {
    "id": "id, product id, item id, offer id, article number, item number",
    "sku": "sku, variant sku, product sku, product code, item code, code, reference, mpn",
    "handle": "handle, url handle, slug",
    "barcode": "barcode, variant barcode, gtin, ean, upc, isbn, gtin upc ean or isbn",
    "group": "item group id, group, group id",
    "parent": "parent, parent sku, parent id, parent product id, post parent",
    "variations": "configurable variations",
    "members": "grouped products, associated skus",
    "store view": "store view code",
    "attribute set": "attribute set code",
    "title": "title, name, product name, product title, item name, post title, "
    "structured title, product, item",
    "description": "description, body html, body, product description, long description, "
    "structured description, post content, content",
    "short description": "short description, product short description, summary, post excerpt, "
    "excerpt",
    "tags": "tags, product tags, tax product tag, keywords",
    # A column that is in both of these is the price only if no earlier price column has a value.
    "list price": "compare at price, variant compare at price, was price, old price, "
    "former price, list price, original price, regular price",
    "price": "price, variant price, product price, regular price, unit price, retail price, "
    "selling price, list price, original price",
    "sale price": "sale price, special price",
    "sale start": "date sale price starts, special price from date, sale price dates from",
    "sale end": "date sale price ends, special price to date, sale price dates to",
    "sale period": "sale price effective date",
    "currency": "currency, currency code",
    "quantity": "variant inventory qty, inventory quantity, stock, qty, quantity, stock quantity",
    "available": "availability, in stock, is in stock, stock status, available",
    "tracker": "variant inventory tracker, inventory tracker",
    "manage stock": "manage stock",
    "inherit manage stock": "use config manage stock",
    "backorders": "variant inventory policy, continue selling when out of stock, "
    "backorders allowed, allow backorders, backorders",
    "published": "published, published on online store, product online, status, post status, "
    "product status, is public, public, active, enabled, visible",
    "visibility": "visibility, visibility in catalog, catalog visibility, product visibility, "
    "tax product visibility",
    "hidden": "hidden, draft, archived",
    "image": "image link, image src, product image url, base image, image, image url, image path, "
    "image file, main image, featured image, product image, photo, photo url, picture, img, "
    "file name, filename, file",
    "images": "images, additional image link, additional images, image urls, photos, gallery, "
    "product images, product gallery",
    "hidden images": "hide from product page",
    "image position": "image position",
    "variant image": "variant image, variant image url",
    "categories": "categories, product categories, tax product cat",
    "category": "category, product type, type, product category, google product category",
    "brand": "brand, vendor, manufacturer",
    "brands": "brands, product brands",
    "attributes": "additional attributes",
}
COLUMNS_BY_FIELD = {field: names.split(", ") for field, names in COLUMN_ALIASES.items()}
FIELD_BY_COLUMN = {name: field for field, names in COLUMNS_BY_FIELD.items() for name in names}
# Every column of these fields is read, not only the first non-empty one.
ADDITIVE_FIELDS = {"image", "images", "published", "hidden"}
PRICE_FIELDS = {"price", "sale price", "list price"}

# Shopify's `Option1 Name` and WooCommerce's `Attribute 1 name`, each with a column of values.
OPTION_COLUMN = re.compile(r"(option|attribute) ?(\d+) name")
OPTION_PART_COLUMN = re.compile(r"(option|attribute) ?\d+ (name|values?|visible)")
METAFIELD_HEADING = re.compile(r"(?i)(.*)\((?:product|variant)\.metafields\.([\w-]+)\.([\w-]+)\)")
TAXONOMY_FACETS = {"color-pattern": "color", "target-gender": "gender"}
# In WooCommerce and Magento, `type` and `product_type` hold these instead of a category.
PRODUCT_TYPES = re.compile(
    r"(?i)((simple|variable|variation|grouped|external|configurable|bundle|virtual|downloadable)"
    r",? *)+"
)

# Allowlist of other columns that become facets. The rest may be private, such as cost or supplier.
FEATURE_COLUMN = re.compile(
    r"(?!shipping|package|file|image|size (type|system|chart)|supplier|vendor|cost|internal|admin|"
    r"wholesale|private|purchase|meta )(\w+ )?"
    r"(colou?r|size|material|fabric|pattern|style|gender|age group|fit|shape|finish|closure|heel|"
    r"toe|shaft|sleeve|neckline|occasion|season|collection|department|activity|flavou?r|scent|climate|"
    r"collar|strap|features|power source)s?"
    r"( (height|length|type|style|general|bottom|bags))?"
)


class ParsedHeading(NamedTuple):
    column: str  # Lowercase English words. A Shopify metafield has a `namespace:` prefix.
    currency_label: str = ""


def split_heading(heading: str) -> tuple[str, ...]:
    """Return the lowercase words and currency symbols of `heading`."""
    text = unicodedata.normalize("NFKC", heading).strip()
    text = re.sub(r"(?i)^(g:|google shopping /)|\(digital_source_type:content\)$", "", text)
    return tuple(re.findall(r"[^\W_]+|[$€£¥₹]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))


@lru_cache(1024)
def parse_heading(heading: str) -> ParsedHeading:
    """Normalize and translate `heading`: `Preis (EUR)` gives `("price", "eur")`."""
    if match := METAFIELD_HEADING.fullmatch(unicodedata.normalize("NFKC", heading).strip()):
        label, namespace, key = (part.lower() for part in match.groups())
        if namespace == "shopify":
            return ParsedHeading("shopify:" + TAXONOMY_FACETS.get(key, key.replace("-", " ")))
        return ParsedHeading("custom:" + " ".join(split_heading(label or key)))
    words = split_heading(heading)
    if len(words) > 1 and parse_currency(words[-1], ""):
        column = _translate_column(" ".join(word for word in words[:-1] if word != "in"))
        if "price" in column.split():
            return ParsedHeading(column, words[-1])
    column = _translate_column(" ".join(words))
    is_numbered_image = re.fullmatch(r"(image|photo|additional image link)( url)? ?\d+", column)
    return ParsedHeading("images" if is_numbered_image else column)


def _translate_column(column: str) -> str:
    number = re.search(r"\d+|$", column)
    translation = ENGLISH_COLUMNS.get(re.sub(r"\d+", "#", column))
    return translation.replace("#", number[0]) if translation and number else column


def is_feature_column(column: str) -> bool:
    """Return whether `column` is a facet by default. Shopify's taxonomy has only features."""
    namespace, _, name = column.rpartition(":")
    return namespace == "shopify" or bool(FEATURE_COLUMN.fullmatch(ENGLISH_FACETS.get(name, name)))
