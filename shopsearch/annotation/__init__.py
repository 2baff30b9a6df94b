"""Define attributes and concepts, collect judgements for them, and fit and load their models."""
