"""Read a Google Merchant feed in RSS or Atom format."""

from collections.abc import Mapping
from pathlib import Path
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl, Locator

from defusedxml import DefusedXmlException, sax

from catalog.importer.column_mapping import resolve_headings
from catalog.importer.records import CatalogParseError
from catalog.importer.rows import SourceRow, SourceTable

ITEM_TAGS = ("item", "entry", "product")


def read_xml_feed(path: Path, overrides: Mapping[str, str]) -> SourceTable:
    handler = _FeedItemHandler()
    try:
        with path.open("rb") as file:
            sax.parse(file, handler)
    except SAXParseException as error:
        message = f"Line {error.getLineNumber()} is not well-formed XML: {error.getMessage()}."
        raise CatalogParseError(message) from error
    except DefusedXmlException as error:
        raise CatalogParseError("The feed declares XML entities, which are forbidden.") from error
    except (LookupError, ValueError) as error:
        raise CatalogParseError(f"The feed's encoding is not supported: {error}.") from error
    headings = resolve_headings((tag for _, cells in handler.items for tag, _ in cells), overrides)
    rows = [
        SourceRow.from_cells(line_number, ((headings[tag], text) for tag, text in cells))
        for line_number, cells in handler.items
    ]
    return SourceTable(headings, rows)


class _FeedItemHandler(ContentHandler):
    """Collect each item's cells. Only direct children are cells, so `shipping/price` is not."""

    def __init__(self) -> None:
        super().__init__()
        self.items: list[tuple[int, list[tuple[str, str]]]] = []  # Line number and cells.
        self.depth = self.line_number = self.element_offset = 0
        self.cells: list[tuple[str, str]] = []
        self.text_chunks: list[str] = []

    def setDocumentLocator(self, locator: Locator) -> None:  # noqa: N802
        self.locator = locator

    def startElement(self, name: str, attrs: AttributesImpl) -> None:  # noqa: N802
        if self.depth:
            self.depth += 1
            self.text_chunks = [] if self.depth == 2 else self.text_chunks
            self.element_offset = len(self.text_chunks)
        elif name.rpartition(":")[2].lower() in ITEM_TAGS:
            self.depth, self.line_number, self.cells = 1, self.locator.getLineNumber() or 0, []

    def characters(self, content: str) -> None:
        if self.depth > 1:
            self.text_chunks.append(content)

    def endElement(self, name: str) -> None:  # noqa: N802
        if self.depth > 2 and name.endswith("digital_source_type"):
            del self.text_chunks[self.element_offset :]  # Not part of a structured title's text.
        elif self.depth > 2:
            self.text_chunks.append("\n")
        elif self.depth == 2:
            self.cells.append((name, "".join(self.text_chunks)))
        elif self.depth == 1:
            # Google's `g:id` takes precedence over Atom's `id`.
            self.cells.sort(key=lambda cell: ":" not in cell[0])
            cells = [(tag.rpartition(":")[2], text) for tag, text in self.cells]
            self.items.append((self.line_number, cells))
        self.depth = max(0, self.depth - 1)
