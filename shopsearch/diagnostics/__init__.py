"""Explain one search, or one product's rank in it, to staff."""
