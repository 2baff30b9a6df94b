"""System checks. Each message has a hint with the fix, and no check loads the encoder."""

from shopsearch.checks import indexes, project, settings, storage

__all__ = ["indexes", "project", "settings", "storage"]
