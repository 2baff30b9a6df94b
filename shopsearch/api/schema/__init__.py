"""The OpenAPI schema, and a page to browse it."""
