from typing import Any

from shopsearch.management.base import IndexCommand
from shopsearch.startup import warm_up_index


class Command(IndexCommand):
    help = "Download and convert the encoder, and copy the snapshot to this machine."

    def handle(self, *args: Any, **options: Any) -> None:
        for index in self.get_indexes(options):
            warm_up_index(index)
            self.stdout.write(f"{index.name} is ready to search on this machine.")
