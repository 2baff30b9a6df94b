"""Integrations with e-commerce frameworks."""
