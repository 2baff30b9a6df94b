from typing import Any

from django.core import checks
from django.db import connections, router

from shopsearch.contrib.oscar.index import Product


@checks.register()
def check_atomic_requests(**kwargs: Any) -> list[checks.CheckMessage]:
    alias = router.db_for_write(Product)
    if connections.settings[alias]["ATOMIC_REQUESTS"]:
        return []
    message = (
        "Oscar saves a product's attributes after the product and sends no signal. Without "
        "ATOMIC_REQUESTS, they are indexed only by the next full scan."
    )
    hint = f'Set DATABASES["{alias}"]["ATOMIC_REQUESTS"] = True, as Oscar recommends.'
    return [checks.Warning(message, hint, id="shopsearch_oscar.W001")]
