"""Sketch-based retrieval, trained only on the catalog's own images."""
