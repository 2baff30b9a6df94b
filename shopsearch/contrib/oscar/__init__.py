"""Search for django-oscar: an index, a basket hook, and its search and category pages."""
