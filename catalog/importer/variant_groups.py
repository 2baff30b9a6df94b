"""Group the rows that are variants of one product, by each platform's convention."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from catalog.importer.rows import SourceRow, SourceTable


@dataclass
class VariantGroup:
    id: str = ""  # Empty for a product with no variants.
    parent: SourceRow | None = None  # Holds the values that the variants inherit.
    variants: list[SourceRow] = field(default_factory=list)
    # All rows with this Shopify handle. Their images belong to the product, not to a variant.
    handle_rows: list[SourceRow] = field(default_factory=list)


def group_variants(table: SourceTable) -> list[VariantGroup]:
    """Group `table.rows`. A variation with a missing parent is skipped: that may be a draft."""
    default_view_skus = {row["sku"] for row in table.rows if not row["store view"]}
    rows = [
        row for row in table.rows if not (row["store view"] and row["sku"] in default_view_skus)
    ]
    parents = _find_parents(rows)
    parent_object_ids = {id(parent) for parent in parents.values()}

    groups: dict[object, VariantGroup] = defaultdict(VariantGroup)
    for row in rows:
        parent_id = "" if row.get_identifier("parent") == "0" else row.get_identifier("parent")
        if parent := parents.get(id(row)):
            group = groups[id(parent)]
            group.id = parent.get_identifier("id") or parent.get_identifier("sku")
            group.parent = parent
            group.variants.append(row)
        elif id(row) in parent_object_ids:
            continue
        elif parent_id and _is_variation(row):
            table.add_warning(
                row, f"The parent {parent_id!r} is not in the file.", is_row_skipped=True
            )
        elif group_id := row.get_identifier("group") or parent_id:
            groups["group", group_id].id = group_id
            groups["group", group_id].variants.append(row)
        elif row["handle"]:
            _add_handle_row(groups["handle", row["handle"]], row)
        else:
            groups[id(row)].variants.append(row)
    return list(groups.values())


def index_rows(rows: list[SourceRow]) -> dict[str, SourceRow]:
    """Index `rows` by each form of reference: SKU, WooCommerce's `id:44`, and ID."""
    rows_by_reference: dict[str, SourceRow] = {}
    for prefix, field_name in (("", "sku"), ("id:", "id"), ("", "id")):
        for row in rows:
            if identifier := row.get_identifier(field_name):
                rows_by_reference.setdefault(prefix + identifier, row)
    return rows_by_reference


def _find_parents(rows: list[SourceRow]) -> dict[int, SourceRow]:
    """Map `id(row)` to its parent row. WooCommerce links child to parent; Magento, the reverse."""
    rows_by_reference, parents = index_rows(rows), {}
    for row in rows:
        if (parent := rows_by_reference.get(row.get_identifier("parent"))) and parent is not row:
            parents[id(row)] = parent
        for sku in re.findall(r"(?:^|[|,])sku=([^,|]+)", row["variations"]):
            if child := rows_by_reference.get(sku.strip()):
                parents.setdefault(id(child), row)
    return parents


def _is_variation(row: SourceRow) -> bool:
    types = (row.cells.get(column, "") for column in ("type", "product type", "post type"))
    return any("variation" in value.lower() for value in types)


def _add_handle_row(group: VariantGroup, row: SourceRow) -> None:
    group.id = row.get_identifier("handle")
    group.handle_rows.append(row)
    if is_parent := row["title"] and not group.parent:
        group.parent = row
    if is_parent or row["price"] or row["sku"] or row["id"] or "option1 value" in row.cells:
        group.variants.append(row)
