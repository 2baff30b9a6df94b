"""Query text processing: parsing, spelling correction and completion."""
