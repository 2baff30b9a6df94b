"""Read a directory of images. Each file is a product, and its subdirectories are its category."""

import re
from pathlib import Path

from catalog.importer.columns import ParsedHeading
from catalog.importer.records import ParseWarning
from catalog.importer.rows import SourceRow, SourceTable
from catalog.importer.text import normalize_text

IMAGE_SUFFIX = re.compile(r"|\.(jpe?g|jfif|png|webp|avif|hei[cf]|gif|tiff?|bmp)", re.I)


def read_directory(directory: Path) -> SourceTable:
    table = SourceTable(
        {name: ParsedHeading(name) for name in ("id", "title", "image", "category")}
    )
    used_ids = set()
    for path in sorted(directory.rglob("*")):
        parts = path.relative_to(directory).parts
        if not path.is_file() or any(part.startswith((".", "__")) for part in parts):
            continue
        file_name = "/".join(parts)
        if re.search("[\ud800-\udfff]", file_name):
            table.warnings.append(ParseWarning(0, f"The file name {file_name!a} is not UTF-8."))
        elif IMAGE_SUFFIX.fullmatch(path.suffix):
            product_id = file_name if normalize_text(path.stem) in used_ids else path.stem
            used_ids.add(normalize_text(product_id))
            title = re.sub(r"[-_\s]+", " ", path.stem).strip() or path.name
            cells = {"id": product_id, "title": title[0].upper() + title[1:]}
            cells["category"] = " > ".join(parts[:-1])
            cells = {column: normalize_text(value) for column, value in cells.items()}
            table.rows.append(SourceRow(0, cells | {"image": f"./{file_name}"}))
        elif path.suffix.lower() in (".csv", ".tsv", ".xml"):
            table.warnings.append(ParseWarning(0, f"To import {file_name}, pass its own path."))
    return table
