"""The example shop: a small Django project that shows how to use shopsearch."""
