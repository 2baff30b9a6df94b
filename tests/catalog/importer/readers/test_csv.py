import csv
import io
import random
from contextlib import suppress
from decimal import Decimal

import pytest

from catalog.importer.records import CatalogParseError

WORDS = ["boot", "Größe", "靴", 'the "one"', "a,b", "x;y", "R&D", "=SUM(A1)", "<Limited>", "l'été"]


def generate_products(rng):
    return [
        (f"p{index}", " ".join(rng.sample(WORDS, 3)), Decimal(rng.randrange(1, 10**6)) / 100)
        for index in range(rng.randint(2, 8))
    ]


def serialize_rows(rows, rng):
    """Serialize `rows` with a random delimiter, line ending, quoting and column order."""
    delimiter, line_ending = rng.choice(",;\t"), rng.choice(["\n", "\r\n", "\r"])
    convert_case, decimal_separator = (
        rng.choice([str.upper, str.lower, str.title]),
        rng.choice(".,"),
    )
    column_order = rng.sample(range(4), 4)
    table = [[convert_case(name) for name in ("sku", "product name", "price", "description")]]
    table += [
        [sku, title, f"{price:.2f}".replace(".", decimal_separator), "a\nb"]
        for sku, title, price in rows
    ]
    file = io.StringIO()
    file.write(
        rng.choice(
            ["", "\ufeff", f"Products{line_ending}{line_ending}", f"sep={delimiter}{line_ending}"]
        )
    )
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n", quoting=quoting)
    for cells in table:
        writer.writerow([cells[column] for column in column_order])
        file.write(rng.choice(["", "", "\n", delimiter * 3 + "\n"]))
    return file.getvalue().replace("\n", line_ending)


def test_records_are_independent_of_csv_dialect(parse_catalog):
    for seed in range(150):
        rng = random.Random(seed)
        rows = generate_products(rng)
        catalog = parse_catalog(serialize_rows(rows, rng))
        assert [(record.id, record.title, record.price) for record in catalog.records] == rows, seed
        assert not catalog.warnings


@pytest.mark.parametrize(
    "invalid_line",
    ['x,"Unclosed,5', "x,A,lots", "x,,5", "x,A,1,299.00", "x,A", ",A,5", "p0,Again,5"],
)
def test_invalid_row_is_skipped_with_its_line_number(parse_catalog, invalid_line):
    for position in range(1, 5):
        lines = [f'p{index},"Two\nlines",5' for index in range(4)]
        lines.insert(position, invalid_line)
        catalog = parse_catalog("id,title,price\n" + "\n".join(lines))
        assert [record.id for record in catalog.records] == ["p0", "p1", "p2", "p3"]
        assert [warning.line_number for warning in catalog.warnings] == [2 + 2 * position]


def test_corrupted_file_gives_valid_records_or_parse_error(parse_catalog):
    parsed_count = 0
    for seed in range(300):
        rng = random.Random(seed)
        content = bytearray(serialize_rows(generate_products(rng), rng).encode())
        for _ in range(rng.randint(1, 6)):
            offset = rng.randrange(len(content))
            content[offset : offset + rng.randint(0, 3)] = rng.choice(
                [b'"', b"\0", b"\n", b",", b"-", b""]
            )
        with suppress(CatalogParseError):
            records = parse_catalog(bytes(content)).records
            parsed_count += 1
            assert len({record.id for record in records}) == len(records)
            for record in records:
                assert record.title
                assert "\0" not in record.id + record.title + record.description
                assert record.price is None or record.price >= 0
    assert parsed_count > 150


def test_php_backslash_quote_is_parsed(parse_catalog):
    lines = ["id,title,price", r'a,"A ""B"" \"C\", D",4', r'b,"Ends with \",5']
    titles = [record.title for record in parse_catalog("\n".join(lines)).records]
    assert titles == [r'A "B" \"C\", D', "Ends with \\"]
