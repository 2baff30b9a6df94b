"""Per-process caches of the catalog and the trained models, and query encoding."""
