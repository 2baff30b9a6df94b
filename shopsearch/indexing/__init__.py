"""Resumable job handlers: `scan`, `sync_products`, `encode_images`, then `publish_snapshot`."""
