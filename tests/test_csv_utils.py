import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from shopsearch.csv_utils import build_csv_response, unescape_cell, write_csv


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("=+-@'\" \t\r\n,;a1", max_size=6))
def test_text_is_never_a_formula_and_round_trips(text):
    file = io.StringIO(newline="")
    write_csv(file, [[text, -1.5]])
    [[cell, number]] = csv.reader(io.StringIO(file.getvalue(), newline=""))
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert (unescape_cell(cell), number) == (text, "-1.5")


def test_response_starts_with_a_utf_8_byte_order_mark():
    assert build_csv_response("a.csv", [["größer"]]).content == '\ufeff"größer"\r\n'.encode()
