"""Decode images and extract their features."""
