"""Import and export judgements as CSV, and export attribute scores."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, islice

import numpy as np
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from shopsearch.annotation.aggregation import ProductPair, sort_pair
from shopsearch.annotation.topics import get_or_create_topic, mark_confirmed, normalize_whitespace
from shopsearch.core.index.catalog import Catalog
from shopsearch.csv_utils import unescape_cell
from shopsearch.index import ProductIndex
from shopsearch.models import Annotator, Judgement, Topic
from shopsearch.storage.index_state import bump_revision, lock_index_state

REQUIRED_COLUMNS = ("attribute", "first", "second", "answer")
DEFAULT_ANNOTATOR_NAME = "(imported)"
MAX_ROWS = 200_000
_PAIR_ANSWERS = {"more": 1, "equal": 0, "same": 0, "less": -1}
_CONCEPT_ANSWERS = {"yes": 1, "no": -1}
_MAX_HEADER_LINE = 20
_BATCH_SIZE = 500


class InvalidJudgementFileError(ValueError):
    pass


@dataclass(frozen=True)
class JudgementRow:
    line_number: int
    topic_key: str
    first: str
    second: str
    answer: int
    annotator_name: str
    is_random: bool

    @property
    def topic_kind(self) -> str:
        return Topic.Kind.ATTRIBUTE if self.second else Topic.Kind.CONCEPT


def parse_judgements(text: str) -> list[JudgementRow]:
    """Raise InvalidJudgementFileError, with the line number, at the first invalid row."""
    for delimiter in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        try:
            for cells in islice(reader, _MAX_HEADER_LINE):
                header = [cell.strip().lower() for cell in cells]
                if set(REQUIRED_COLUMNS) <= set(header):
                    return _parse_rows(header, ((reader.line_num, cells) for cells in reader))
        except csv.Error as error:
            raise _make_line_error(reader.line_num, str(error)) from error
    message = _("The file needs a header with the columns: %s.")
    raise InvalidJudgementFileError(message % ", ".join(REQUIRED_COLUMNS))


def _parse_rows(header: list[str], lines: Iterable[tuple[int, list[str]]]) -> list[JudgementRow]:
    if duplicates := [name for name in (*REQUIRED_COLUMNS, "annotator") if header.count(name) > 1]:
        raise InvalidJudgementFileError(_("The column “%s” appears twice.") % duplicates[0])
    rows = []
    for line_number, cells in lines:
        cells = [unescape_cell(cell.strip()) for cell in cells]
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        record = defaultdict(str, zip(header, cells, strict=False))
        key, first, second, answer = (record[column] for column in REQUIRED_COLUMNS)
        name = record["annotator"] or DEFAULT_ANNOTATOR_NAME
        answers = _PAIR_ANSWERS if second else _CONCEPT_ANSWERS
        if not key or not first or (not second and answer.lower() in _PAIR_ANSWERS):
            raise _make_line_error(line_number, _("the attribute or a product is missing."))
        if (value := answers.get(answer.lower())) is None:
            message = _("the answer “%(answer)s” is not one of: %(answers)s.")
            params = {"answer": answer[:40], "answers": ", ".join(answers)}
            raise _make_line_error(line_number, message % params)
        if first == second:
            raise _make_line_error(line_number, _("%s is compared with itself.") % first[:40])
        if max(len(first), len(second)) > 255 or len(name) > 150 or "\0" in "".join(cells):
            raise _make_line_error(line_number, _("a cell is too long, or is not text."))
        is_random = record["chosen"].lower() != "yes"
        rows.append(JudgementRow(line_number, key, first, second, value, name, is_random))
        if len(rows) > MAX_ROWS:
            message = _("The file has more than %s judgements. Split it.")
            raise InvalidJudgementFileError(message % f"{MAX_ROWS:,}")
    if not rows:
        raise InvalidJudgementFileError(_("The file holds no judgements."))
    return rows


def _make_line_error(line_number: int, problem: str) -> InvalidJudgementFileError:
    params = {"line": line_number, "problem": problem}
    return InvalidJudgementFileError(_("Line %(line)s: %(problem)s") % params)


def import_judgements(
    index: ProductIndex, rows: Iterable[JudgementRow], *, enable_attributes: bool = True
) -> None:
    """Upsert `rows` atomically. Judgements from the annotation page are never replaced.

    New attributes are enabled if `enable_attributes`; new concepts are always disabled.
    """
    batches: dict[tuple[str, str, str], list[JudgementRow]] = defaultdict(list)
    for row in rows:
        normalized_key = normalize_whitespace(row.topic_key).casefold()
        batches[row.topic_kind, normalized_key, row.annotator_name].append(row)
    with lock_index_state(index):
        for (kind, _key, name), batch in batches.items():
            line_number = batch[0].line_number
            try:
                enabled = enable_attributes and kind == Topic.Kind.ATTRIBUTE
                topic = get_or_create_topic(index, kind, batch[0].topic_key, enabled=enabled)
            except ValidationError as error:
                raise _make_line_error(line_number, " ".join(error.messages)) from error
            if topic.field:
                message = _("“%s” comes from a numeric field.")
                raise _make_line_error(line_number, message % topic.key)
            _replace_judgements(topic, Annotator.objects.get_or_create(name=name)[0], batch)
            mark_confirmed([topic])
    if batches:
        bump_revision(index)


def _replace_judgements(topic: Topic, annotator: Annotator, rows: list[JudgementRow]) -> None:
    imported_pairs = {sort_pair(row.first, row.second) for row in rows}
    protected_pairs: set[ProductPair] = set()
    replaced_pks = []
    for judgement in topic.judgements.filter(annotator=annotator, answer__isnull=False):
        pair = sort_pair(judgement.first, judgement.second)
        if judgement.is_assigned:
            protected_pairs.add(pair)
        elif pair in imported_pairs:
            replaced_pks.append(judgement.pk)
    for pks in batched(replaced_pks, _BATCH_SIZE, strict=False):
        Judgement.objects.filter(pk__in=pks).delete()
    judgements = [
        Judgement(
            topic=topic,
            annotator=annotator,
            first=row.first,
            second=row.second,
            answer=row.answer,
            is_random=row.is_random,
            is_assigned=False,
        )
        for row in rows
        if sort_pair(row.first, row.second) not in protected_pairs
    ]
    Judgement.objects.bulk_create(judgements, _BATCH_SIZE)


def iter_judgement_rows(topics: Iterable[Topic]) -> Iterator[list[object]]:
    """Yield CSV rows in the format of `parse_judgements`, omitting skips."""
    yield [*REQUIRED_COLUMNS, "annotator", "chosen", "time"]
    for topic in topics:
        labels = {1: "yes", -1: "no"} if topic.is_concept else {1: "more", 0: "equal", -1: "less"}
        judgements = topic.judgements.filter(answer__isnull=False).select_related("annotator")
        for judgement in judgements.order_by("pk"):
            yield [
                *(topic.key, judgement.first, judgement.second, labels[judgement.answer or 0]),
                *(judgement.annotator.name, "no" if judgement.is_random else "yes"),
                judgement.created.isoformat(timespec="seconds"),
            ]


def iter_score_rows(catalog: Catalog) -> Iterator[list[object]]:
    """Yield each product's z-scores; None where an attribute does not apply."""
    yield ["id", *catalog.attributes]
    for batch in batched(catalog.iter_products(), 8192, strict=False):
        matrix = catalog.get_candidates([row for _id, row in batch]).attribute_scores.T
        for (product_id, _row), scores in zip(batch, matrix, strict=True):
            yield [product_id, *(None if np.isnan(z) else round(float(z), 5) for z in scores)]
