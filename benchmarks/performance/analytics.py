"""Time the admin's analytics pages on a month of synthetic sessions.

    python -m benchmarks.performance.analytics [--searches 100000]

It creates a temporary database: SQLite, or one on the server of `DATABASE_URL`.
"""

import argparse
import random
import time
import uuid
from collections.abc import Iterator
from datetime import timedelta
from itertools import batched
from typing import Any

from django.contrib.auth import get_user_model
from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from benchmarks.common.example_shop import create_temporary_shop

PAGES = (
    "insight/",  # Computes the daily aggregates.
    "insight/",  # Reads the stored aggregates.
    "insight/?first={week}",
    "insight/queries.csv",
    "insight/searches.csv",
    "pastsearch/",
    "pastsearch/?outcome=nothing",
    "pastsearch/?q=query+77",
)
ANSWER_KINDS = {"pick": "pick", "question": "compare", "compare": "compare", "sketch": "sketch"}
Row = dict[str, Any]


def generate_sessions(session_count: int) -> Iterator[tuple[Row, list[Row]]]:
    """Yield sessions with their turns. Queries are Pareto-distributed."""
    rng, start_time = random.Random(0), timezone.now() - timedelta(days=29)
    for index in range(session_count):
        id, public_id = (uuid.UUID(int=rng.getrandbits(128)) for _ in range(2))
        created = start_time + timedelta(days=29 * index / session_count)
        session, turns = {"id": id, "public_id": public_id, "created": created}, []
        prompts = rng.choices(list(ANSWER_KINDS), (6, 4, 1, 1), k=round(rng.expovariate(1 / 5)))
        kinds = [
            rng.choices([ANSWER_KINDS[p], "skip", "like", "view"], (6, 1, 1, 1))[0] for p in prompts
        ]
        steps = [("pick", "text"), *zip(prompts, kinds, strict=True), ("pick", "found")]
        for number, (prompt_kind, kind) in enumerate(
            steps[: None if rng.random() < 0.4 else -1], 1
        ):
            created += timedelta(seconds=(elapsed_seconds := rng.lognormvariate(2.3, 0.9)))
            is_text = kind == "text"
            turns.append(
                {
                    "session_id": id,
                    "number": number,
                    "kind": kind,
                    "prompt_kind": prompt_kind,
                    "elapsed_seconds": elapsed_seconds,
                    "created": created,
                    "query": f"query {int(rng.paretovariate(0.25))}" if is_text else "",
                    "has_no_match": is_text and rng.random() < 0.05,
                    "encoding": bytes(3200 * is_text),
                }
            )
        yield session, turns


def insert_rows(model: Any, rows: list[Row], **constants: Any) -> None:
    """Ten times as fast as `bulk_create`, since constant columns are prepared once."""
    template, database = model(**constants), transaction.get_connection()
    fields = [field for field in model._meta.concrete_fields if not field.db_returning]
    row_fields = [field for field in fields if field.attname in rows[0]]
    constant_fields = [field for field in fields if field not in row_fields]
    suffix = [f.get_db_prep_save(getattr(template, f.attname), database) for f in constant_fields]
    names = ", ".join(database.ops.quote_name(f.column) for f in row_fields + constant_fields)
    sql = f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({', '.join(['%s'] * len(fields))})"
    values = [[f.get_db_prep_save(row[f.attname], database) for f in row_fields] for row in rows]
    database.cursor().executemany(sql, [prefix + suffix for prefix in values])


def seed_sessions(session_count: int) -> int:
    """Return the number of turns."""
    from shopsearch.models import Session, Turn

    prompt = {"products": [f"product-{n}" for n in range(24)]}
    with transaction.atomic():
        for batch in batched(generate_sessions(session_count), 5000, strict=False):
            insert_rows(Session, [session for session, _ in batch], index="products")
            insert_rows(Turn, [turn for _, turns in batch for turn in turns], prompt=prompt)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # Autovacuum does this in production.
    return Turn.objects.count()


def time_pages() -> None:
    client = Client(headers={"Host": "localhost"})
    client.force_login(get_user_model().objects.create_superuser("staff"))
    for page in PAGES:
        url = "/admin/shopsearch/" + page.format(week=timezone.localdate() - timedelta(6))
        wall_time, cpu_time = time.perf_counter(), time.process_time()
        assert client.get(url).status_code == 200
        wall_time, cpu_time = time.perf_counter() - wall_time, time.process_time() - cpu_time
        print(f"{url}: {wall_time:.2f} s ({cpu_time:.2f} s of CPU)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=100_000)
    session_count = parser.parse_args().searches
    with create_temporary_shop():
        turn_count = seed_sessions(session_count)
        print(f"{connection.vendor}: {session_count:,} sessions, {turn_count:,} turns")
        time_pages()


if __name__ == "__main__":
    main()
