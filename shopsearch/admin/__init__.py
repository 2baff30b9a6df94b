"""Importing each module registers its admin pages."""

from shopsearch.admin import (  # noqa: F401
    analytics,
    annotation,
    annotators,
    merchandising,
    preview,
    searches,
    sketch_samples,
    status,
    topics,
)
