"""The base class of the commands: index selection, error handling and progress bars."""

from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from tqdm import tqdm

from shopsearch.core.encoder import EncoderUnavailable
from shopsearch.exceptions import IndexNotReadyError, UnknownIndexError
from shopsearch.index import ProductIndex, get_index, get_indexes
from shopsearch.jobs.runner import ProgressCallback
from shopsearch.management.progress import create_progress_bar
from shopsearch.models import Job
from shopsearch.scheduler.immediate import wait_for_rebuilds


class IndexCommand(BaseCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--index", metavar="NAME", help="Process only this index.")

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            try:
                return super().execute(*args, **options)
            finally:
                wait_for_rebuilds()
        except BrokenPipeError:
            raise
        except (EncoderUnavailable, IndexNotReadyError, UnknownIndexError, OSError) as error:
            raise CommandError(str(error)) from error
        except KeyboardInterrupt:
            self.stderr.write("Interrupted. The work done so far is kept.", str)
            raise SystemExit(130) from None

    def get_indexes(self, options: dict[str, Any]) -> list[ProductIndex]:
        index = get_index(options["index"])  # Also raises if no index is registered.
        return [index] if options["index"] else get_indexes()

    @contextmanager
    def show_progress(self, options: dict[str, Any]) -> Iterator[ProgressCallback]:
        """Yield a callback that shows a progress bar for the job that is running."""
        bars: dict[str, tqdm[Any]] = {}

        def update_bar(kind: str, done_count: int, total_count: int, message: str) -> None:
            if kind not in bars:
                close_bars()
                label, enabled = str(Job.Kind(kind).label), bool(options["verbosity"])
                file = options.get("stderr")
                bars[kind] = create_progress_bar(
                    label, total_count, enabled, file, initial=done_count
                )
            bar = bars[kind]
            bar.total = total_count
            bar.set_postfix_str(str(message), refresh=False)
            bar.update(done_count - bar.n)

        def close_bars() -> None:
            while bars:
                bars.popitem()[1].close()

        try:
            yield update_bar
        finally:
            close_bars()
