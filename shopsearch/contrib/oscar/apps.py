from django.apps import AppConfig, apps
from django.utils.module_loading import autodiscover_modules


class OscarSearchConfig(AppConfig):
    name = "shopsearch.contrib.oscar"
    label = "shopsearch_oscar"

    def ready(self) -> None:
        # These import models, which requires a loaded app registry.
        from shopsearch.contrib.oscar import bulk_actions, checks, receivers  # noqa: F401
        from shopsearch.contrib.oscar.index import OscarIndex, Product, get_oscar_indexes
        from shopsearch.index import register
        from shopsearch.signal_handlers import connect_index_signals

        if "catalogue_dashboard" in apps.app_configs:
            bulk_actions.wrap_bulk_actions()
        # A registered subclass replaces the default index, in any order of INSTALLED_APPS.
        autodiscover_modules("product_search")
        if not get_oscar_indexes():
            register(Product)(OscarIndex)
            connect_index_signals(get_oscar_indexes()[0])
