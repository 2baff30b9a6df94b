"""Persisted index data: state, change log, documents, snapshots and trained models."""
