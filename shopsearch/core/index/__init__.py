"""Store, look up and filter product vectors."""
