"""Retrieval and learning quality on public data sets."""
