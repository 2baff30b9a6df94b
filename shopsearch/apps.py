from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules
from django.utils.translation import gettext_lazy as _

from shopsearch.index import get_indexes


class ShopsearchConfig(AppConfig):
    name = "shopsearch"
    verbose_name = _("Product search")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        # These modules import models, which Django forbids until the app registry is loaded.
        from shopsearch import checks, signal_handlers, tasks  # noqa: F401
        from shopsearch.jobs.broker import capture_celery_app

        autodiscover_modules("product_search")
        capture_celery_app()
        for index in get_indexes():
            signal_handlers.connect_index_signals(index)
